//! The settings of each protocol's parser, such as `modbus.enabled`.

use toml::Value;

use super::value::{Setting, number};
use crate::{Parsers, Transport};

const TRANSPORTS: [(&str, Transport); 2] = [("tcp", Transport::Tcp), ("udp", Transport::Udp)];

/// Sets `PROTOCOL.NAME`, or with a table all those under `key`.
pub(super) fn set(parsers: &mut Parsers, key: &str, value: &Value) -> Result<(), String> {
    if let Value::Table(table) = value {
        return table.iter().try_for_each(|(name, value)| set(parsers, &format!("{key}.{name}"), value));
    }
    let (protocol, name) =
        key.split_once('.').ok_or(format!("{key}: expected a name such as modbus.enabled"))?;
    set_one(parsers, protocol, name, value).map_err(|reason| format!("{key}: {reason}"))
}

fn set_one(parsers: &mut Parsers, protocol: &str, name: &str, value: &Value) -> Result<(), String> {
    let is_switched = |over: &str| name == "enabled" || name.strip_suffix(".enabled") == Some(over);
    let mut switched = TRANSPORTS.into_iter().filter(|(over, _)| is_switched(over)).peekable();
    if switched.peek().is_some() {
        let mut is_enabled = true;
        is_enabled.assign(value)?;
        switched.try_for_each(|(_, over)| parsers.set_enabled(protocol, over, is_enabled))
    } else if name == "ports" {
        let mut ports = Vec::<u16>::new();
        ports.assign(value)?;
        parsers.set_ports(protocol, &ports)
    } else if name == "stream-depth" {
        parsers.set_stream_depth(protocol, number(value)?)
    } else {
        parsers.set_limit(protocol, name, number(value)?)
    }
}

impl Setting for Parsers {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let table = value.as_table().ok_or("expected a table, such as {modbus.enabled = false}")?;
        table.iter().try_for_each(|(key, value)| set(self, key, value))
    }

    fn show(&self) -> Option<String> {
        let mut pairs = Vec::new();
        for protocol in crate::protocols() {
            let off = TRANSPORTS.iter().filter(|(_, over)| !self.is_enabled(protocol, *over));
            pairs.extend(off.map(|(over, _)| format!("{protocol}.{over}.enabled = false")));
            let ports = Some(self.ports(protocol)).filter(|ports| !ports.is_empty());
            pairs.extend(ports.map(|ports| format!("{protocol}.ports = {ports:?}")));
            pairs.extend(
                self.stream_depth(protocol).map(|depth| format!("{protocol}.stream-depth = {depth}")),
            );
        }
        for (protocol, option) in Self::options() {
            let limit = Some(self.limit(protocol, option)).filter(|&limit| limit != option.default);
            pairs.extend(limit.map(|limit| format!("{protocol}.{} = {limit}", option.name)));
        }
        Some(format!("{{{}}}", pairs.join(", ")))
    }
}
