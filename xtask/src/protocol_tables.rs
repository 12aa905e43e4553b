//! The manual's tables that follow from the registry of protocols, in Markdown.

use nidsd_detect::Logs;
use nidsd_protocols::{
    Buffer, BufferKind, LogOption, OptionValues, ParserOption, ProtocolId, ProtocolSpec, Transport, common,
    field_keywords,
};

/// How each protocol is named and recognised.
pub fn recognition() -> String {
    let row = |protocol: ProtocolId| {
        let spec @ ProtocolSpec { names, aliases, covered_by, title, recognised_by, .. } = protocol.spec();
        let mut all_names = vec![names.name];
        for name in aliases.iter().chain([&names.in_snort]).chain(*covered_by) {
            if !all_names.contains(name) {
                all_names.push(name);
            }
        }
        let over = match [Transport::Tcp, Transport::Udp].map(|transport| spec.is_recognised_over(transport))
        {
            [true, true] => "TCP, UDP",
            [true, false] => "TCP",
            [false, true] => "UDP",
            [false, false] => "",
        };
        format!("| {title} | {} | {over} | {recognised_by} |\n", in_code(all_names))
    };
    let head = "| Protocol | Names that select it in a rule | Recognised over | By |\n|---|---|---|---|\n";
    head.to_owned() + &String::from_iter(by_title().into_iter().map(row))
}

/// For each protocol, what rules and logs can read of it.
pub fn sections() -> String {
    Vec::from_iter(by_title().into_iter().map(section)).join("\n")
}

/// The values of `--log`.
pub fn logs() -> String {
    let rows = Logs::kinds().into_iter().map(|(name, help)| format!("| `{name}` | {help} |\n"));
    "| `--log` and `event_type` | One event for |\n|---|---|\n".to_owned() + &String::from_iter(rows)
}

/// The values of `--log-option`.
pub fn log_options() -> String {
    let row = |(kind, option): (&str, &LogOption)| {
        let values = match option.values {
            OptionValues::Flag => "`yes`, `no`".into(),
            OptionValues::OneOf(words) => in_code(words.iter().copied()),
            OptionValues::AnyOf(words) => format!("A list of {}", in_code(words.iter().copied())),
            OptionValues::Names => "Names".into(),
            OptionValues::Number(_) => "A number".into(),
        };
        let in_suricata = in_code(option.suricata_default);
        format!("| `{kind}.{}` | {values} | {} | {in_suricata} |\n", option.name, option.help)
    };
    let head = "| Option | Values | Does | Default under `nidsd suricata` |\n|---|---|---|---|\n";
    head.to_owned() + &String::from_iter(Logs::options().into_iter().map(row))
}

fn section(protocol: ProtocolId) -> String {
    let ProtocolSpec { title, notes, events, record, options, .. } = protocol.spec();
    let buffers = Vec::from_iter(protocol.buffers().filter(|buffer| buffer.id() != common::EVENT));
    let of_kind = |kind| buffers.iter().copied().filter(move |it| it.kind() == kind).map(Buffer::name);
    let with_own_syntax =
        field_keywords().filter(|(_, buffer)| buffers.contains(buffer)).map(|it| it.0.names[0]);
    let others = of_kind(BufferKind::Number).chain(of_kind(BufferKind::Word)).chain(with_own_syntax);
    let lists = [
        ("Sticky buffers", in_code(of_kind(BufferKind::Bytes))),
        ("Other keywords", in_code(others)),
        ("Values of `app-layer-event`", in_code(events.iter().copied())),
        ("Frames", in_code(protocol.frames())),
        ("Log", record.map(|record| format!("`--log {}`", record.kind.name)).unwrap_or_default()),
    ];
    let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
    let lists = String::from_iter(lists.map(|(label, list)| format!("- **{label}:** {list}\n")));
    let limits =
        String::from_iter(options.iter().map(|ParserOption { name, help, default, suricata_default }| {
            let in_suricata =
                suricata_default.map(|it| format!(", or {it} under `nidsd suricata`")).unwrap_or_default();
            format!("- **`protocols.{}.{name}`** ({default}{in_suricata}): {help}\n", protocol.name())
        }));
    let notes = if notes.is_empty() { String::new() } else { format!("{}.\n", notes.trim_end_matches('.')) };
    let paragraphs = [format!("### {title}\n"), notes, lists + &limits];
    Vec::from_iter(paragraphs.into_iter().filter(|text| !text.is_empty())).join("\n")
}

fn by_title() -> Vec<ProtocolId> {
    let mut protocols = Vec::from_iter(ProtocolId::all());
    protocols.sort_by_key(|protocol| protocol.spec().title);
    protocols
}

fn in_code<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    Vec::from_iter(names.into_iter().map(|name| format!("`{name}`"))).join(", ")
}
