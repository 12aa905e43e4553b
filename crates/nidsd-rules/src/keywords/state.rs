//! Keywords that remember things between packets.

use nidsd_types::grammar::{Settings, choice, list, unsigned};

use super::description::set_alerts;
use super::keyword::Keyword;
use crate::builder::{Builder, Lowered};
use crate::check::Comparison;
use crate::dialect::{Dialect, Dialects};
use crate::rule::{
    BitChange, Bits, FlowTest, FlowUpdate, HostBit, HostBitOperation, IntChange, IntOperand, Track,
};

const CHANGES: [(&str, BitChange); 3] =
    [("set", BitChange::Set), ("unset", BitChange::Unset), ("toggle", BitChange::Toggle)];
/// How long Suricata keeps a host bit that states no expiry.
const DEFAULT_EXPIRY_SECONDS: u32 = 30;
const HOSTBITS_EXPIRY_SECONDS: u32 = 300;

pub(super) fn keywords() -> Vec<Keyword> {
    vec![
        Keyword::new(&["flowbits"], "Sets, clears, toggles or tests named bits of the flow.", flow_bits),
        Keyword::new(&["flowint"], "Sets, adds to or compares a named number of the flow.", flow_int)
            .only(Dialects::SURICATA),
        Keyword::new(
            &["xbits"],
            "Sets or tests an expiring bit of a host, a pair of hosts or a transaction.",
            xbits,
        )
        .only(Dialects::SURICATA),
        Keyword::new(&["hostbits"], "Sets or tests a bit of the source or destination host.", host_bits)
            .only(Dialects::SURICATA),
        Keyword::new(
            &["config"],
            "With `logging disable, type tx, scope tx`: a match keeps its transaction out of the protocol's log.",
            |rule, value| {
                let mut settings = Settings::parse(value);
                if ["logging", "type", "scope"].map(|it| settings.take(it)) != ["disable", "tx", "tx"].map(Some) {
                    return Err("any form but `logging disable, type tx, scope tx` is not supported".into());
                }
                rule.rule.stops_logging = true;
                settings.finish()
            },
        )
        .only(Dialects::SURICATA),
    ]
}

fn flow_bits(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let (command, names, group) = match list(value).collect::<Vec<_>>()[..] {
        ["noalert"] => return set_alerts(rule, false),
        ["reset"] => ("unset", "all", None),
        ["reset", group] => ("unset", "all", Some(group)),
        [command, names] => (command, names, None),
        [command, names, group] => (command, names, Some(group)),
        _ => return Err("expected a command and a bit's name".into()),
    };
    let group: Option<Box<str>> = group.map(Into::into);
    let is_suricata = rule.dialect() == Dialect::Suricata;
    let bits = match (names, &group) {
        ("all" | "any", Some(group)) => Bits::Group(group.clone()),
        ("all", None) if !is_suricata || value == "reset" => Bits::All,
        _ if names.contains('|') && names.contains('&') => return Err("`|` and `&` can't be mixed".into()),
        _ => Bits::Named(names.split(['|', '&']).map(|name| name.trim().into()).collect()),
    };
    if matches!(&bits, Bits::Named(names) if names.iter().any(|name| name.is_empty() || name.contains(char::is_whitespace)))
    {
        return Err("a bit's name is one word".into());
    }
    if let "isset" | "isnotset" = command {
        let any = names.contains('|') || names == "any";
        rule.rule.flow_tests.push(FlowTest::Bits { bits, set: command == "isset", any });
        return Ok(());
    }
    let change = match (command, &group) {
        ("setx", Some(group)) => {
            rule.rule.flow_updates.push(FlowUpdate::Bits {
                bits: Bits::Group(group.clone()),
                change: BitChange::Unset,
                group: None,
            });
            BitChange::Set
        }
        _ => choice(command, &CHANGES).map_err(|_| format!("`{command}` is no flowbits command"))?,
    };
    rule.rule.flow_updates.push(FlowUpdate::Bits { bits, change, group });
    Ok(())
}

fn flow_int(rule: &mut Builder<'_>, value: &str) -> Lowered {
    match list(value).collect::<Vec<_>>()[..] {
        [name, test] => {
            let set = choice(test, &[("isset", true), ("notset", false), ("isnotset", false)])?;
            rule.rule.flow_tests.push(FlowTest::IntIsSet { name: name.into(), set });
        }
        [name, sign, operand] => {
            let is_name = operand.starts_with(|c: char| c.is_alphabetic());
            let operand = if is_name {
                IntOperand::Named(operand.into())
            } else {
                IntOperand::Constant(unsigned(operand)?)
            };
            match choice(sign, &[("=", IntChange::Assign), ("+", IntChange::Add), ("-", IntChange::Subtract)])
            {
                Ok(change) => {
                    rule.rule.flow_updates.push(FlowUpdate::Int { name: name.into(), change, operand })
                }
                Err(_) => {
                    let comparison =
                        Comparison::from_symbol(sign).ok_or_else(|| format!("`{sign}` is no operator"))?;
                    rule.rule.flow_tests.push(FlowTest::Int { name: name.into(), comparison, operand });
                }
            }
        }
        _ => return Err("expected a name, an operator and a value".into()),
    }
    Ok(())
}

fn add_host_bit(
    rule: &mut Builder<'_>,
    command: &str,
    name: &str,
    track: Track,
    expire_seconds: u32,
) -> Lowered {
    let operation = match command {
        "isset" | "isnotset" => HostBitOperation::Test { set: command == "isset" },
        _ => HostBitOperation::Change(choice(command, &CHANGES)?),
    };
    rule.rule.host_bits.push(HostBit { name: name.into(), operation, track, expire_seconds });
    Ok(())
}

fn xbits(rule: &mut Builder<'_>, value: &str) -> Lowered {
    if value == "noalert" {
        return set_alerts(rule, false);
    }
    let mut parts = list(value);
    let (command, name) = parts.next().zip(parts.next()).ok_or("expected a command and a bit's name")?;
    let mut settings = Settings::new(parts);
    let tracks = [
        ("ip_src", Track::Source),
        ("ip_dst", Track::Destination),
        ("ip_pair", Track::Pair),
        ("tx", Track::Transaction),
    ];
    let track = choice(settings.required("track")?, &tracks)?;
    let expire_seconds =
        settings.number("expire")?.or(settings.number("expire:")?).unwrap_or(DEFAULT_EXPIRY_SECONDS);
    settings.finish()?;
    add_host_bit(rule, command, name, track, expire_seconds)
}

fn host_bits(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let (command, name, side) = match list(value).collect::<Vec<_>>()[..] {
        ["noalert"] => return set_alerts(rule, false),
        [command, name] => (command, name, "src"),
        [command, name, side] => (command, name, side),
        _ => return Err("expected a command and a bit's name".into()),
    };
    let track = choice(side, &[("src", Track::Source), ("dst", Track::Destination)])?;
    add_host_bit(rule, command, name, track, HOSTBITS_EXPIRY_SECONDS)
}
