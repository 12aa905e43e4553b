//! The `dns` event. Version 3 is Suricata 8's, with a list of `queries`. Version 2 has a flat `rrname`, and
//! an event for each question of a request.

use nidsd_types::{Direction, RecordKind, RecordOptions, RecordValues, RecordWriter};
use smallvec::SmallVec;

use super::buffers::{ALL, MESSAGE, RCODES, RECORD_TYPES};
use super::data::{Data, Names, OPT};
use super::message::{Header, Record};
use crate::buffer::{self, BufferSet, name_of};
use crate::log_option::LogOption;
use crate::reader::Reader;
use crate::spec::{RecordSpan, RecordSpec};

pub(crate) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "dns", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "A DNS request or response",
    span: RecordSpan::Message,
    buffers: [BufferSet::of(&[MESSAGE]); 2],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

const TYPE_NAMES: [&str; RECORD_TYPES.len()] = {
    let (mut names, mut at) = ([""; _], 0);
    while at < RECORD_TYPES.len() {
        names[at] = RECORD_TYPES[at].0;
        at += 1;
    }
    names
};

pub(super) const OPTIONS: &[LogOption] = &[
    LogOption::flag("requests", "Logs requests. On by default"),
    LogOption::flag("responses", "Logs responses. On by default"),
    LogOption::any_of("types", &TYPE_NAMES, "Logs only messages with a question of one of these types"),
    LogOption::any_of("formats", &["detailed", "grouped"], "Gives `answers`, `grouped`, or by default both"),
    LogOption::flag("split-txt", "Makes each string of a TXT record an answer of its own").in_suricata("yes"),
    LogOption::flag("from-client", "In version 2, gives the client as an answer's source too")
        .in_suricata("yes"),
];

/// In each list. Compression lets a small message spell out megabytes of names.
const MOST_RECORDS: usize = 100;
const FLAGS: [(&str, u16); 6] =
    [("qr", 0x8000), ("aa", 0x0400), ("tc", 0x0200), ("rd", 0x0100), ("ra", 0x0080), ("z", 0x0040)];

type Section<'a> = SmallVec<[Record<'a>; 4]>;

/// The questions, answers, authorities and additionals, up to the first record that can't be read.
pub(crate) fn sections(message: &[u8], counts: [u16; 4]) -> [Section<'_>; 4] {
    let (mut sections, reader) = (<[Section<'_>; 4]>::default(), &mut Reader(&message[Header::SIZE..]));
    let places =
        counts.into_iter().enumerate().flat_map(|(place, count)| std::iter::repeat_n(place, count.into()));
    for place in places {
        let Some(record) = Record::parse(reader, place == 0) else { break };
        // Most messages have an OPT record that says nothing.
        if sections[place].len() < MOST_RECORDS
            && !(place == 3 && record.kind == OPT && record.value.is_empty())
        {
            sections[place].push(record);
        }
    }
    sections
}

fn is_logged(is_response: bool, questions: &[Record<'_>], options: &RecordOptions) -> bool {
    let has_type = |chosen: &[String]| {
        let mut names = questions.iter().filter_map(|question| name_of(RECORD_TYPES, question.kind));
        chosen.is_empty() || names.any(|name| chosen.iter().any(|it| it.eq_ignore_ascii_case(name)))
    };
    options.flag(if is_response { "responses" } else { "requests" }).unwrap_or(true)
        && options.words("types").is_none_or(has_type)
}

pub(crate) fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    let message = values.get(MESSAGE).unwrap_or_default();
    let Some(Header { id, flags, counts }) = Header::parse(message) else { return };
    let [questions, answers, authorities, additionals] = &sections(message, counts);
    let (options, is_response, is_own) = (event.options(), flags >> 15 == 1, event.event_type() == "dns");
    if is_own && !is_logged(is_response, questions, &options) {
        return event.skip();
    }
    let version = event.version().unwrap_or(3);
    let kinds = if version == 2 { ["query", "answer"] } else { ["request", "response"] };
    event.number("version", version.into());
    event.bytes("type", kinds[usize::from(is_response)].as_bytes());
    event.transaction().inspect(|&transaction| event.number("tx_id", transaction));
    event.number("id", id.into());
    event.text("flags", format_args!("{flags:x}"));
    FLAGS.into_iter().filter(|(_, bit)| flags & bit != 0).for_each(|(key, _)| event.flag(key, true));
    event.number("opcode", (flags >> 11 & 0xf).into());
    add_named(event, "rcode", RCODES, flags & 0xf);

    let names = &mut Names::new(message);
    if version == 2 {
        questions.get(event.index()).inspect(|question| add_question(question, names, event));
        if !is_response && event.index() + 1 < questions.len() {
            event.repeat();
        }
        if options.is_on("from-client") {
            event.set_direction(Direction::ToServer);
        }
    } else {
        event.list("queries", questions, |list, question| {
            list.object("", |object| add_question(question, names, object))
        });
    }
    let formats = options.words("formats").filter(|formats| is_own && !formats.is_empty());
    let has_format = |name| formats.is_none_or(|formats| formats.iter().any(|format| format == name));
    let splits_texts = options.is_on("split-txt");
    if has_format("detailed") {
        add_section("answers", answers, splits_texts, names, event);
    }
    if has_format("grouped") {
        add_grouped(answers, names, event);
    }
    add_section("authorities", authorities, splits_texts, names, event);
    add_section("additionals", additionals, splits_texts, names, event);
}

fn add_question(record: &Record<'_>, names: &mut Names<'_>, object: &mut dyn RecordWriter) {
    if names.add("rrname", record.name, object) {
        object.flag("rrname_truncated", true);
    }
    add_named(object, "rrtype", RECORD_TYPES, record.kind);
}

fn add_section(
    key: &'static str,
    records: &[Record<'_>],
    splits_texts: bool,
    names: &mut Names<'_>,
    event: &mut dyn RecordWriter,
) {
    let entries = records.iter().flat_map(|record| {
        let data = Data::of(record);
        let parts = data.filter(|_| splits_texts).into_iter().flat_map(Data::split).map(Some);
        parts.chain((data.is_none() || !splits_texts).then_some(data)).map(move |data| (record, data))
    });
    event.list(key, entries.take(MOST_RECORDS), |list, (record, data)| {
        list.object("", |object| {
            add_question(record, names, object);
            object.number("ttl", record.time_to_live.into());
            if let (Some(Data::Soa { server, .. }), "answers") = (data, key) {
                names.add("rdata", server, object);
            }
            data.inspect(|data| data.add(names, object));
        })
    });
}

/// The answers' data, in a list for each type.
fn add_grouped(answers: &[Record<'_>], names: &mut Names<'_>, event: &mut dyn RecordWriter) {
    let with_data =
        answers.iter().filter(|it| it.kind != OPT).filter_map(|it| Some((it.kind, Data::of(it)?)));
    let mut data: SmallVec<[_; 8]> = with_data.collect();
    if data.is_empty() {
        return;
    }
    data.sort_by_key(|(kind, _)| *kind);
    event.object("grouped", |grouped| {
        for group in data.chunk_by(|one, other| one.0 == other.0) {
            let items = group.iter().flat_map(|(_, data)| data.split()).take(MOST_RECORDS);
            grouped.list(name_of(RECORD_TYPES, group[0].0).unwrap_or_default(), items, |list, data| {
                data.add(names, list)
            });
        }
    });
}

fn add_named(object: &mut dyn RecordWriter, key: &'static str, names: &[(&'static str, u64)], number: u16) {
    match name_of(names, number) {
        Some(name) => object.bytes(key, name.as_bytes()),
        None => object.text(key, number),
    }
}
