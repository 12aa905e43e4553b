//! Words for a person. They may quote rules, paths and traffic, so control codes are escaped.

use std::fmt::Display;
use std::io::{self, Write};

use nids::output::printable;

use crate::failure::Failure;

/// One line on standard error. If that can't be written, there is nobody left to tell.
pub fn say(line: impl Display) {
    let _ = io::stderr().write_all((printable(&line.to_string()) + "\n").as_bytes());
}

pub fn warn(line: impl Display) {
    say(format_args!("warning: {line}"));
}

pub fn error(line: impl Display) {
    say(format_args!("error: {line}"));
}

/// A command's result, on standard output.
pub fn print(text: &str) -> Result<(), Failure> {
    let text: String = text.lines().map(|line| printable(line) + "\n").collect();
    print_verbatim(&text)
}

pub fn print_verbatim(text: &str) -> Result<(), Failure> {
    let mut out = io::stdout().lock();
    let written = out.write_all(text.as_bytes()).and_then(|()| out.flush());
    written.map_err(|error| Failure::of_write("standard output", &error))
}
