//! Where alerts go, and their tally by rule.

use std::fs::OpenOptions;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use foldhash::HashMap;
use nids::Signature;
use nidsd_output::{Format, Formatter, Source, Style};
use nidsd_types::Event;

use crate::config::Config;
use crate::failure::Failure;

const BUFFER_BYTES: usize = 64 << 10;

/// Each rule that alerted, by gid and sid, with how often.
pub type Tally = HashMap<(u32, u32), (Arc<Signature>, u64)>;

/// Writes whole lines only.
pub struct Sink {
    writer: Box<dyn Write + Send>,
    destination: String,
    formatter: Formatter,
    lines: Vec<u8>,
    pub tally: Tally,
}

impl Sink {
    pub fn open(config: &Config) -> Result<Self, Failure> {
        let Some(path) = config.output.as_ref().filter(|path| path.as_os_str() != "-") else {
            let format = if io::stdout().is_terminal() { Format::Fast } else { Format::Eve };
            return Ok(Self::new(io::stdout(), "standard output".into(), config.format.unwrap_or(format)));
        };
        let destination = path.display().to_string();
        let file = OpenOptions::new().create(true).append(true).open(path);
        let file = file.map_err(|error| Failure::of_write(&destination, &error))?;
        Ok(Self::new(file, destination, config.format.unwrap_or(Format::Eve)))
    }

    /// Goes on in a new file at the same path, after the old one was rotated away.
    pub fn reopen(&mut self, config: &Config) -> Result<(), Failure> {
        self.writer = Self::open(config)?.writer;
        Ok(())
    }

    /// Only counts.
    pub fn discarding() -> Self {
        Self::new(io::sink(), String::new(), Format::Fast)
    }

    fn new(writer: impl Write + Send + 'static, destination: String, format: Format) -> Self {
        Self {
            writer: Box::new(writer),
            destination,
            formatter: Formatter::new(format, Style::default()),
            lines: Vec::new(),
            tally: Tally::default(),
        }
    }

    pub fn write(&mut self, event: &Event, source: Source<'_>) -> Result<(), Failure> {
        if let Event::Alert(nids::Alert { signature, .. }) = event {
            self.tally.entry((signature.gid, signature.sid)).or_insert_with(|| (signature.clone(), 0)).1 += 1;
        }
        self.formatter.write(event, source, &mut self.lines);
        if self.lines.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> Result<(), Failure> {
        if self.lines.is_empty() {
            return Ok(());
        }
        let written = self.writer.write_all(&self.lines).and_then(|()| self.writer.flush());
        self.lines.clear();
        written.map_err(|error| Failure::of_write(&self.destination, &error))
    }
}
