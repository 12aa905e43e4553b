//! The `dnp3` event.

use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;
use nidsd_types::{Direction, RecordKind, RecordValues, RecordWriter};

use super::buffers::{ALL, DATA, ENVELOPE, INDICATION_BITS};
use super::envelope::Envelope;
use super::fragment::{CONFIRM, Fragment, Object, UNSOLICITED_RESPONSE};
use super::point::{Point, Value};
use crate::buffer::{self, BufferSet};
use crate::spec::{RecordSpan, RecordSpec};

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "dnp3", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "A DNP3 fragment other than a confirmation, with its objects and their points",
    span: RecordSpan::Message,
    buffers: [BufferSet::of(&[DATA, ENVELOPE]); 2],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    let (Some(envelope), Some(fragment)) =
        (values.get(ENVELOPE).and_then(Envelope::parse), values.get(DATA).and_then(Fragment::parse))
    else {
        return event.skip();
    };
    if event.event_type() != SPEC.kind.name {
        let key = if fragment.indications.is_some() { "response" } else { "request" };
        event.object(key, |event| add_fragment(event, envelope, &fragment));
    } else if envelope.is_finished && fragment.function != CONFIRM {
        event.set_direction(Direction::ToServer);
        add_fragment(event, envelope, &fragment);
    } else {
        event.skip();
    }
}

fn add_fragment(event: &mut dyn RecordWriter, envelope: Envelope, fragment: &Fragment<'_>) {
    let kind = match fragment.indications {
        None => "request",
        Some(_) if fragment.function == UNSOLICITED_RESPONSE => "unsolicited_response",
        Some(_) => "response",
    };
    event.text("type", kind);
    let [control, a, b, c, d] = envelope.link;
    add_control(event, control, ["dir", "pri", "fcb", "fcv"], "function_code");
    event.number("src", u16::from_le_bytes([c, d]).into());
    event.number("dst", u16::from_le_bytes([a, b]).into());
    event.object("application", |event| {
        add_control(event, fragment.control, ["fir", "fin", "con", "uns"], "sequence");
        event.number("function_code", fragment.function.into());
        let mut objects = fragment.objects(envelope.limits);
        event.list("objects", objects.by_ref(), |list, it| list.object("", |event| add_object(event, &it)));
        event.flag("complete", envelope.is_finished && objects.fault.is_none());
    });
    if let Some(bits) = fragment.indications {
        let set = INDICATION_BITS.iter().filter(|(_, bit)| bits & bit != 0);
        event.object("iin", |event| event.list("indicators", set, |list, (name, _)| list.text("", name)));
    }
}

/// Four flags from the highest bit, and then a number.
fn add_control(event: &mut dyn RecordWriter, byte: u8, flags: [&'static str; 4], number: &'static str) {
    event.object("control", |event| {
        (0..).zip(flags).for_each(|(at, name)| event.flag(name, byte & 0x80 >> at != 0));
        event.number(number, (byte & 0x0f).into());
    });
}

fn add_object(event: &mut dyn RecordWriter, object: &Object<'_>) {
    event.number("group", object.group.into());
    event.number("variation", object.variation.into());
    event.number("qualifier", object.qualifier.into());
    event.number("prefix_code", (object.qualifier >> 4 & 7).into());
    event.number("range_code", (object.qualifier & 0x0f).into());
    event.number("start", object.start.into());
    event.number("stop", object.stop.into());
    event.number("count", object.count.into());
    let points = object.points.into_iter().flat_map(|points| points.iter());
    event.list("points", points, |list, point| list.object("", |event| add_point(event, point)));
}

fn add_point(event: &mut dyn RecordWriter, point: Point<'_>) {
    for (name, value) in point {
        match value {
            Value::Unsigned(number) => event.number(name, number),
            Value::Signed(number) => event.signed(name, number),
            Value::Real(number) => event.real(name, number),
            Value::Text(text) => event.bytes(name, text),
            Value::Binary([]) => {}
            Value::Binary(bytes) => event.text(name, Base64Display::new(bytes, &BASE64_STANDARD)),
        }
    }
}
