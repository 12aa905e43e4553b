//! Real clients and servers, talking through the sensor.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use nidsd_testkit::hosts::{Hosts, SERVER, SERVER_V6, WIRE};
use nidsd_testkit::wire::{self, ACK, IP_AT, PSH, SYN};

use super::{Counts, Sniffer, Way, associate, by_each_way, connect};
use crate::rig::{events, sids};
use crate::sensor_rig::eventually;

const FORBIDDEN: &[u8] = b"GET /forbidden";
const HARMLESS: &[u8] = b"GET /permitted";

/// A million bytes that repeat nothing.
fn block() -> Vec<u8> {
    let mut block = vec![0; 1_000_000];
    fastrand::Rng::with_seed(1).fill(&mut block);
    block
}

/// Downloads numbered blocks for as long as `goes_on` holds for the next number, and returns how many came intact.
fn download(hosts: &Hosts, goes_on: impl Fn(u32) -> bool + Send) -> u32 {
    let ([mut client, mut server], block) = (connect(hosts, SERVER), &block());
    client.write_all(b"GET /large HTTP/1.0\r\n\r\n").unwrap();
    thread::scope(|scope| {
        let serving = scope.spawn(move || {
            assert!(server.read(&mut [0; 100]).unwrap() > 0);
            server.write_all(b"HTTP/1.0 200 OK\r\n\r\n").unwrap();
            let numbers = (0..).take_while(|&number| goes_on(number));
            numbers
                .map(|number| server.write_all(&[&number.to_be_bytes()[..], block].concat()).unwrap())
                .count()
        });
        client.read_exact(&mut [0; 19]).unwrap();
        let (mut received, mut count) = (vec![0; 4 + block.len()], 0_u32);
        while client.peek(&mut [0]).unwrap() > 0 {
            client.read_exact(&mut received).unwrap();
            assert!(received[..4] == count.to_be_bytes() && received[4..] == *block, "block {count} differs");
            count += 1;
        }
        assert_eq!(serving.join().unwrap(), count as usize);
        count
    })
}

fn a_download_of_100_mb_arrives_intact(way: Way) {
    let Some(hosts) = way.hosts() else { return };
    let (sensor, dir) = way.start(&hosts, "");
    assert_eq!(download(&hosts, |number| number < 100), 100);
    let counts = Counts::at_end(sensor, &dir);
    assert!(counts.of("decoder.bytes") > 100_000_000);
    assert_eq!(["ips.dropped_by_rule", "ips.exception.overload_frames"].map(|name| counts.of(name)), [0; 2]);
}
by_each_way!(a_download_of_100_mb_arrives_intact);

/// Sends each byte in a segment of its own, the last first, and then once more in order, as a client would that has
/// had no acknowledgement. No stack does the first, so the segments go past the client's.
fn send_backwards(hosts: &Hosts, request: &[u8]) -> [TcpStream; 2] {
    let (mut sniffer, ends) = (Sniffer::at(&hosts.client), connect(hosts, SERVER));
    let [client, server] = [0, 1].map(|end| ends[end].local_addr().unwrap());
    let is_answer = |frame: &&Vec<u8>| frame.get(IP_AT + 33) == Some(&(SYN | ACK)) && frame[IP_AT + 9] == 6;
    assert!(eventually(|| sniffer.frames().iter().any(|frame| is_answer(&frame))));
    let answer = sniffer.frames().iter().find(is_answer).unwrap();
    let number = |at: usize| u32::from_be_bytes(answer[IP_AT + 20 + at..][..4].try_into().unwrap());
    let segment = |at: usize| {
        let numbers = [number(8).wrapping_add(at as u32), number(4).wrapping_add(1)];
        let packet = wire::tcp(client, server, numbers, PSH | ACK, &request[at..=at]);
        [&answer[6..12], &answer[..6], &answer[12..IP_AT], &packet].concat()
    };
    hosts
        .client
        .send_frames(WIRE, &Vec::from_iter((0..request.len()).rev().chain(0..request.len()).map(segment)));
    ends
}

fn send_whole(hosts: &Hosts, request: &[u8]) -> [TcpStream; 2] {
    let [mut client, server] = connect(hosts, SERVER);
    client.write_all(request).unwrap();
    [client, server]
}

/// Each byte but the last has arrived before the next is sent.
fn send_bytewise(hosts: &Hosts, request: &[u8]) -> [TcpStream; 2] {
    let [mut client, server] = connect(hosts, SERVER);
    for (before, byte) in request.iter().enumerate() {
        while before > 0 && server.peek(&mut [0; 100]).unwrap() < before {
            thread::yield_now();
        }
        client.write_all(&[*byte]).unwrap();
    }
    [client, server]
}

