//! Rules over buffers: checks each URL on standard input, as a proxy might.
//!
//! `echo 'http://shop.example/?q=1 union select 2' | cargo run --example buffers -- rules/starter.rules`

use std::error::Error;

use nids::{Buffer, Direction, Engine, RulesBuilder};

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: buffers RULES < URLS")?;
    let engine = Engine::builder().build_for_buffers(RulesBuilder::new().path(path).load()?)?;
    eprintln!("{} rules need more than buffers, and are left out", engine.left_out().len());

    let (mut scanner, host, uri) = (engine.scanner()?, "http.host".parse::<Buffer>()?, "http.uri".parse()?);
    for line in std::io::stdin().lines() {
        let line = line?;
        let url = line.split_once("://").map_or(&*line, |(_, rest)| rest);
        let (authority, target) = url.split_at(url.find('/').unwrap_or(url.len()));
        for rule in scanner.scan(Direction::ToServer, [(host, authority), (uri, target)])? {
            println!("{line:?}: [{}] {}", rule.sid, rule.message);
        }
    }
    Ok(())
}
