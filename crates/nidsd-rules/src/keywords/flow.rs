//! Keywords on a flow's direction, progress and protocol.

use nidsd_protocols::ProtocolSet;
use nidsd_types::grammar::{choice, comparison, list, negation, size, unsigned};
use nidsd_types::{Directions, RangeSet};

use super::keyword::Keyword;
use crate::builder::{Builder, Lowered};
use crate::dialect::{Dialect, Dialects};
use crate::hook::Hook;
use crate::rule::{Fact, Scope};

const SIDES: [(&str, Directions); 3] =
    [("toserver", Directions::TO_SERVER), ("toclient", Directions::TO_CLIENT), ("either", Directions::BOTH)];

pub(super) fn keywords() -> Vec<Keyword> {
    let by_side = |names, what: &str, fact: fn(Directions) -> Fact| {
        Keyword::new(
            names,
            format!("Compares the flow's {what}: `toserver`, `toclient`, `either` or `both`."),
            move |rule, value| {
                let (side, test) = value.split_once(',').ok_or("expected a direction and a comparison")?;
                require_on(rule, side, &SIDES, fact, comparison(test, false, size)?)
            },
        )
    };
    vec![
        Keyword::new(
            &["flow"],
            "The flow's direction and state, and whether to read packets or the stream.",
            |rule, value| list(value).try_for_each(|word| flow(rule, word)),
        ),
        Keyword::new(&["tcp.session"], "The connection is in one of these phases: `setup`, `established`, `closing`.", |rule, value| {
            let phase = |word| choice(word, &[("setup", (0, 0)), ("established", (1, 1)), ("closing", (2, 2))]);
            rule.require(Fact::TcpPhase, value.split(',').map(phase).collect::<Lowered<_>>()?)
        }),
        Keyword::number(&["flow.age"], "the flow's age in seconds", Fact::FlowAge),
        Keyword::new(
            &["flow.elephant"],
            "`toserver`, `toclient`, `either` or `both` has sent `flow.elephant-bytes` within `flow.elephant-seconds`.",
            |rule, value| require_on(rule, value, &SIDES, Fact::IsElephant, RangeSet::one(1)),
        ),
        by_side(&["flow.pkts"], "packet count", Fact::FlowPackets),
        by_side(&["flow.bytes"], "byte count", Fact::FlowBytes),
        Keyword::number(
            &["flow.pkts_toserver"],
            "the client's packet count",
            Fact::FlowPackets(Directions::TO_SERVER),
        ),
        Keyword::number(
            &["flow.pkts_toclient"],
            "the server's packet count",
            Fact::FlowPackets(Directions::TO_CLIENT),
        ),
        Keyword::number(
            &["flow.bytes_toserver"],
            "the client's byte count",
            Fact::FlowBytes(Directions::TO_SERVER),
        ),
        Keyword::number(
            &["flow.bytes_toclient"],
            "the server's byte count",
            Fact::FlowBytes(Directions::TO_CLIENT),
        ),
        Keyword::new(&["stream_size"], "Compares how much a side of the TCP stream has sent.", stream_size),
        Keyword::new(
            &["app-layer-protocol"],
            "The flow's protocol is one of these, `failed` or `unknown`; with `!` it is not. `original` asks for that before a change.",
            app_protocol,
        )
        .only(Dialects::SURICATA),
        Keyword::new(
            &["app-layer-state"],
            "The transaction has reached this [step](rules.md#steps-of-a-transaction), or is before (`<`) or past (`>`) it.",
            |rule, value| {
                let name = value.trim_start_matches(['<', '>']);
                Hook::named(rule.rule.apps, name.trim())?.require(&mut rule.rule, &value[..value.len() - name.len()])
            },
        )
        .only(Dialects::SURICATA),
        Keyword::new(
            &["service"],
            "On a recognised flow these protocols decide, instead of the header's ports.",
            |rule, value| {
                // A service that nidsd can't recognise leaves its flows unrecognised, where the ports decide.
                let named = list(value).filter_map(|name| ProtocolSet::named(name.trim_matches('"')));
                rule.rule.services =
                    Some(named.chain(rule.rule.services).flat_map(ProtocolSet::iter).collect());
                Ok(())
            },
        )
        .only(Dialects::SNORT3),
    ]
}

