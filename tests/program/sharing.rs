//! `--capture auto` blinds nobody, and a live filter keeps what tcpdump's does.

use std::io::{BufRead, BufReader};
use std::net::UdpSocket;
use std::process::{Child, Stdio};
use std::time::Duration;

use nids::Direction::{ToClient, ToServer};
use nidsd_testkit::messages::{http_get, http_response};
use nidsd_testkit::traffic::{Connection, end};
use nidsd_testkit::veth::VethPair;
use nidsd_testkit::wire::{self, ethernet, tagged};

use crate::rig::{PROGRAM, Run, Workdir, events, sids};
use crate::sensor_rig::{Sensor, alerts_so_far, eventually};

const RULES: &str = r#"
    alert udp any any -> any any (content:"marker"; sid:1;)
    alert http any any -> any any (http.uri; content:"/asked"; flowbits:set,asked; sid:2;)
    alert http any any -> any any (flowbits:isset,asked; file.data; content:"answer"; sid:3;)"#;
const DATAGRAMS: usize = 20;

fn start(pair: &VethPair, options: &str) -> (Workdir, Sensor) {
    let dir = Workdir::new();
    let sensor = Sensor::start(pair, dir.write("a.rules", RULES), &format!("-S a.rules {options}"));
    (dir, sensor)
}

fn marker(port: u16) -> Vec<u8> {
    ethernet(&wire::udp(end(&format!("10.0.0.1:{port}")), end("10.0.0.2:9999"), b"marker"))
}

fn send(pair: &VethPair, frames: &[Vec<u8>]) {
    pair.send(frames.iter().map(|frame| (0, &frame[..])));
}

/// It is killed on drop.
struct Tcpdump(Child);

impl Tcpdump {
    /// Returns once it is capturing. It prints a line for each frame.
    fn start(pair: &VethPair, arguments: &[&str]) -> Self {
        let mut command = pair.sensor_command("tcpdump");
        command.args(["-lnqt", "--immediate-mode", "-i", pair.sensor_interface()]).args(arguments);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        assert!(said.any(|line| line.contains("listening on")), "it needs tcpdump");
        Self(child)
    }

