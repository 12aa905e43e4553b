//! The program in the frames' path, between a client and a server in namespaces of the test's own.

mod frames;
mod operation;
mod talk;

use std::net::{IpAddr, TcpListener, TcpStream, UdpSocket};
use std::time::Duration;

use nidsd_capture::live::{Interface, Method, Options, Queue};
use nidsd_testkit::hosts::{Hosts, WIRE};
use nidsd_testkit::veth::Namespace;
use serde_json::Value;

use crate::rig::{PROGRAM, Workdir};
use crate::sensor_rig::Sensor;

const RULES: &str = r#"
drop tcp any any -> any any (msg:"forbidden"; flow:to_server; content:"/forbidden"; sid:1;)
rejectboth tcp any any -> any any (msg:"unwelcome"; content:"/unwelcome"; sid:2;)
reject udp any any -> any any (msg:"unwelcome"; content:"/unwelcome"; sid:3;)
drop udp any any -> any any (msg:"forbidden"; content:"/forbidden"; sid:4;)
alert udp any any -> any any (msg:"marked"; content:"/marked"; nfq_set_mark:0x10/0xf0; sid:5;)
"#;
/// Only a test that fails waits this long.
const PATIENCE: Option<Duration> = Some(Duration::from_secs(60));

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Xdp,
    Packet,
    Nfqueue,
}

/// Makes a test of `$check` for each way.
macro_rules! by_each_way {
    ($check:ident: $($name:ident $way:ident),*) => {
        mod $check {$(
            #[test]
            fn $name() {
                super::$check(crate::inline::Way::$way);
            }
        )*}
    };
    ($check:ident) => {
        by_each_way!($check: over_af_xdp Xdp, over_af_packet Packet, on_netfilter_queues Nfqueue);
    };
}
use by_each_way;

impl Way {
    /// With addresses, and two queues.
    fn hosts(self) -> Option<Hosts> {
        if self == Self::Nfqueue && nidsd_testkit::skips_without("iptables") {
            return None;
        }
        let hosts = Hosts::new(2, 1500)?;
        if self == Self::Nfqueue {
            hosts.address_as_routed();
            // The second chain sees nidsd's own resets.
            ["FORWARD", "OUTPUT"].iter().for_each(|chain| hosts.queue_packets(chain, 1));
        } else {
            hosts.address_as_neighbours();
        }
        Some(hosts)
    }

    /// A sensor with [`RULES`], which writes `live.json` and, at exit, `stats.json`.
    fn start(self, hosts: &Hosts, options: &str) -> (Sensor, Workdir) {
        let (input, banner) = match self {
            Self::Xdp => ("--inline left:right --capture xdp", "left:right (AF_XDP"),
            Self::Packet => {
                ("--inline left:right --capture packet --workers 2", "left:right (AF_PACKET, 2 sockets)")
            }
            Self::Nfqueue => ("--nfqueue 0-1", "2 netfilter queues (0, 1)"),
        };
        let dir = Workdir::new();
        dir.write("test.rules", RULES);
        let usual = "-S test.rules -o live.json --stats stats.json --set=reload.settle-ms=0 --backend cpu";
        let sensor = start(hosts, &dir, &format!("{input} {usual} {options}"));
        assert!(sensor.banner.contains(banner), "{}", sensor.banner);
        (sensor, dir)
    }
}

fn start(hosts: &Hosts, dir: &Workdir, arguments: &str) -> Sensor {
    let mut command = hosts.middle.command(PROGRAM);
    command.args(arguments.split_whitespace()).current_dir(dir.path(""));
    Sensor::spawn(command)
}

/// The counters of a sensor that has ended.
struct Counts(Value);

impl Counts {
    /// Stops the sensor, and checks that every frame is accounted for, in the counters and the summary.
    fn at_end(sensor: Sensor, dir: &Workdir) -> Self {
        let (summary, counts) = (sensor.stop("TERM"), Self(dir.json("stats.json")));
        let parts @ [forwarded, by_rule, by_policy, lost] =
            ["accepted", "dropped_by_rule", "dropped_by_policy", "lost"]
                .map(|name| counts.of(&format!("ips.{name}")));
        let received = counts.of("capture.kernel_packets");
        assert_eq!(received, parts.iter().sum::<u64>(), "{summary}");
        assert_eq!(received, counts.of("decoder.pkts") + counts.of("capture.kernel_drops"), "{summary}");
        let line = format!(
            "{forwarded} forwarded + {by_rule} dropped by rule + {by_policy} dropped by policy + {lost} lost"
        );
        assert!(summary.replace(',', "").contains(&line), "{summary}");
        counts
    }

    fn of(&self, name: &str) -> u64 {
        name.split('.')
            .fold(&self.0, |value, key| &value[key])
            .as_u64()
            .unwrap_or_else(|| panic!("there is no {name}"))
    }
}

/// Both ends of a new connection: the client's, and the server's.
fn connect(hosts: &Hosts, server: IpAddr) -> [TcpStream; 2] {
    let listener = hosts.server.run(|| TcpListener::bind((server, 0))).unwrap();
    let client =
        hosts.client.run(|| TcpStream::connect_timeout(&listener.local_addr()?, PATIENCE.unwrap())).unwrap();
    let ends = [client, listener.accept().unwrap().0];
    ends.iter().try_for_each(|end| end.set_nodelay(true).and(end.set_read_timeout(PATIENCE))).unwrap();
    ends
}

/// The same for datagrams.
fn associate(hosts: &Hosts, server: IpAddr) -> [UdpSocket; 2] {
    let server = hosts.server.run(|| UdpSocket::bind((server, 0))).unwrap();
    let address = server.local_addr().unwrap();
    let client =
        hosts.client.run(|| UdpSocket::bind(if address.is_ipv6() { "[::]:0" } else { "0.0.0.0:0" })).unwrap();
    client.connect(address).and_then(|()| server.connect(client.local_addr()?)).unwrap();
    [&client, &server].iter().try_for_each(|end| end.set_read_timeout(PATIENCE)).unwrap();
    [client, server]
}

/// Gathers the frames that arrive at the client or the server.
struct Sniffer {
    _interface: Interface,
    queue: Queue,
    frames: Vec<Vec<u8>>,
}

impl Sniffer {
    fn at(host: &Namespace) -> Self {
        let (_interface, mut queues) =
            host.run(|| Interface::open(WIRE, &Options::new(Method::Packet, 1))).unwrap();
        Self { _interface, queue: queues.remove(0), frames: Vec::new() }
    }

    /// All so far.
    fn frames(&mut self) -> &[Vec<u8>] {
        let mut keep = |batch: &[nidsd_capture::live::Arrival<'_>]| {
            self.frames.extend(batch.iter().filter(|it| !it.is_outgoing).map(|it| it.frame.bytes.to_vec()));
        };
        while self.queue.receive(&mut keep).unwrap() > 0 {}
        &self.frames
    }
}
