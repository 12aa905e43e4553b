//! The man page and the shells' completions, made from the command line's own definition.

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::roff::{Roff, bold, roman};

use crate::cli::{Cli, Generated};
use crate::console;
use crate::failure::Failure;

pub fn generate(what: Generated) -> Result<(), Failure> {
    let mut text = Vec::new();
    let mut complete = |shell| clap_complete::generate(shell, &mut Cli::command(), "nidsd", &mut text);
    match what {
        Generated::Bash => complete(Shell::Bash),
        Generated::Zsh => complete(Shell::Zsh),
        Generated::Fish => complete(Shell::Fish),
        Generated::Man => write_man_page(&mut text).expect("a vector takes every write"),
    }
    console::print_verbatim(&String::from_utf8_lossy(&text))
}

/// One page for the whole program, where `clap_mangen` would refer to a page for each command.
fn write_man_page(page: &mut Vec<u8>) -> std::io::Result<()> {
    let command = Cli::command().subcommand_value_name("command");
    let man = clap_mangen::Man::new(command.clone());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    man.render_options_section(page)?;

    let mut rest = Roff::new();
    rest.control("SH", ["COMMANDS"]);
    for subcommand in command.get_subcommands() {
        let about = subcommand.get_about().unwrap_or_default();
        rest.control("TP", []).text([bold(subcommand.get_name())]).text([roman(about.to_string())]);
    }
    rest.control("PP", []).text([bold("nidsd help COMMAND"), roman(" lists a command's own options.")]);
    rest.control("SH", ["EXAMPLES"]).control("nf", []);
    for example in command.get_after_help().unwrap_or_default().to_string().lines().skip(1) {
        rest.text([roman(example.trim())]);
    }
    rest.control("fi", []).to_writer(page)
}
