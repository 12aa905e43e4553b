//! A whole sensor: watches an interface on every core, and prints alerts and flow logs as EVE.
//!
//! `cargo run --example sensor -- rules/starter.rules lo`, as root. Type `reload` or `stats`; Ctrl-D stops it.

use std::error::Error;

use nids::output::{Format, stats_json};
use nids::sensor::{Destination, LiveSettings, Output, OutputSettings};
use nids::{Engine, Logs, RulesBuilder, Sensor, Settings};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, rules, interface] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: sensor RULES INTERFACE".into());
    };
    let rules = RulesBuilder::new().path(rules);
    let mut settings = Settings::default();
    settings.reporting.logs = Logs::default().with("flow").ok_or("no such log")?;
    let sensor = Sensor::builder(Engine::builder().settings(settings).live().build(rules.clone().load()?)?)
        .output(Output::open(OutputSettings::new(Destination::StandardOutput, Format::Eve))?)
        .observer(|notice| eprintln!("{notice}"))
        .open_interfaces(&LiveSettings::new([interface]))?;
    eprintln!("capturing on {}", sensor.description().unwrap_or_default());

    let control = sensor.control();
    std::thread::spawn(move || {
        for line in std::io::stdin().lines().map_while(Result::ok) {
            let answer = match line.trim() {
                "reload" => rules.clone().load().and_then(|new| control.reload(new)).map(|()| "done".into()),
                _ => control.snapshot().map(|now| stats_json(&now.counters, control.uptime().as_secs())),
            };
            eprintln!("{}", answer.unwrap_or_else(|error| error.to_string().into()));
        }
        control.stop();
    });

    let stats = sensor.run();
    stats.alerts.iter().for_each(|rule| eprintln!("{} x {}", rule.count, rule.signature.message));
    stats.failure.map_or(Ok(()), |error| Err(error.into()))
}