    /// The source ports of the datagrams up to the one from `last`.
    fn ports_until(&mut self, last: u16) -> Vec<u16> {
        let port = |line: String| line.split(" > ").next()?.rsplit('.').next()?.parse().ok();
        let lines = BufReader::new(self.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        lines.filter_map(port).take_while(|&port| port != last).collect()
    }
}

impl Drop for Tcpdump {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// How many datagrams from the sender's stack reach `receiver`, at 192.0.2.2.
fn delivered(pair: &VethPair, receiver: &UdpSocket) -> usize {
    pair.sender_ip("address replace 192.0.2.1/24 dev sender0");
    let sender = pair.in_sender(|| UdpSocket::bind("192.0.2.1:0")).unwrap();
    (0..DATAGRAMS).for_each(|_| _ = sender.send_to(b"marker", receiver.local_addr().unwrap()).unwrap());
    receiver.set_read_timeout(Some(Duration::from_secs(10))).unwrap();
    (0..DATAGRAMS).take_while(|_| receiver.recv(&mut [0; 9]).is_ok()).count()
}

/// Makes 192.0.2.2 reachable through the sensor's end. The second pair lends a namespace for a container.
type Setup = fn(&VethPair, &VethPair) -> UdpSocket;

fn bind() -> UdpSocket {
    UdpSocket::bind("192.0.2.2:0").unwrap()
}

const USERS: [(&str, Setup); 3] = [
    ("routable address, 192.0.2.2", |pair, _| {
        pair.sensor_ip("address add 192.0.2.2/24 dev sensor0");
        pair.in_sensor(bind)
    }),
    ("route to 192.0.2.1/32", |pair, _| {
        for step in ["link set lo up", "address add 192.0.2.2/32 dev lo", "route add 192.0.2.1 dev sensor0"] {
            pair.sensor_ip(step);
        }
        pair.in_sensor(bind)
    }),
    ("container's macvlan", |pair, container| {
        pair.sensor_ip(&format!(
            "link add link sensor0 name inside netns {} type macvlan",
            container.sensor_namespace()
        ));
        container.sensor_ip("address add 192.0.2.2/24 dev inside");
        container.sensor_ip("link set inside up");
        container.in_sensor(bind)
    }),
];

#[test]
fn the_host_and_its_containers_get_their_datagrams_whether_they_come_before_the_sensor_or_after() {
    for ((reason, set_up), is_early) in USERS.into_iter().flat_map(|user| [(user, true), (user, false)]) {
        let (Some(pair), Some(container)) = (VethPair::new(1), VethPair::new(1)) else { return };
        let early = is_early.then(|| set_up(&pair, &container));
        let (dir, mut sensor) = start(&pair, "");
        assert_eq!(sensor.banner.contains("(AF_XDP"), !is_early, "{}", sensor.banner);
        let receiver = early.unwrap_or_else(|| set_up(&pair, &container));
        let said = if is_early { sensor.banner.clone() } else { sensor.read_until("moved to AF_PACKET") };
        assert!(said.contains(reason), "{said}");
        assert_eq!(delivered(&pair, &receiver), DATAGRAMS, "{reason}");
        sensor.stop("INT");
        assert_eq!(sids(&dir.read("live.json")), [1; DATAGRAMS], "{reason}");
    }
}

#[test]
fn not_one_frame_for_the_host_is_lost_even_while_the_sensor_cannot_look() {
    let Some(pair) = VethPair::new(1) else { return };
    let (dir, mut sensor) = start(&pair, "--user nobody");
    sensor.paused(|| assert_eq!(delivered(&pair, &USERS[0].1(&pair, &pair)), DATAGRAMS));
    sensor.read_until("moved to AF_PACKET");
    sensor.stop("INT");
    assert_eq!(sids(&dir.read("live.json")), [1; DATAGRAMS]);
}

#[test]
fn a_sniffer_sees_every_frame_and_the_sensors_flows_go_on() {
    if nidsd_testkit::skips_without("tcpdump") {
        return;
    }
    let Some(pair) = VethPair::new(2) else { return };
    let mut connection = Connection::new(end("10.0.0.1:7"), end("10.0.0.2:80"));
    let frames = |packets: Vec<Vec<u8>>| Vec::from_iter(packets.iter().map(|packet| ethernet(packet)));
    let (dir, mut sensor) = start(&pair, "");
    assert!(sensor.banner.contains("(AF_XDP"), "{}", sensor.banner);
    send(
        &pair,
        &frames([connection.handshake(), connection.send(ToServer, &http_get("h", "/asked", ""))].concat()),
    );
    // Without promiscuous mode, the kernel announces nothing.
    let mut tcpdump = Tcpdump::start(&pair, &["-p", "udp"]);
    assert!(sensor.read_until("moved to AF_PACKET").contains("packet socket"));
    send(&pair, &frames(connection.send(ToClient, &http_response("", b"answer"))));
    send(&pair, &[marker(1), marker(2)]);
    assert_eq!(tcpdump.ports_until(2), [1]);
    sensor.stop("INT");
    let mut found = sids(&dir.read("live.json"));
    found.sort_unstable();
    assert_eq!((found, &dir.json("stats.json")["decoder"]["pkts"]), (vec![1, 1, 2, 3], &7.into()));

    let named = format!("tcpdump (pid {})", tcpdump.0.id());
    let banner = start(&pair, "").1.banner.clone();
    assert!(banner.contains("(AF_PACKET") && banner.contains(&named), "{banner}");
    for (options, status) in [(&[][..], 0), (&["--capture", "xdp"], 1)] {
        let run = Run::from(
            pair.sensor_command(PROGRAM).args(["doctor", "-i", "sensor0"]).args(options).output().unwrap(),
        );
        assert!(run.status == status && run.out.contains(&named), "{}", run.out);
    }
    let (_desk, mut sensor) = start(&pair, "--capture xdp");
    assert!(sensor.banner.contains("(AF_XDP") && sensor.banner.contains(&named), "{}", sensor.banner);
    pair.sensor_ip("address add 192.0.2.2/24 dev sensor0");
    sensor.read_until("192.0.2.2, and AF_XDP takes those frames away");
}

#[test]
fn frames_that_leave_by_the_interface_are_inspected() {
    if nidsd_testkit::skips_without("tcpreplay") {
        return;
    }
    let Some(pair) = VethPair::new(1) else { return };
    let (dir, sensor) = start(&pair, "");
    let mut capture = nidsd_testkit::traffic::Capture::default();
    dir.write("out.pcap", capture.add_frames((1..=DATAGRAMS as u16).map(marker)).to_pcap());
    let mut replay = pair.sensor_command("tcpreplay");
    assert!(
        replay.args(["-t", "-i", "sensor0"]).arg(dir.path("out.pcap")).output().unwrap().status.success()
    );
    assert!(eventually(|| alerts_so_far(&dir) == DATAGRAMS));
    sensor.stop("INT");
}

#[test]
fn a_port_that_nothing_uses_keeps_af_xdp_through_broadcasts_and_its_own_ipv6_chatter() {
    let Some(pair) = VethPair::new(1) else { return };
    let (dir, sensor) = start(&pair, "--set eve.stats-interval=1");
    pair.in_sensor(|| std::fs::write("/proc/sys/net/ipv6/conf/sensor0/disable_ipv6", "0")).unwrap();
    assert!(eventually(|| dir
        .read("live.json")
        .lines()
        .any(|line| line.contains("\"ipv6\":") && !line.contains("\"ipv6\":0"))));
    send(&pair, &[[&[0xff; 6], &marker(1)[6..]].concat(), marker(2)]);
    assert!(eventually(|| events(&dir.read("live.json")).len() == 2));
    let said = sensor.stop("INT");
    assert!(!said.contains("moved"), "{said}");
}

#[test]
fn a_filter_keeps_what_it_keeps_in_tcpdump_on_a_trunk() {
    if nidsd_testkit::skips_without("tcpdump") {
        return;
    }
    const LAST: u16 = 99;
    let Some(pair) = VethPair::new(1) else { return };
    let other_host = ethernet(&wire::udp(end("10.0.0.7:5"), end("10.0.0.2:53"), b"marker"));
    let frames = [
        marker(1),
        tagged(&marker(2), 10),
        tagged(&marker(3), 20),
        tagged(&tagged(&marker(4), 30), 10),
        tagged(&other_host, 10),
        marker(LAST),
    ];
    let filters = [
        "udp port 9999",
        "not host 10.0.0.7",
        "vlan 10",
        "vlan and udp port 9999",
        "not vlan",
        "vlan and vlan 30",
        "len = 48",
    ];
    for filter in filters {
        let filter = format!("src port {LAST} or ({filter})");
        let mut tcpdump = Tcpdump::start(&pair, &[&filter]);
        send(&pair, &frames);
        let expected = [tcpdump.ports_until(LAST), vec![LAST]].concat();
        assert!(expected.len() > 1 && expected.len() < frames.len(), "{filter}: {expected:?}");
        drop(tcpdump);
        for method in ["xdp", "packet"] {
            let dir = Workdir::new();
            let mut command = Sensor::command(
                &pair,
                dir.write("a.rules", RULES),
                &format!("-S a.rules --workers 1 --capture {method}"),
            );
            command.args(["--filter", &filter]);
            let sensor = Sensor::spawn(command);
            send(&pair, &frames);
            sensor.stop("INT");
            let ports = Vec::from_iter(
                events(&dir.read("live.json")).iter().map(|event| event["src_port"].as_u64().unwrap() as u16),
            );
            assert_eq!(ports, expected, "{filter} on {method}");
        }
    }
}
