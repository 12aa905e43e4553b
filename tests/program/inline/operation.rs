//! Starting and stopping: the command lines, Suricata's among them, and keeping the link up.

use nidsd_testkit::hosts::{Hosts, SERVER};

use super::{RULES, Way, associate, start};
use crate::rig::{PROGRAM, Run, Workdir, events};
use crate::sensor_rig::eventually;

/// Whether a forbidden datagram crosses. A harmless one must.
fn lets_forbidden_through(hosts: &Hosts) -> bool {
    let ([forbidden, target], [client, server]) = (associate(hosts, SERVER), associate(hosts, SERVER));
    for (socket, text) in [(&forbidden, "/forbidden"), (&client, "/permitted")] {
        socket.send(text.as_bytes()).unwrap();
    }
    server.recv(&mut [0; 100]).unwrap();
    target.set_read_timeout(Some(std::time::Duration::from_millis(200))).unwrap();
    target.recv(&mut [0; 100]).is_ok()
}

#[test]
fn a_kernel_bridge_takes_over_when_an_xdp_bridge_is_killed() {
    let Some(hosts) = Way::Xdp.hosts() else { return };
    hosts.bridge_in_kernel();
    let mut refused = hosts.middle.command(PROGRAM);
    let refused = Run::from(refused.args(["--inline=left:right", "--capture=packet"]).output().unwrap());
    assert!(
        refused.status == 1 && refused.err.contains("the kernel bridges them already"),
        "{}",
        refused.err
    );

    let (sensor, _dir) = Way::Xdp.start(&hosts, "");
    assert!(!lets_forbidden_through(&hosts));
    drop(sensor);
    assert!(eventually(|| !hosts.middle.ip("link show").unwrap().contains("xdp")));
    assert!(lets_forbidden_through(&hosts));
}

#[test]
fn suricatas_copy_modes_and_queues_block_or_only_alert() {
    for (way, input, mode, blocks) in [
        (Way::Packet, "--af-packet", "ips", true),
        (Way::Packet, "--af-packet", "tap", false),
        (Way::Nfqueue, "-q 0 -q 1", "none", true),
    ] {
        let Some(hosts) = way.hosts() else { return };
        let port = |name, peer| format!("{{interface: {name}, copy-mode: {mode}, copy-iface: {peer}}}");
        let ports = format!("af-packet: [{}, {}]", port("left", "right"), port("right", "left"));
        let outputs = "outputs: [{eve-log: {enabled: yes, filename: eve.json, types: [alert]}}]";
        let dir = Workdir::new();
        dir.write("s.yaml", format!("%YAML 1.1\n---\n{ports}\n{outputs}\n")).write("test.rules", RULES);
        let sensor = start(&hosts, &dir, &format!("suricata {input} -c s.yaml -S test.rules -l ."));
        assert_eq!(lets_forbidden_through(&hosts), !blocks, "{input} {mode}");
        sensor.stop("TERM");
        let actions = Vec::from_iter(
            events(&dir.read("eve.json")).iter().map(|event| event["alert"]["action"].clone()),
        );
        assert_eq!(actions, [if blocks { "blocked" } else { "allowed" }]);
    }
}

#[test]
fn what_a_filter_leaves_out_is_forwarded() {
    for way in [Way::Packet, Way::Nfqueue] {
        let Some(hosts) = way.hosts() else { return };
        for (filter, is_left_out) in [("tcp", true), ("udp", false)] {
            let _running = way.start(&hosts, &format!("--filter {filter}"));
            assert_eq!(lets_forbidden_through(&hosts), is_left_out);
        }
    }
}

#[test]
fn a_rule_changes_its_part_of_a_packets_mark() {
    let Some(hosts) = Way::Nfqueue.hosts() else { return };
    hosts.middle.execute("iptables -t mangle -A PREROUTING -j MARK --set-mark 0x23");
    hosts.middle.execute("iptables -t mangle -A POSTROUTING -m mark ! --mark 0x13 -j DROP");
    let (_running, [client, server]) = (Way::Nfqueue.start(&hosts, ""), associate(&hosts, SERVER));
    for text in ["/plain", "/marked"] {
        client.send(text.as_bytes()).unwrap();
    }
    assert_eq!(server.recv(&mut [0; 100]).unwrap(), "/marked".len());
}

#[test]
fn auto_takes_af_xdp_once_the_cards_keep_tags() {
    let Some(hosts) = Way::Xdp.hosts() else { return };
    let dir = Workdir::new();
    dir.write("test.rules", RULES);
    for (option, method) in
        [("", "not AF_XDP: left strips VLAN tags"), ("--set=card.disable-offloads=true", "(AF_XDP")]
    {
        let sensor = start(&hosts, &dir, &format!("--inline left:right -S test.rules -o live.json {option}"));
        assert!(sensor.banner.contains(method) && !lets_forbidden_through(&hosts), "{}", sensor.banner);
        sensor.stop("TERM");
    }
}

#[test]
fn a_queue_that_another_program_has_is_refused() {
    let Some(hosts) = Way::Nfqueue.hosts() else { return };
    let _running = Way::Nfqueue.start(&hosts, "");
    let second = Run::from(hosts.middle.command(PROGRAM).arg("--nfqueue=1").output().unwrap());
    assert!(second.status == 1 && second.err.contains("netfilter queue 1: "), "{}", second.err);
}

#[test]
fn a_wrong_command_line_is_named() {
    let dir = Workdir::new();
    for (arguments, words) in [
        ("--inline x0", "expected two interfaces"),
        ("--inline x0:x0", "x0 is given twice"),
        ("--nfqueue 3-1", "a range such as 0-3"),
        ("--inline x0:x1 -r demo.pcap", "cannot be used with"),
        ("--simulate-inline -i x0", "cannot be used with"),
    ] {
        let run = dir.run(arguments);
        assert!(run.status == 2 && run.err.contains(words), "{arguments}: {} {}", run.status, run.err);
    }
}

#[test]
fn a_simulation_says_what_would_have_been_dropped() {
    let dir = Workdir::new();
    dir.write("all.rules", "drop udp any any -> any 53 (sid:1;)");
    let run = dir.succeed("--simulate-inline -S all.rules -r demo.pcap");
    assert!(run.err.contains("inline, nidsd would have forwarded"), "{}", run.err);
    assert_eq!(events(&run.out)[0]["alert"]["action"], "blocked");
}
