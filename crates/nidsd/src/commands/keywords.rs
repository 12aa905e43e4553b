//! `nidsd keywords`.

use std::fmt::Write;

use nids::KeywordHelp;

use crate::console;
use crate::failure::Failure;

const DIALECTS: usize = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// Describe just this keyword, with an example
    name: Option<String>,
    /// Print Markdown tables
    #[arg(long, conflicts_with = "name")]
    markdown: bool,
}

pub fn run(Arguments { name, markdown }: &Arguments) -> Result<(), Failure> {
    match name {
        Some(name) => describe(&nids::keyword(name).map_err(Failure::Usage)?),
        None => list(*markdown),
    }
}

fn describe(keyword @ KeywordHelp { group, names, help, .. }: &KeywordHelp) -> Result<(), Failure> {
    let mut text =
        format!("{}\n  {help}\n\nGroup: {group}\nDialects: {}\n", names.join(", "), dialects(keyword));
    text.extend(keyword.example().map(|rule| format!("Example:\n  {rule}\n")));
    console::print(&text)
}

fn list(as_markdown: bool) -> Result<(), Failure> {
    let mut text = String::new();
    if as_markdown {
        text += "# Rule keywords\n\nMade by `nidsd keywords --markdown`. A rule with any other keyword, or one that is [not supported](#not-supported), is skipped.\n";
    }
    for group in [nids::keywords(), nids::unsupported_keywords()].concat().chunk_by(|a, b| a.group == b.group)
    {
        let _ = match as_markdown {
            true => {
                write!(text, "\n## {}\n\n| Keyword | Dialects | Meaning |\n|---|---|---|\n", group[0].group)
            }
            false => write!(text, "\n{}\n", group[0].group),
        };
        for keyword @ KeywordHelp { names, help, .. } in group {
            let dialects = dialects(keyword);
            let _ = match as_markdown {
                true => {
                    writeln!(text, "| `{}` | {dialects} | {} |", names.join("`, `"), help.replace('|', "\\|"))
                }
                false => writeln!(text, "  {:<36} {help} [{dialects}]", names.join(", ")),
            };
        }
    }
    console::print(text.trim_start())
}

fn dialects(keyword: &KeywordHelp) -> String {
    match keyword.dialects.len() {
        DIALECTS => "all".into(),
        _ => keyword.dialects.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
    }
}
