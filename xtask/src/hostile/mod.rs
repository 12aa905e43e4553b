//! Measures how the program's time and memory grow under each kind of flood, and with long lists.

mod loads;

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nidsd_rules::Check;
use nidsd_testkit::hostile::{self, Packets};
use nidsd_testkit::traffic::write_pcap;

#[derive(clap::Args)]
pub struct Hostile {
    /// Rules to load besides those that find the attack
    #[arg(long, default_value = "rules/starter.rules")]
    rules: PathBuf,
    /// The program to measure. It runs under GNU time
    #[arg(long, default_value = "target/release/nidsd")]
    program: PathBuf,
    /// Measure only the long lists and large settings
    #[arg(long)]
    no_floods: bool,
}

type Flood<'a> = &'a dyn Fn(usize) -> Packets<'a>;

impl Hostile {
    pub fn print(&self) -> Result<()> {
        if !self.no_floods {
            self.print_floods()?;
            println!();
        }
        loads::print(&self.program.canonicalize()?, &self.rules.canonicalize()?)
    }

    fn print_floods(&self) -> Result<()> {
        let rules = crate::rules::load_rules(&self.rules)?;
        let checks = rules.iter().flat_map(|rule| &rule.sections).flat_map(|section| &section.checks);
        let contents = Vec::from_iter(checks.filter_map(|check| match check {
            Check::Content(content) => Some(content.bytes.to_vec()),
            _ => None,
        }));
        let every_pattern = |count| hostile::every_pattern(count, &contents);
        let floods: [(&str, usize, Flood<'_>); 7] = [
            ("Half-open flows", 1_000_000, &hostile::half_open_flows),
            ("Bytes, one at a time in reverse", 1_000_000, &hostile::reversed_bytes),
            ("Unfinished fragments", 1_000_000, &hostile::unfinished_fragments),
            ("Unfinished 90 KiB bodies", 10_000, &hostile::unfinished_bodies),
            ("Gzip bombs of 64 MiB", 10_000, &hostile::gzip_bombs),
            ("Flows made of the rules' contents", 50_000, &every_pattern),
            ("Flows that make a regex backtrack", 10_000, &hostile::backtracking),
        ];
        println!(
            "| Flood | Count | Seconds at a tenth | Seconds | Ratio | Peak MiB |\n|---|---|---|---|---|---|"
        );
        for (name, count, flood) in floods {
            let (tenth, _) = self.measure(flood(count / 10), count / 20)?;
            let (whole, peak) = self.measure(flood(count), count / 2)?;
            println!("| {name} | {count} | {tenth:.2} | {whole:.2} | {:.1} | {peak} |", whole / tenth);
        }
        Ok(())
    }

    /// The least seconds that the summary gives in five runs, and the peak MiB. It fails if the attack is missed.
    fn measure(&self, flood: Packets<'_>, attack_at: usize) -> Result<(f64, u64)> {
        let folder = tempfile::tempdir()?;
        let [capture, rules, peak] = ["a.pcap", "a.rules", "peak"].map(|name| folder.path().join(name));
        write_pcap(hostile::with_attack(flood, attack_at), &mut BufWriter::new(File::create(&capture)?))?;
        fs::write(&rules, hostile::RULES)?;
        let mut best = (f64::MAX, 0_u64);
        for _ in 0..5 {
            let mut command = Command::new("time");
            command.args(["-f", "%M", "-o"]).args([&peak, &self.program]);
            // Floods are a sensor's problem, so it has a sensor's limits.
            command.args([
                "--set=stream.depth=1MiB",
                "--set=http.body-limit=100KiB",
                "--set=http.decompressed-limit=16MiB",
            ]);
            command.args(["--workers", "1", "--format", "fast", "-S"]).arg(&rules);
            let output = command.arg("-S").arg(&self.rules).arg("-r").arg(&capture).output();
            let output = output.context("can't run GNU time")?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            ensure!(String::from_utf8_lossy(&output.stdout).contains("[1:1:"), "the attack was missed");
            let summary = String::from_utf8_lossy(&output.stderr);
            let seconds =
                summary.split_once(") in ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
            let kilobytes: u64 = fs::read_to_string(&peak)?.trim().parse()?;
            best = (best.0.min(seconds.context("the summary has no time")?), best.1.max(kilobytes >> 10));
        }
        Ok(best)
    }
}
