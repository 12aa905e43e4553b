//! What becomes of each frame.

use nidsd_testkit::hosts::{Hosts, SERVER, WIRE};
use nidsd_testkit::traffic::end;
use nidsd_testkit::wire::{self, ethernet, ethernet_of, tagged};

use super::{Counts, Sniffer, Way, associate, by_each_way};
use crate::sensor_rig::eventually;

/// The frames of one flow, which must keep their order, or one frame that has no flow.
fn harmless_flows() -> Vec<Vec<Vec<u8>>> {
    let numbered = |from: &str, to: &str, tags: &[u16]| {
        Vec::from_iter((0..40_u8).map(|nth| {
            let frame = ethernet(&wire::udp(
                end(from),
                end(to),
                &vec![nth; [1, 1400, 3000, 8900][usize::from(nth % 4)]],
            ));
            tags.iter().fold(frame, |frame, &vlan| tagged(&frame, vlan))
        }))
    };
    let fragments = wire::fragments(&wire::udp(end("10.0.0.7:1"), end("10.0.0.8:2"), &[7; 3000]), 1000);
    vec![
        numbered("10.0.0.1:1", "10.0.0.2:2", &[]),
        numbered("[2001:db8::1]:1", "[2001:db8::3]:2", &[]),
        numbered("10.0.0.3:1", "10.0.0.5:2", &[7]),
        numbered("10.0.0.4:1", "10.0.0.6:2", &[7, 0xe008]),
        fragments.iter().map(|fragment| ethernet(fragment)).collect(),
        vec![ethernet_of(0x88b5, &[1; 9000])],
        vec![[&[0xff; 6], &ethernet_of(0x0806, &[2; 28])[6..]].concat()],
        vec![[&[0x01, 0x80, 0xc2, 0, 0, 0], &ethernet_of(38, &[0x42; 38])[6..]].concat()],
    ]
}

fn frames_of_any_kind_cross_a_bridge_unchanged_and_in_order(way: Way) {
    let Some(hosts) = Hosts::new(2, 9000) else { return };
    let ((sensor, dir), flows) = (way.start(&hosts, ""), harmless_flows());
    let payload = [&[0; 8000][..], b"/forbidden"].concat();
    let forbidden = tagged(&ethernet(&wire::udp(end("10.0.1.1:1"), end("10.0.1.2:2"), &payload)), 9);
    let (sent, count) = ([vec![forbidden], flows.concat()].concat(), flows.concat().len());
    let mut sniffers = hosts.ends().map(Sniffer::at);
    for (from, sniffer) in hosts.ends().into_iter().zip(sniffers.iter_mut().rev()) {
        from.send_frames(WIRE, &sent);
        assert!(eventually(|| sniffer.frames().len() >= count), "{} of {count}", sniffer.frames().len());
        for (nth, flow) in flows.iter().enumerate() {
            assert!(
                sniffer.frames().iter().filter(|frame| flow.contains(frame)).eq(flow),
                "flow {nth} differs"
            );
        }
    }
    let (counts, count) = (Counts::at_end(sensor, &dir), 2 * count as u64);
    let names = ["capture.kernel_packets", "ips.accepted", "ips.dropped_by_rule"];
    assert_eq!((names.map(|name| counts.of(name)), hosts.delivered()[0]), ([count + 2, count, 2], count));
}
by_each_way!(frames_of_any_kind_cross_a_bridge_unchanged_and_in_order: over_af_xdp Xdp, over_af_packet Packet);

fn overload_is_open_or_closed_and_every_frame_is_counted(way: Way) {
    const FLOOD: u64 = 24_000;
    for policy in ["open", "closed"] {
        let Some(hosts) = way.hosts() else { return };
        let (sensor, dir) = way.start(&hosts, &format!("--set inline.policy.overload={policy}"));
        let ([client, server], [pinger, pinged]) = (associate(&hosts, SERVER), associate(&hosts, SERVER));
        [&server, &pinged].iter().try_for_each(|socket| socket.set_nonblocking(true)).unwrap();
        let has_crossed = || pinger.send(b"ping").is_ok() && pinged.recv(&mut [0; 4]).is_ok();
        assert!(eventually(has_crossed));
        let payload = [&[0; 1300][..], b"/forbidden"].concat();
        sensor.paused(|| (0..FLOOD).for_each(|_| assert_eq!(client.send(&payload).unwrap(), payload.len())));
        assert!(eventually(|| !dir.read("live.json").is_empty()));

        let counts = Counts::at_end(sensor, &dir);
        let parts @ [passed, dropped, lost] = ["exception.overload_frames", "dropped_by_rule", "lost"]
            .map(|name| counts.of(&format!("ips.{name}")));
        // veth has a short ring of its own in front of an XDP program.
        let arrived = if way == Way::Xdp { FLOOD / 4 * 3 } else { FLOOD };
        assert!(dropped > 0 && passed + dropped + lost >= arrived, "{policy}: {parts:?}");
        assert_eq!([passed > 0, server.recv(&mut [0; 4]).is_ok()], [policy == "open"; 2]);
        if way != Way::Nfqueue {
            assert!(lost > 0 && counts.of("ips.accepted") == hosts.delivered()[0], "{policy}: {parts:?}");
        }
    }
}
by_each_way!(overload_is_open_or_closed_and_every_frame_is_counted);

fn a_bridge_outlasts_a_port_that_goes_down_but_not_one_that_is_removed(way: Way) {
    let Some(hosts) = Hosts::new(1, 1500) else { return };
    let ((mut sensor, _dir), frame) = (way.start(&hosts, ""), [ethernet_of(0x88b5, &[0; 100])]);
    hosts.middle.ip("link set right down").unwrap();
    hosts.client.send_frames(WIRE, &frame);
    std::thread::sleep(std::time::Duration::from_millis(100));
    hosts.middle.ip("link set right up").unwrap();
    assert!(eventually(|| {
        hosts.client.send_frames(WIRE, &frame);
        hosts.delivered()[0] > 0
    }));
    hosts.middle.ip("link delete right").unwrap();
    sensor.read_until("left:right: the interface was removed");
}
by_each_way!(a_bridge_outlasts_a_port_that_goes_down_but_not_one_that_is_removed: over_af_xdp Xdp, over_af_packet Packet);
