//! A client, a server and a host between them, each in a network namespace of its own. Every method panics on failure.
#![cfg(target_os = "linux")]

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use crate::veth::Namespace;

pub const CLIENT: IpAddr = IpAddr::V4(Ipv4Addr::new(10, 9, 0, 1));
pub const SERVER: IpAddr = IpAddr::V4(Ipv4Addr::new(203, 0, 113, 1));
pub const SERVER_V6: IpAddr = IpAddr::V6(Ipv6Addr::new(0x2001, 0xdb8, 2, 0, 0, 0, 0, 1));

/// The one interface of the client, and that of the server.
pub const WIRE: &str = "wire";
/// The middle host's interfaces, toward the client and toward the server.
pub const PORTS: [&str; 2] = ["left", "right"];

/// Each side's networks, up to the last part of an address.
const NETWORKS: [[&str; 2]; 2] = [["10.9.0.", "2001:db8:1::"], ["203.0.113.", "2001:db8:2::"]];
const PREFIXES: [&str; 2] = ["/24", "/64 nodad"];

/// At first the links are silent, and nothing crosses the middle.
pub struct Hosts {
    pub client: Namespace,
    pub middle: Namespace,
    pub server: Namespace,
}

impl Hosts {
    /// Makes them, or reports a skip and returns `None` where that is not allowed.
    pub fn new(queues: usize, mtu: usize) -> Option<Self> {
        let hosts = Self::create(queues, mtu);
        hosts
            .inspect_err(|error| crate::skip(&format!("network namespaces need root and `ip`: {error}")))
            .ok()
    }

    pub fn create(queues: usize, mtu: usize) -> io::Result<Self> {
        let hosts = Self { client: Namespace::new()?, middle: Namespace::new()?, server: Namespace::new()? };
        let shape = format!("numrxqueues {queues} numtxqueues {queues} mtu {mtu}");
        for (end, port) in hosts.ends().into_iter().zip(PORTS) {
            let peer = format!("peer name {WIRE} netns {} {shape}", end.name());
            hosts.middle.ip(&format!("link add {port} up {shape} type veth {peer}"))?;
            end.ip(&format!("link set {WIRE} up"))?;
        }
        // Until the kernel has noticed the carrier, it discards frames and reports no error.
        let links = [
            (&hosts.client, WIRE),
            (&hosts.server, WIRE),
            (&hosts.middle, PORTS[0]),
            (&hosts.middle, PORTS[1]),
        ];
        for (host, link) in links {
            while !host.ip(&format!("link show {link}"))?.contains("state UP") {
                std::thread::sleep(Duration::from_millis(10));
            }
        }
        Ok(hosts)
    }

    pub fn ends(&self) -> [&Namespace; 2] {
        [&self.client, &self.server]
    }

    /// Gives the client and the server their addresses, as neighbours that a bridge in the middle would join.
    pub fn address_as_neighbours(&self) {
        for (end, networks) in self.ends().into_iter().zip(NETWORKS) {
            add_addresses(end, WIRE, networks, 1);
            for family in ["-4", "-6"] {
                end.ip(&format!("{family} route add default dev {WIRE}")).unwrap();
            }
        }
    }

    /// Gives them the same addresses, with the middle host as their router.
    pub fn address_as_routed(&self) {
        for ((end, networks), port) in self.ends().into_iter().zip(NETWORKS).zip(PORTS) {
            add_addresses(end, WIRE, networks, 1);
            add_addresses(&self.middle, port, networks, 2);
            for network in networks {
                end.ip(&format!("route add default via {network}2")).unwrap();
            }
        }
        self.middle.set("ipv4/ip_forward", "1");
        self.middle.set("ipv6/conf/all/forwarding", "1");
    }

    /// Has the middle host put the packets of this chain on netfilter's queues, from 0 to `last`.
    pub fn queue_packets(&self, chain: &str, last: u16) {
        let choice = if last == 0 { "--queue-num 0".into() } else { format!("--queue-balance 0:{last}") };
        for program in ["iptables", "ip6tables"] {
            self.middle.execute(&format!("{program} -A {chain} -j NFQUEUE {choice}"));
        }
    }

    /// Joins the middle host's interfaces by a bridge of the kernel's.
    pub fn bridge_in_kernel(&self) {
        self.middle.ip("link add joint up type bridge mcast_snooping 0").unwrap();
        PORTS.iter().for_each(|port| drop(self.middle.ip(&format!("link set {port} master joint")).unwrap()));
    }

    /// The frames and the bytes that the client and the server have received, together.
    pub fn delivered(&self) -> [u64; 2] {
        let [client, server] = self.ends().map(|end| {
            let table = end.run(|| std::fs::read_to_string("/proc/thread-self/net/dev")).unwrap();
            let (_, row) = table.split_once(&format!("{WIRE}:")).unwrap();
            [1, 0].map(|column| row.split_whitespace().nth(column).unwrap().parse::<u64>().unwrap())
        });
        [client[0] + server[0], client[1] + server[1]]
    }
}

fn add_addresses(host: &Namespace, link: &str, networks: [&str; 2], last_part: u8) {
    // Detecting duplicates would keep the link-local address, which neighbour discovery needs, unusable for a second.
    host.set(&format!("ipv6/conf/{link}/accept_dad"), "0");
    host.set(&format!("ipv6/conf/{link}/disable_ipv6"), "0");
    for (network, prefix) in networks.into_iter().zip(PREFIXES) {
        host.ip(&format!("address add {network}{last_part}{prefix} dev {link}")).unwrap();
    }
}
