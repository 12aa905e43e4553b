//! How the library's own types, paths and addresses are read and shown.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use ipnet::IpNet;
use toml::Value;

use super::choices;
use super::value::{Setting, Word, choose, quoted};
use crate::output::Format;
use crate::sensor::{Destination, LiveSettings, Method, Reorder};
use crate::{ActionKind, Backend, Checksums, Dialect, FileSettings, Layout, Logs, OverlapPolicy, Policy};

choices! {
    Option<Dialect> {
        "auto" None, "snort2" Some(Dialect::Snort2), "snort3" Some(Dialect::Snort3),
        "suricata" Some(Dialect::Suricata)
    }
    Method { "auto" Method::Auto, "xdp" Method::Xdp, "packet" Method::Packet }
    Reorder { "auto" Reorder::Auto, "always" Reorder::Always, "never" Reorder::Never }
    Checksums { "auto" Checksums::Auto, "verify" Checksums::Verify, "ignore" Checksums::Ignore, "inspect" Checksums::Inspect }
    OverlapPolicy {
        "first" OverlapPolicy::First, "last" OverlapPolicy::Last, "bsd" OverlapPolicy::Bsd,
        "linux" OverlapPolicy::Linux, "windows" OverlapPolicy::Windows
    }
    Option<Format> {
        "auto" None, "eve" Some(Format::Eve), "fast" Some(Format::Fast), "snort-json" Some(Format::SnortJson),
        "stats" Some(Format::Stats)
    }
    Policy {
        "open" Policy::Open, "closed" Policy::Closed, "pass" Policy::Pass, "drop-packet" Policy::DropPacket,
        "reject" Policy::Reject
    }
    ActionKind { "pass" ActionKind::Pass, "drop" ActionKind::Drop, "reject" ActionKind::Reject, "alert" ActionKind::Alert }
    Backend { "auto" Backend::Auto, "cpu" Backend::Cpu, "cuda" Backend::Cuda }
    Layout { "auto" Layout::Auto, "full" Layout::Full, "compact" Layout::Compact }
}

/// The value of the setting `key`, as it may be printed.
pub fn without_secret(key: &str, value: &str) -> String {
    match Destination::parse(Path::new(value)) {
        _ if key.rsplit('.').next() == Some("password") => "***".into(),
        Destination::Broker(url) if key.contains("output") => url.redacted(),
        _ => value.into(),
    }
}

impl Word for PathBuf {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(text.into())
    }

    fn spell(&self) -> String {
        without_secret("output", &self.display().to_string())
    }
}

impl Word for [String; 2] {
    fn parse(text: &str) -> Result<Self, String> {
        LiveSettings::parse_bridge(text)
    }

    fn spell(&self) -> String {
        self.join(":")
    }
}

impl Word for (RangeInclusive<IpAddr>, OverlapPolicy) {
    fn parse(text: &str) -> Result<Self, String> {
        let expected =
            || format!("expected a network and a policy, as in `10.1.0.0/16 linux`, found `{text}`");
        let (hosts, policy) = text.trim().split_once(' ').ok_or_else(expected)?;
        let network = hosts.parse().or(hosts.parse::<IpAddr>().map(IpNet::from)).map_err(|_| expected())?;
        Ok((network.network()..=network.broadcast(), Word::parse(policy.trim())?))
    }

    fn spell(&self) -> String {
        let (hosts, policy) = self;
        let mut networks = (0..=128).filter_map(|length| IpNet::new(*hosts.start(), length).ok());
        let network = networks.find(|network| (network.network()..=network.broadcast()) == *hosts);
        format!("{} {}", network.unwrap_or_default(), policy.spell())
    }
}

impl Setting for Option<SocketAddr> {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let text = value.as_integer().map(|port| port.to_string()).or(value.as_str().map(String::from));
        let parse =
            |text: &str| text.parse().ok().or_else(|| Some((Ipv4Addr::LOCALHOST, text.parse().ok()?).into()));
        *self = match text.as_deref() {
            Some("") => None,
            text => Some(
                text.and_then(parse)
                    .ok_or("expected a port, or an address and a port as in 10.0.0.2:9917")?,
            ),
        };
        Ok(())
    }

    fn show(&self) -> Option<String> {
        self.map(|address| quoted(&address.to_string()))
    }
}

/// The order of actions.
impl Setting for [ActionKind; 4] {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let mut order = Vec::new();
        order.assign(value)?;
        let order = Self::try_from(order).ok().filter(|order| self.iter().all(|kind| order.contains(kind)));
        *self = order.ok_or("expected pass, drop, reject and alert, once each and in any order")?;
        Ok(())
    }

    fn show(&self) -> Option<String> {
        self.to_vec().show()
    }
}

fn hashes(files: &mut FileSettings) -> [(&'static str, &mut bool); 3] {
    [("md5", &mut files.md5), ("sha1", &mut files.sha1), ("sha256", &mut files.sha256)]
}

/// The list of hashes.
impl Setting for FileSettings {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let mut words = Vec::<String>::new();
        words.assign(value)?;
        let known = hashes(self).map(|(name, _)| (name, name));
        let chosen = words.iter().map(|word| choose(word, &known)).collect::<Result<Vec<_>, _>>()?;
        hashes(self).into_iter().for_each(|(name, is_on)| *is_on = chosen.contains(&name));
        Ok(())
    }

    fn show(&self) -> Option<String> {
        let mut copy = self.clone();
        let chosen = hashes(&mut copy).into_iter().filter(|(_, is_on)| **is_on);
        Vec::from_iter(chosen.map(|(name, _)| name.to_string())).show()
    }
}

/// Every `event_type` that an output can ask for.
pub fn event_types() -> Vec<&'static str> {
    ["alert", "stats"].into_iter().chain(Logs::kinds().into_iter().map(|(name, _)| name)).collect()
}

/// An output's kinds of event.
impl Setting for Option<Vec<String>> {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let mut names = Vec::<String>::new();
        names.assign(value)?;
        let known = Vec::from_iter(event_types().into_iter().map(|name| (name, name)));
        let names = names.iter().map(|name| choose(name, &known).map(String::from));
        names.collect::<Result<_, _>>().map(|names| *self = Some(names))
    }

    fn show(&self) -> Option<String> {
        self.as_ref()?.show()
    }
}
