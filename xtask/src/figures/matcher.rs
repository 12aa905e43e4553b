//! Runs the `peers` benchmark, and reads what Criterion saved.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const ENGINES: [&str; 5] = ["nidsd", "hyperscan", "aho-corasick", "full", "compact"];

pub fn print(patterns: &Path) -> Result<()> {
    let cache = env::var_os("NIDSD_CACHE")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache/nidsd-bench")));
    let status = Command::new("cargo")
        .args("bench --features peers --bench peers -- --sample-size 10 --warm-up-time 0.3 --measurement-time 1".split(' '))
        .env("NIDSD_PATTERNS", patterns)
        .env("NIDSD_CAPTURE", cache.context("there is no home folder")?.join("mix.pcap"))
        .stdout(io::stderr())
        .status()?;
    ensure!(status.success(), "the benchmark failed");

    println!("| Patterns, text | {} |\n{}|", ENGINES.join(" | "), "|---".repeat(1 + ENGINES.len()));
    let mut groups: Vec<_> = fs::read_dir("target/criterion")?.flatten().map(|entry| entry.path()).collect();
    groups.sort();
    for group in groups {
        if let Some(name) = group.file_name().and_then(|name| name.to_str()?.strip_prefix("peers ")) {
            let rates = ENGINES.iter().map(|engine| rate(&group.join(engine))).collect::<Result<Vec<_>>>()?;
            println!("| {} | {} |", name.replace(' ', ", "), rates.join(" | "));
        }
    }
    Ok(())
}

/// In MB/s.
fn rate(folder: &Path) -> Result<String> {
    let number = |file: &str, pointer: &str| -> Result<f64> {
        let saved: Value = serde_json::from_slice(&fs::read(folder.join("new").join(file))?)?;
        saved.pointer(pointer).and_then(Value::as_f64).with_context(|| format!("{file} lacks {pointer}"))
    };
    let bytes = number("benchmark.json", "/throughput/Bytes")?;
    Ok(format!("{:.0}", 1e3 * bytes / number("estimates.json", "/median/point_estimate")?))
}
