//! FTP's data channel: one file, in whichever direction has bytes first.

use nidsd_types::{Buffer, Direction};

use crate::Expectation;
use crate::file::File;
use crate::output::Sink;
use crate::parser::{Handover, Parser, Transactions};

pub(crate) struct FtpData {
    expectation: Expectation,
    file: Option<(Direction, File)>,
    has_lost_start: bool,
}

impl FtpData {
    pub fn new(expectation: Expectation) -> Self {
        Self { expectation, file: None, has_lost_start: false }
    }
}

impl Parser for FtpData {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        let (sender, file) = self.file.get_or_insert_with(|| {
            let transaction = Transactions::default().open(sink);
            // The command describes the channel, so rules see it whichever way they look.
            sink.word(Buffer::FtpDataCommand, self.expectation.command);
            sink.end_part(transaction, direction.reverse(), true);
            sink.word(Buffer::FtpDataCommand, self.expectation.command);
            (direction, File::open(transaction, direction, &self.expectation.file_name, sink))
        });
        if self.has_lost_start {
            file.lose();
        }
        if *sender == direction {
            file.push(None, bytes, sink);
        } else {
            sink.unparsed(bytes.len());
        }
        None
    }

    fn gap(&mut self, direction: Direction, _length: u64, _sink: &mut Sink<'_>) {
        match &mut self.file {
            Some((sender, file)) if *sender == direction => file.lose(),
            Some(_) => {}
            None => self.has_lost_start = true,
        }
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        if let Some((_, file)) = self.file.as_mut().filter(|(sender, _)| *sender == direction) {
            file.finish(sink);
        }
    }

    fn memory(&self) -> usize {
        self.expectation.file_name.len() + self.file.as_ref().map_or(0, |(_, file)| file.memory())
    }
}
