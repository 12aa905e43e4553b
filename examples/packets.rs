//! Packets in, alerts out: scans a pcap file.
//!
//! `cargo run --example packets -- rules/starter.rules examples/demo.pcap`

use std::error::Error;
use std::time::Duration;

use nids::{Alert, Counter, Engine, Frame, LinkType, RulesBuilder, Timestamp};
use pcap_parser::{parse_pcap_frame, parse_pcap_header};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, rules, capture] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: packets RULES PCAP".into());
    };
    let rules = RulesBuilder::new().path(rules).load()?;
    rules.report().skipped.iter().for_each(|rule| eprintln!("skipped {rule}"));
    let mut scanner = Engine::builder().build(rules)?.scanner()?;

    let file = std::fs::read(capture)?;
    let plain = parse_pcap_header(&file).ok().filter(|(_, header)| header.magic_number == 0xa1b2_c3d4);
    let (mut rest, header) = plain.ok_or("this example reads little-endian, microsecond pcap only")?;
    while let Ok((after, record)) = parse_pcap_frame(rest) {
        let time =
            Timestamp::from_seconds(record.ts_sec.into()).after(Duration::from_micros(record.ts_usec.into()));
        scanner.push(Frame::new(LinkType(header.network.0 as u16), time, record.data));
        scanner.alerts().for_each(show);
        rest = after;
    }
    let counters = scanner.finish();
    scanner.alerts().for_each(show);
    eprintln!("{} frames, {} alerts", counters[Counter::Frames], counters[Counter::Alerts]);
    Ok(())
}

fn show(alert: Alert) {
    let uri = alert.buffer("http.uri.raw").unwrap_or_default().escape_ascii();
    println!(
        "{} -> {} [{}] {} {uri}",
        alert.source, alert.destination, alert.signature.sid, alert.signature.message
    );
}
