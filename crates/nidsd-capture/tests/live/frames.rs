//! What a running capture delivers.

use std::net::{IpAddr, UdpSocket};

use nidsd_capture::live::{Interface, Method, Options, Queue};
use nidsd_pinner::Pinner;
use nidsd_testkit::veth::VethPair;
use nidsd_testkit::wire;

use crate::rig::{METHODS, collect, drops, exchange, frame, open, open_with, poll_until};

#[test]
fn every_frame_arrives_intact_and_both_queues_receive() {
    let Some(pair) = VethPair::new(2) else { return };
    let frames: Vec<_> = (0..1455).map(|number| frame(number, 60 + usize::from(number))).collect();
    for method in METHODS {
        let (interface, mut queues) = open(&pair, method).unwrap();
        let received = exchange(&pair, &mut queues, &frames);
        if !interface.is_xdp() {
            assert!(received.len() == 2 && received.iter().all(|frames| !frames.is_empty()));
        } else if pair.can_steer() {
            assert!(received == [&frames[..728], &frames[728..]]);
        } else {
            nidsd_testkit::skip("reaching both AF_XDP queues takes two cores");
        }
    }
}

#[test]
fn jumbo_frames_arrive_whole() {
    let Some(pair) = VethPair::new(2) else { return };
    pair.set_mtu(9000);
    let lengths = [60, 3839, 3840, 3841, 7680, 7681, 9014];
    let frames: Vec<_> = (0..700).map(|number| frame(number, lengths[usize::from(number) % 7])).collect();
    for method in METHODS {
        let options = Options { arrival_times: true, hints: true, ..Options::new(method, 2) };
        let (_interface, mut queues) = open_with(&pair, options).unwrap();
        exchange(&pair, &mut queues, &frames);
    }
}

#[test]
fn af_packet_gives_each_frame_to_its_owners_socket() {
    let Some(pair) = VethPair::new(2) else { return };
    let (pinner, mut random) = (Pinner::new(3), fastrand::Rng::with_seed(1));
    let (mut frames, mut expected) = (Vec::new(), vec![Vec::new(); 3]);
    for number in 0..600 {
        let [a, b] = [(); 2].map(|()| match number % 2 {
            0 => IpAddr::from(random.u32(..).to_be_bytes()),
            _ => IpAddr::from(random.u128(..).to_be_bytes()),
        });
        for packet in wire::fragments(&wire::udp((a, number).into(), (b, 53).into(), &[0; 40]), 32) {
            let frame = wire::ethernet(&packet);
            frames.push((0..number % 3).fold(frame, |frame, vlan| wire::tagged(&frame, vlan)));
            expected[pinner.owner(a.into(), b.into())].extend(frames.last().cloned());
        }
    }
    let (_interface, mut queues) = open_with(&pair, Options::new(Method::Packet, 3)).unwrap();
    assert!(exchange(&pair, &mut queues, &frames) == expected);
}

#[test]
fn vlan_tags_stay_in_place() {
    let Some(pair) = VethPair::new(2) else { return };
    let tags: [&[u8]; 4] = [b"\x81\0\xa0\x07", b"\x81\0\0\0", b"\x88\xa8\0\x05\x81\0\0\x06", b""];
    let plain = frame(1, 100);
    let frames = tags.map(|tag| [&plain[..12], tag, &plain[12..]].concat());
    for method in METHODS {
        let (_interface, mut queues) = open(&pair, method).unwrap();
        exchange(&pair, &mut queues, &frames);
    }
}

#[test]
fn under_overload_each_frame_is_received_or_counted_once() {
    const SENT: usize = 30_000;
    let Some(pair) = VethPair::new(2) else { return };
    let frames = [frame(1, 1500)];
    for method in METHODS {
        let (_interface, mut queues) = open(&pair, method).unwrap();
        pair.send(std::iter::repeat_n((0, &frames[0][..]), SENT));
        assert_eq!(queues.iter().map(Queue::backlog).sum::<f32>(), 1.0, "one ring is full");
        let received = collect(&mut queues, SENT).iter().map(Vec::len).sum::<usize>();
        let dropped = drops(&mut queues);
        assert!(received > 0 && dropped > 0);
        assert_eq!(received + dropped, SENT, "{method:?}");
        assert!(queues.iter().all(|queue| queue.backlog() == 0.0));

        // Every buffer has been used once, so this needs them recycled.
        pair.send([(0, &frames[0][..])].into_iter());
        assert!(collect(&mut queues, dropped + 1).concat() == frames);
    }
}

#[test]
fn loopback_frames_are_seen_once() {
    let Some(pair) = VethPair::new(1) else { return };
    pair.sensor_ip("link set lo up");
    pair.in_sensor(|| {
        let (interface, mut queues) = Interface::open("lo", &Options::new(Method::Auto, 2)).unwrap();
        assert!(!interface.is_xdp());
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        for number in 0..20 {
            socket.send_to(&[number], socket.local_addr().unwrap()).unwrap();
        }
        let numbers = collect(&mut queues, 20).concat().into_iter().filter_map(|mut frame| frame.pop());
        assert!(numbers.eq(0..20));
    });
}

#[test]
fn capture_outlasts_a_link_that_goes_down_and_up() {
    let Some(pair) = VethPair::new(2) else { return };
    for method in METHODS {
        let (_interface, mut queues) = open(&pair, method).unwrap();
        pair.sensor_ip(&format!("link set {} down", pair.sensor_interface()));
        assert_eq!(queues[0].receive(|_| {}).unwrap(), 0);
        pair.sensor_ip(&format!("link set {} up", pair.sensor_interface()));
        exchange(&pair, &mut queues, &[frame(1, 60), frame(2, 60)]);
    }
}

#[test]
fn a_removed_interface_is_an_error() {
    for method in METHODS {
        let Some(pair) = VethPair::new(2) else { return };
        let (_interface, mut queues) = open(&pair, method).unwrap();
        pair.sensor_ip(&format!("link delete {}", pair.sensor_interface()));
        poll_until(&mut queues, |queues| queues[0].receive(|_| {}).is_err());
        for queue in &mut queues {
            assert!(queue.receive(|_| {}).unwrap_err().to_string().contains("removed"));
        }
    }
}
