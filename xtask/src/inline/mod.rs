//! Measures nidsd and Suricata inline, each between a client and a server of its own. It needs root and two cores.

mod load;
mod path;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::command::output_of;
use crate::rules::{ET_OPEN, joined};
use load::Pages;
use path::{Engine, Path, Setup};

/// The engines take turns, so that a busy spell of the machine falls on all of them.
const ROUNDS: u32 = 15;

#[derive(clap::Args)]
pub struct Inline {
    /// A nidsd program to measure, instead of a fresh release build
    #[arg(long)]
    program: Option<PathBuf>,
    /// Measure on a netfilter queue instead of a bridge
    #[arg(long)]
    nfqueue: bool,
    /// How long each engine forwards at top speed, and again while delay is measured
    #[arg(long, default_value_t = 12.0)]
    seconds: f64,
    /// The load under which delay is measured
    #[arg(long, default_value_t = 100.0)]
    mbps: f64,
    /// A folder of rules [default: ET Open, from the shared folder]
    #[arg(long)]
    rules: Option<PathBuf>,
    /// The folder that holds the measuring tools and their data
    #[arg(long, default_value = "../shared")]
    shared: PathBuf,
}

/// One engine's rounds, added up.
#[derive(Default)]
struct Totals {
    bytes: u64,
    elapsed: Duration,
    busy: Duration,
    delays: Vec<Duration>,
    lost_probes: usize,
}

impl Totals {
    fn bytes_a_busy_second(&self) -> f64 {
        self.bytes as f64 / self.busy.as_secs_f64()
    }

    /// In microseconds. `delays` must be sorted.
    fn delay_at(&self, percentile: usize) -> f64 {
        self.delays
            .get(self.delays.len() * percentile / 100)
            .map_or(f64::NAN, |delay| delay.as_secs_f64() * 1e6)
    }
}

impl Inline {
    pub fn print(&self) -> Result<()> {
        if self.program.is_none() {
            output_of("cargo build --release")?;
        }
        let cores = nidsd_pinner::allowed_cores();
        ensure!(cores.len() > 1, "the engine needs one core, and the client and the server another");
        let folder = tempfile::tempdir()?;
        let rules = self.rules.clone().unwrap_or(self.shared.join(ET_OPEN));
        let setup = Setup {
            nidsd: self.program.clone().unwrap_or("target/release/nidsd".into()),
            suricata: self.shared.join("tools/suricata"),
            rules: joined(&rules, folder.path())?,
            is_routed: self.nfqueue,
        };
        let methods: &[_] = if self.nfqueue { &["nfqueue"] } else { &["packet", "xdp"] };
        let engines =
            [Engine::Kernel, Engine::Suricata].into_iter().chain(methods.iter().copied().map(Engine::Nidsd));
        // They load their rules side by side.
        let mut paths =
            engines.map(|engine| Path::start(engine, &setup, cores[0])).collect::<Result<Vec<_>>>()?;
        paths.iter_mut().try_for_each(Path::wait_until_ready)?;

        nidsd_pinner::pin_current_thread(cores[1])?;
        let (pages, turn) = (Pages::new(), Duration::from_secs_f64(self.seconds) / ROUNDS);
        let mut totals = Vec::from_iter(paths.iter().map(|_| Totals::default()));
        for round in 0..=ROUNDS {
            for (path, total) in paths.iter().zip(&mut totals) {
                // The first round finds the neighbours and warms the caches.
                let (turn, total) =
                    if round == 0 { (turn / 4, &mut Totals::default()) } else { (turn, total) };
                self.measure(path, &pages, turn, total).with_context(|| path.engine.to_string())?;
            }
        }
        totals.iter_mut().for_each(|total| total.delays.sort());
        self.print_table(&paths, &totals);
        paths.iter_mut().try_for_each(Path::check)
    }

    fn measure(&self, path: &Path, pages: &Pages, turn: Duration, total: &mut Totals) -> Result<()> {
        let (bytes, busy) = (path.hosts.delivered()[1], path.processor_time()?);
        total.elapsed += load::browse(&path.hosts, pages, turn, None)?;
        total.bytes += path.hosts.delivered()[1] - bytes;
        total.busy += path.processor_time()?.saturating_sub(busy);
        let (delays, lost) = std::thread::scope(|scope| {
            let browsing = scope.spawn(|| load::browse(&path.hosts, pages, turn, Some(self.mbps)));
            let probes = load::probe(&path.hosts, turn);
            browsing.join().expect("the client doesn't panic").and(probes)
        })?;
        total.delays.extend(delays);
        total.lost_probes += lost;
        Ok(())
    }

    /// The first is the kernel's, and the second Suricata's.
    fn print_table(&self, paths: &[Path], totals: &[Totals]) {
        let (kernel, suricata) = (&totals[0], &totals[1]);
        println!(
            "| Engine | Mbit/s | MB a processor second | Against Suricata | Added delay, median | 99th percentile | Probes lost |"
        );
        println!("|---|---:|---:|---:|---:|---:|---:|");
        for (path, total) in paths.iter().zip(totals).skip(1) {
            let [median, tail] =
                [50, 99].map(|percentile| total.delay_at(percentile) - kernel.delay_at(percentile));
            println!(
                "| {} | {:.0} | {:.0} | {:.1}x | {median:.0} µs | {tail:.0} µs | {} of {} |",
                path.engine,
                total.bytes as f64 * 8e-6 / total.elapsed.as_secs_f64(),
                total.bytes_a_busy_second() / 1e6,
                total.bytes_a_busy_second() / suricata.bytes_a_busy_second(),
                total.lost_probes,
                total.lost_probes + total.delays.len(),
            );
        }
        println!(
            "\nDelay is one way, under {} Mbit/s, less that of the kernel alone: {:.0} µs at the median and {:.0} µs at the 99th percentile.",
            self.mbps,
            kernel.delay_at(50),
            kernel.delay_at(99),
        );
    }
}