fn a_forbidden_request_never_reaches_the_server(way: Way) {
    let Some(hosts) = way.hosts() else { return };
    let (sensor, dir) = way.start(&hosts, "");
    let blocked = [send_whole, send_bytewise, send_backwards].map(|send| {
        let (blocked, [_client, mut server]) = (send(&hosts, FORBIDDEN), send(&hosts, HARMLESS));
        let mut request = [0; HARMLESS.len()];
        server.read_exact(&mut request).unwrap();
        assert_eq!(request, HARMLESS);
        blocked
    });
    assert!(eventually(|| sids(&dir.read("live.json")).len() >= 3));
    // The stack of the first client sends its request again.
    let resent = |table: String| table.contains("retrans:");
    assert!(eventually(|| resent(hosts.client.execute("ss -ti"))));

    assert!(Counts::at_end(sensor, &dir).of("ips.dropped_by_rule") > 3);
    for [_, mut server] in blocked {
        let mut request = Vec::new();
        server.set_nonblocking(true).unwrap();
        assert_eq!(server.read_to_end(&mut request).unwrap_err().kind(), ErrorKind::WouldBlock);
        assert!(request.len() < FORBIDDEN.len() && FORBIDDEN.starts_with(&request));
    }
    let is_blocked = |event: &serde_json::Value| {
        event["alert"]["signature_id"] == 1 && event["alert"]["action"] == "blocked"
    };
    assert!(events(&dir.read("live.json")).iter().all(is_blocked));
}
by_each_way!(a_forbidden_request_never_reaches_the_server);

fn a_rejected_client_is_told_by_a_sensor_that_has_given_up_root(way: Way) {
    let Some(hosts) = way.hosts() else { return };
    let (sensor, dir) = way.start(&hosts, "--user nobody");
    for address in [SERVER, SERVER_V6] {
        let mut ends = connect(&hosts, address);
        ends[0].write_all(b"GET /unwelcome").unwrap();
        let errors = ends.map(|mut end| end.read(&mut [0; 100]).unwrap_err().kind());
        assert_eq!(errors, [ErrorKind::ConnectionReset; 2]);

        let [client, server] = associate(&hosts, address);
        client.send(b"/unwelcome").unwrap();
        let error = client.recv(&mut [0; 100]).unwrap_err().kind();
        assert_eq!(
            error,
            if address.is_ipv6() { ErrorKind::PermissionDenied } else { ErrorKind::HostUnreachable }
        );
        server.set_nonblocking(true).unwrap();
        assert_eq!(server.recv(&mut [0; 100]).unwrap_err().kind(), ErrorKind::WouldBlock);
    }
    // One answer for each end that is told: so the first copy of each packet got it.
    let counts = Counts::at_end(sensor, &dir);
    let names = ["rejects_sent", "rejects_unsent"];
    assert_eq!(names.map(|name| counts.of(&format!("ips.{name}"))), [6, 0]);
}
by_each_way!(a_rejected_client_is_told_by_a_sensor_that_has_given_up_root);

fn twenty_reloads_under_traffic_lose_nothing(way: Way) {
    let Some(hosts) = way.hosts() else { return };
    let ((mut sensor, dir), is_reloading) = (way.start(&hosts, ""), AtomicBool::new(true));
    let [client, server] = associate(&hosts, SERVER);
    // Nothing sends these again, so each one that is lost or overtaken shows.
    let exchange = |round: u32| {
        let datagrams = (0..16_u32).map(|nth| (round << 4 | nth).to_be_bytes());
        for (from, to) in [(&client, &server), (&server, &client)] {
            datagrams.clone().for_each(|datagram| assert_eq!(from.send(&datagram).unwrap(), 4));
            for expected in datagrams.clone() {
                let mut datagram = [0; 4];
                to.recv(&mut datagram).unwrap();
                assert_eq!(datagram, expected);
            }
        }
    };
    exchange(0);
    thread::scope(|scope| {
        scope.spawn(|| (1..).take_while(|_| is_reloading.load(Relaxed)).for_each(exchange));
        scope.spawn(|| download(&hosts, |number| number == 0 || number < 10 && is_reloading.load(Relaxed)));
        let reloading = scope.spawn(|| {
            for sid in 100..120 {
                let rule = format!("drop ip any any -> any any (content:\"new rule {sid}\"; sid:{sid};)");
                dir.write("test.rules", format!("{}{rule}", super::RULES));
                sensor.signal("USR2");
                sensor.read_until("reloaded");
            }
        });
        let outcome = reloading.join();
        is_reloading.store(false, Relaxed);
        outcome.unwrap();
    });
    client.send(b"new rule 119").unwrap();
    assert!(eventually(|| sids(&dir.read("live.json")) == [119]));
    let counts = Counts::at_end(sensor, &dir);
    let names = ["detect.reloads", "ips.dropped_by_rule", "ips.dropped_by_policy", "ips.lost"];
    assert_eq!(names.map(|name| counts.of(name)), [20, 1, 0, 0]);
}
by_each_way!(twenty_reloads_under_traffic_lose_nothing);
