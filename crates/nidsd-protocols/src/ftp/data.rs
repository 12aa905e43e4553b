//! FTP's data channel: one file, in whichever direction has bytes first.

use nidsd_types::Direction;

use crate::buffer::buffers;
use crate::common;
use crate::expectation::{Expectation, Transport};
use crate::file::Transfer;
use crate::output::{MessageId, Sink};
use crate::parser::{Handover, Parser, Transactions};
use crate::spec::ProtocolSpec;
use crate::text::split_once;

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "FTP data",
    recognised_by: "Its FTP flow, where `RETR`, `STOR`, `APPE` or `STOU` announces it",
    buffers: ALL,
    shares: common::FILES,
    when_expected: Some(|expectation| Box::new(FtpData { expectation, file: None, has_lost_start: false })),
    ..ProtocolSpec::new("ftp-data")
};

buffers! {
    from common::END;
    DATA_COMMAND = word(BOTH, &["ftpdata_command"], "the command that opened the channel").of(COMMANDS);
}

pub(super) const COMMANDS: &[&str] = &["retr", "stor", "appe", "stou"];

pub(super) fn expect(port: u16, command: &str, file_name: &[u8]) -> Expectation {
    let details = [command.as_bytes(), file_name].join(&b' ').into();
    Expectation { transport: Transport::Tcp, port, protocol: SPEC.names.name, details }
}

struct FtpData {
    expectation: Expectation,
    file: Option<(Direction, Transfer)>,
    has_lost_start: bool,
}

impl Parser for FtpData {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        let (sender, file) = self.file.get_or_insert_with(|| {
            let (command, name) = split_once(&self.expectation.details, b' ').unwrap_or_default();
            let transaction = Transactions::default().open(sink);
            // The command describes the channel, so rules see it whichever way they look.
            sink.put(DATA_COMMAND, command);
            sink.end_part(transaction, direction.reverse(), true);
            sink.put(DATA_COMMAND, command);
            (direction, Transfer::open(MessageId { transaction, direction }, name, sink))
        });
        if std::mem::take(&mut self.has_lost_start) {
            file.gap();
        }
        if *sender == direction {
            file.write(None, bytes, sink);
        } else {
            sink.unparsed(bytes.len());
        }
        None
    }

    fn gap(&mut self, direction: Direction, _length: u64, _sink: &mut Sink<'_>) {
        match &mut self.file {
            Some((sender, file)) if *sender == direction => file.gap(),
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
        self.expectation.details.len() + self.file.as_ref().map_or(0, |(_, file)| file.memory())
    }
}
