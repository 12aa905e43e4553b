//! A client and a server, with one engine between them.

use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use nidsd_testkit::hosts::{Hosts, PORTS, WIRE};
use tempfile::TempDir;

use super::load;
use crate::daemon::Daemon;
use crate::instructions::LIMITS;

/// It shows that an engine blocks.
const DROP_RULE: &str = "drop udp any any -> any any (content:\"a forbidden datagram\"; sid:1;)\n";
const FORBIDDEN: &[u8] = b"a forbidden datagram";

#[derive(Clone, Copy, PartialEq)]
pub enum Engine {
    /// Its own bridge or router, with no inspection.
    Kernel,
    Suricata,
    /// With the method.
    Nidsd(&'static str),
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kernel => f.write_str("the kernel"),
            Self::Suricata => f.write_str("Suricata"),
            Self::Nidsd(method) => write!(f, "nidsd, {method}"),
        }
    }
}

pub struct Setup {
    pub nidsd: PathBuf,
    pub suricata: PathBuf,
    pub rules: PathBuf,
    /// The middle host is a router with a netfilter queue, not a bridge.
    pub is_routed: bool,
}

pub struct Path {
    pub engine: Engine,
    daemon: Option<Daemon>,
    core: usize,
    pub hosts: Hosts,
    _folder: TempDir,
}

impl Path {
    /// The engine has one worker for each port or both, and neither lets a frame by in overload.
    pub fn start(engine: Engine, setup: &Setup, core: usize) -> Result<Self> {
        let (hosts, folder) =
            (Hosts::create(1, 1500).context("namespaces need root and `ip`")?, tempfile::tempdir()?);
        // Frames are then as on a wire: no longer than the MTU, and with their checksums.
        hosts.ends().iter().for_each(|end| drop(end.execute(&format!("ethtool -K {WIRE} tx off"))));
        if setup.is_routed {
            hosts.address_as_routed()
        } else {
            hosts.address_as_neighbours()
        }
        match (engine, setup.is_routed) {
            (Engine::Kernel, false) => hosts.bridge_in_kernel(),
            (Engine::Suricata | Engine::Nidsd(_), true) => hosts.queue_packets("FORWARD", 0),
            _ => {}
        }
        let (file, [left, right]) = (|name| folder.path().join(name), PORTS);
        let mut command =
            hosts.middle.command(if engine == Engine::Suricata { &setup.suricata } else { &setup.nidsd });
        match engine {
            Engine::Kernel => return Ok(Self { engine, daemon: None, core, hosts, _folder: folder }),
            Engine::Suricata => {
                let port = |name, peer, id| {
                    format!(
                        "{{interface: {name}, copy-iface: {peer}, copy-mode: ips, threads: 1, cluster-id: {id}, \
                         cluster-type: cluster_flow, ring-size: 16384, buffer-size: 33554432, checksum-checks: no}}"
                    )
                };
                let ports = [port(left, right, 98), port(right, left, 99)].join(", ");
                fs::write(
                    file("inline.yaml"),
                    format!("%YAML 1.1\n---\naf-packet: [{ports}]\nnfq: {{batchcount: 20}}\n"),
                )?;
                command.arg(if setup.is_routed { "-q0" } else { "--af-packet" }).arg("--runmode=workers");
                command.arg("--include").arg(file("inline.yaml")).arg("-l").arg(folder.path());
            }
            Engine::Nidsd(method) => {
                match setup.is_routed {
                    true => command.arg("--nfqueue=0"),
                    false => {
                        command.arg(format!("--inline={left}:{right}")).arg(format!("--capture={method}"))
                    }
                };
                command.args(LIMITS).args([
                    "--workers=1",
                    "--backend=cpu",
                    "--set=inline.policy.overload=closed",
                ]);
                command.arg("-o").arg(file("eve.json"));
            }
        }
        fs::write(file("all.rules"), [DROP_RULE.as_bytes(), &fs::read(&setup.rules)?].concat())?;
        let daemon = Some(Daemon::spawn(command.arg("-S").arg(file("all.rules")), file("log"))?);
        Ok(Self { engine, daemon, core, hosts, _folder: folder })
    }

    /// Then moves all of the engine's threads to its core.
    pub fn wait_until_ready(&mut self) -> Result<()> {
        let Some(daemon) = &mut self.daemon else { return Ok(()) };
        let words = if self.engine == Engine::Suricata { "Engine started" } else { "capturing on" };
        daemon
            .wait_until_ready(words)
            .and_then(|()| daemon.move_to(self.core))
            .with_context(|| self.engine.to_string())
    }

    pub fn processor_time(&self) -> Result<Duration> {
        self.daemon.as_ref().map_or(Ok(Duration::ZERO), Daemon::processor_time)
    }

    /// Fails unless the engine has been blocking. Prints nidsd's summary.
    pub fn check(&mut self) -> Result<()> {
        let crosses = load::crosses(&self.hosts, FORBIDDEN)?;
        ensure!(crosses == (self.engine == Engine::Kernel), "{} is not in the path", self.engine);
        if let (Engine::Nidsd(_), Some(daemon)) = (self.engine, &mut self.daemon) {
            eprintln!(
                "\n{}:\n{}",
                self.engine,
                daemon.stop()?.split_once("capturing on").unwrap_or_default().1
            );
        }
        Ok(())
    }
}