fn flow(rule: &mut Builder<'_>, word: &str) -> Lowered {
    let mut restrict = |directions| rule.rule.directions = rule.rule.directions.intersection(directions);
    match word.to_ascii_lowercase().as_str() {
        "to_server" | "from_client" => restrict(Directions::TO_SERVER),
        "to_client" | "from_server" => restrict(Directions::TO_CLIENT),
        "established" => rule.require(Fact::Established, RangeSet::one(1))?,
        "not_established" => rule.require(Fact::Established, RangeSet::one(0))?,
        "stateless" => rule.require(Fact::Established, RangeSet::all())?,
        "only_stream" => rule.header.forced_scope = Some(Scope::Stream),
        "no_stream" => rule.header.forced_scope = Some(Scope::Packet),
        "only_frag" => rule.require(Fact::IsDefragmented, RangeSet::one(1))?,
        "no_frag" => rule.require(Fact::IsDefragmented, RangeSet::one(0))?,
        _ => return Err(format!("`{word}` is not expected here")),
    }
    Ok(())
}

fn require_on(
    rule: &mut Builder<'_>,
    side: &str,
    sides: &[(&str, Directions)],
    fact: fn(Directions) -> Fact,
    values: RangeSet<u64>,
) -> Lowered {
    if side.trim() != "both" {
        return rule.require(fact(choice(side, sides)?), values);
    }
    rule.require(fact(Directions::TO_SERVER), values.clone())?;
    rule.require(fact(Directions::TO_CLIENT), values)
}

fn stream_size(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let (client, server, either) = (Directions::TO_SERVER, Directions::TO_CLIENT, Directions::BOTH);
    let sides = [
        ("client", client),
        ("to_server", client),
        ("server", server),
        ("to_client", server),
        ("either", either),
    ];
    let (side, test) = match (rule.dialect(), &list(value).collect::<Vec<_>>()[..]) {
        (Dialect::Snort3, &[test]) => ("either", test.to_owned()),
        (Dialect::Snort3, &[test, side]) => (side, test.to_owned()),
        (_, &[side, sign, number]) => (side, [sign, number].concat()),
        (_, &[side, test]) => (side, test.to_owned()),
        _ => return Err("expected a side, a comparison and a number".into()),
    };
    require_on(rule, side, &sides, Fact::StreamSize, comparison(&test, false, unsigned)?)
}

fn app_protocol(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let mut parts = list(value);
    let (negated, names) = negation(parts.next().unwrap_or_default());
    let mut values = Vec::new();
    for name in names.split('|').map(str::trim) {
        match name {
            "failed" => values.push(Fact::UNRECOGNISED),
            "unknown" if negated => return Err("`unknown` can't be negated".into()),
            "unknown" => values.push(Fact::UNDECIDED),
            _ => {
                let named = ProtocolSet::named(name)
                    .ok_or_else(|| format!("the protocol `{name}` is not supported"))?;
                values.extend(named.iter().map(|app| app.index() as u64));
            }
        }
    }
    let values: RangeSet<u64> = values.into_iter().map(|value| (value, value)).collect();
    let mut fact = Fact::AppProtocol;
    for mode in parts {
        match mode {
            "original" => fact = Fact::FirstAppProtocol,
            // A flow has one protocol for both directions.
            "direction" | "to_server" | "to_client" | "either" | "final" => {}
            _ => return Err(format!("the mode `{mode}` is not supported")),
        }
    }
    rule.require(
        fact,
        if negated { values.union(&RangeSet::one(Fact::UNDECIDED)).complement() } else { values },
    )
}
