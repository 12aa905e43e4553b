//! Measures live capture on a veth pair between two namespaces of its own. It needs root and tcpreplay.

mod quiet;
mod rate;
mod sensor;
mod trace;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::command::output_of;
use crate::rules::{ET_OPEN, joined};
use rate::Course;
use sensor::{Engine, Setup};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Measure {
    /// The frames that nidsd takes for each second of processor time
    Nidsd,
    /// Suricata's, with each capture method
    Suricata,
    /// nidsd's use of a core when idle, and the delay of its alerts on a quiet link
    Quiet,
}

#[derive(clap::Args)]
pub struct Replay {
    #[arg(default_values = ["nidsd", "suricata", "quiet"])]
    measures: Vec<Measure>,
    /// A capture, or the name of one that the `race` tool has made
    #[arg(long, default_value = "mix")]
    trace: PathBuf,
    /// Replay only the address pairs that hash to the first worker
    #[arg(long)]
    skewed: bool,
    /// The sensor's cores, from the first that is allowed. The replayer runs on the last
    #[arg(long, default_value_t = 1)]
    cores: usize,
    /// Replay once at each of these rates; 0 is the replayer's top speed
    #[arg(long, value_delimiter = ',', default_value = "250")]
    mbps: Vec<f64>,
    /// Search for the highest rate with no frame lost instead
    #[arg(long, conflicts_with = "mbps")]
    loss_free: bool,
    /// More options for nidsd, split at spaces. Repeat it to compare several
    #[arg(long, allow_hyphen_values = true, default_value = "")]
    options: Vec<String>,
    /// A nidsd program to measure, instead of a fresh release build
    #[arg(long)]
    program: Option<PathBuf>,
    /// The folder that holds the measuring tools and their data
    #[arg(long, default_value = "../shared")]
    shared: PathBuf,
}

impl Replay {
    pub fn print(&self) -> Result<()> {
        if self.program.is_none() {
            output_of("cargo build --release")?;
        }
        let program = self.program.as_deref().unwrap_or(Path::new("target/release/nidsd"));
        let (folder, allowed) = (tempfile::tempdir()?, nidsd_pinner::allowed_cores());
        ensure!((1..=allowed.len()).contains(&self.cores), "--cores can be from 1 to {}", allowed.len());
        let setup = Setup {
            rules: joined(&self.shared.join(ET_OPEN), folder.path())?,
            cores: allowed[..self.cores].to_vec(),
        };
        let nidsd = || self.options.iter().map(|options| Engine::Nidsd { program, options });
        let suricata = self.shared.join("tools/suricata");

        let mut engines = Vec::from_iter(nidsd().filter(|_| self.measures.contains(&Measure::Nidsd)));
        if self.measures.contains(&Measure::Suricata) {
            engines.extend(
                ["--af-xdp", "--af-packet"].map(|method| Engine::Suricata { program: &suricata, method }),
            );
        }
        if !engines.is_empty() {
            let mut trace = trace::find(&self.trace)?;
            if self.skewed {
                trace = trace::skew(&trace, self.cores, folder.path())?;
            }
            let course = Course { setup: &setup, trace, replayer_core: allowed[allowed.len() - 1] };
            match self.loss_free {
                true => course.print_highest_rates(&engines)?,
                false => self.mbps.iter().try_for_each(|&mbps| course.print_costs(&engines, mbps))?,
            }
        }
        if self.measures.contains(&Measure::Quiet) {
            nidsd().try_for_each(|engine| quiet::print(engine, &setup))?;
        }
        Ok(())
    }
}
