//! nidsd or Suricata, running on a veth pair of its own.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result};
use nidsd_testkit::veth::VethPair;
use tempfile::TempDir;

use crate::command::number_after;
use crate::daemon::Daemon;
use crate::instructions::LIMITS;

#[derive(Clone, Copy)]
pub enum Engine<'a> {
    Nidsd {
        program: &'a Path,
        options: &'a str,
    },
    /// `method` is its flag for a capture method.
    Suricata {
        program: &'a Path,
        method: &'a str,
    },
}

impl fmt::Display for Engine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nidsd { options, .. } => f.write_str(format!("nidsd {options}").trim_end()),
            Self::Suricata { method, .. } => write!(f, "Suricata {method}"),
        }
    }
}

pub struct Setup {
    pub rules: PathBuf,
    pub cores: Vec<usize>,
}

pub struct Counts {
    /// Inspected, or dropped on purpose as part of a finished flow.
    pub handled: u64,
    pub dropped: u64,
    pub bypassed: u64,
    pub alerts: usize,
}

pub struct Sensor<'a> {
    engine: Engine<'a>,
    pub daemon: Daemon,
    folder: TempDir,
    pub pair: VethPair,
}

impl<'a> Sensor<'a> {
    /// Returns once it is capturing. Both have one worker and 32 MiB of ring for each core.
    pub fn start(engine: Engine<'a>, setup: &Setup) -> Result<Self> {
        let pair = VethPair::create(1).context("a veth pair needs root and `ip`")?;
        let (folder, interface, workers) = (tempfile::tempdir()?, pair.sensor_interface(), setup.cores.len());
        let file = |name| folder.path().join(name);
        let mut command = pair.sensor_command("taskset");
        command.arg("-c").arg(Vec::from_iter(setup.cores.iter().map(usize::to_string)).join(","));
        let ready = match engine {
            Engine::Nidsd { program, options } => {
                command.arg(program).args(["-i", interface, "--backend=cpu"]).args(LIMITS);
                command.arg(format!("--workers={workers}")).arg("--set=eve.stats-interval=0");
                command.arg("--stats").arg(file("stats.json")).arg("-o").arg(file("eve.json"));
                command.args(options.split_whitespace());
                "capturing on"
            }
            Engine::Suricata { program, method } => {
                let capture = format!(
                    "interface: {interface}, threads: {workers}, cluster-id: 99, cluster-type: cluster_flow, \
                     tpacket-v3: yes, block-size: 262144, ring-size: 20480, checksum-checks: no"
                );
                let settings =
                    format!("%YAML 1.1\n---\naf-packet: [{{{capture}}}]\naf-xdp: [{{{capture}}}]\n");
                fs::write(file("live.yaml"), settings)?;
                command.arg(program).args(["-v", method, "--runmode=workers", "--include"]);
                command.arg(file("live.yaml")).arg("-l").arg(folder.path());
                "Engine started"
            }
        };
        let mut daemon = Daemon::spawn(command.arg("-S").arg(&setup.rules), file("log"))?;
        daemon.wait_until_ready(ready).with_context(|| engine.to_string())?;
        Ok(Self { engine, daemon, folder, pair })
    }

    pub fn read(&self, name: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(self.folder.path().join(name))?).into_owned())
    }

    pub fn stop(mut self) -> Result<Counts> {
        let log = self.daemon.stop().with_context(|| self.engine.to_string())?;
        let alerts = self.read("eve.json")?.lines().count();
        if let Engine::Suricata { .. } = self.engine {
            let (arrived, dropped) =
                (number_after(&log, "packets:")? as u64, number_after(&log, "drops:")? as u64);
            return Ok(Counts { handled: arrived - dropped, dropped, bypassed: 0, alerts });
        }
        let stats: serde_json::Value = serde_json::from_str(&self.read("stats.json")?)?;
        let count = |group: &str, name: &str| {
            stats[group][name].as_u64().with_context(|| format!("no {group}.{name}"))
        };
        let (bypassed, dropped) = (count("capture", "bypassed")?, count("capture", "kernel_drops")?);
        Ok(Counts { handled: count("decoder", "pkts")? + bypassed, dropped, bypassed, alerts })
    }
}
