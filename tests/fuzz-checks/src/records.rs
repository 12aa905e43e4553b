//! Writes the records of a conversation, since some protocols read most of a message only then.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use nidsd_conversations::{Case, Run, apply};
use nidsd_protocols::{Buffer, Config, Parsed, RecordSpan};
use nidsd_types::{Direction, RecordKind, RecordValues, RecordWriter};

/// The engine keeps only the start of a long value.
const LONGEST_VALUE: usize = 512;
const MOST_EVENTS: usize = 1 << 16;

/// Checks that each object and list is closed once.
#[derive(Default)]
struct Nesting {
    depth: usize,
    index: usize,
    repeats: bool,
}

impl RecordWriter for Nesting {
    fn number(&mut self, _: &'static str, _: u64) {}

    fn flag(&mut self, _: &'static str, _: bool) {}

    fn bytes(&mut self, _: &'static str, _: &[u8]) {}

    fn open_object(&mut self, _: &'static str) {
        self.depth += 1;
    }

    fn open_list(&mut self, _: &'static str) {
        self.depth += 1;
    }

    fn close(&mut self) {
        self.depth = self.depth.checked_sub(1).expect("something is open");
    }

    fn version(&self) -> Option<u8> {
        None
    }

    fn repeat(&mut self) {
        self.repeats = true;
    }

    fn index(&self) -> usize {
        self.index
    }
}

fn write(kind: &RecordKind, values: &RecordValues) {
    let is_last = |index| {
        let mut writer = Nesting { index, ..Nesting::default() };
        (kind.write)(values, &mut writer);
        assert_eq!(writer.depth, 0, "{} leaves an object open", kind.name);
        !writer.repeats
    };
    assert!((0..MOST_EVENTS).any(is_last), "{} repeats for ever", kind.name);
}

/// Runs it with every buffer and frame wanted, and writes each record as it stands after each part.
pub fn check(case: &Case) {
    static EVERYTHING: LazyLock<Config> = LazyLock::new(|| {
        let mut config = Config::new(|protocol| protocol.buffers().map(Buffer::id).collect());
        config.want_frames(|_| true);
        config
    });
    let (config, mut session, mut parsed) =
        (case.limit(EVERYTHING.clone()), case.session(), Parsed::default());
    let out = &mut parsed.output(&config);
    case.steps.iter().for_each(|step| apply(step, &mut session, out));
    Direction::BOTH.into_iter().for_each(|direction| session.close(direction, false, out));

    let mut transactions = BTreeMap::<_, RecordValues>::new();
    for part in &parsed.parts {
        let Some(record) = part.protocol.spec().record else { continue };
        let is_message = record.span == RecordSpan::Message;
        let values = transactions.entry((part.protocol, part.transaction)).or_default();
        if is_message {
            *values = RecordValues::default();
        }
        let fields = &parsed.fields[part.fields.start as usize..part.fields.end as usize];
        for field in fields.iter().filter(|it| record.buffers[part.direction.index()].contains(it.buffer)) {
            let bytes = &parsed.bytes[field.range()];
            values.push(
                field.buffer.into(),
                if is_message { bytes } else { &bytes[..bytes.len().min(LONGEST_VALUE)] },
            );
        }
        if values.memory() > 0 {
            write(&record.kind, values);
        }
    }
}
