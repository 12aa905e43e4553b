//! Verdicts: actions, tests that span flows, and policies.

use nids::Direction::{ToClient, ToServer};
use nids::{
    ActionKind, Counter, Counters, Dialect, DropReason, Engine, Event, Inline, Logs, Mark, Policy, Reject,
    RulesBuilder, Settings, Verdict,
};
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::wire::{self, ACK, PSH, RST, SYN, URG};

use crate::rig::{client, connection, load, server, text};

const EVIL: &str = r#"drop tcp any any -> any any (content:"evil"; sid:1;)"#;

pub struct Run {
    pub verdicts: Vec<Verdict>,
    pub events: Vec<Event>,
    pub counters: Counters,
}

impl Run {
    /// A dot for each frame that is forwarded, and an `x` for each other.
    fn picture(&self) -> String {
        self.verdicts.iter().map(|verdict| if verdict.forwards() { '.' } else { 'x' }).collect()
    }

    fn reasons(&self) -> Vec<DropReason> {
        self.verdicts.iter().filter_map(|verdict| verdict.drop).collect()
    }

    /// Each alert's sid, and whether it says that it blocked.
    fn alerts(&self) -> Vec<(u32, bool)> {
        let alerts = self.events.iter().cloned().filter_map(Event::into_alert);
        alerts.map(|alert| (alert.signature.sid, alert.is_blocked)).collect()
    }
}

pub fn inline_settings() -> Settings {
    let mut settings = Settings::default();
    settings.inline = Some(Inline::default());
    settings.reporting.logs = Logs::default().with("drop").unwrap();
    settings
}

/// Takes `batch` frames at a time, and checks that every frame is accounted for.
pub fn run_in_batches(engine: &Engine, capture: &Capture, batch: usize) -> Run {
    let (mut scanner, mut verdicts) = (engine.scanner().unwrap(), Vec::new());
    for frames in Vec::from_iter(capture.frames()).chunks(batch) {
        verdicts.extend(scanner.verdicts(frames.iter().copied()));
    }
    let run = Run { verdicts, counters: scanner.finish(), events: scanner.events().collect() };
    let (reasons, all) = (run.reasons(), capture.frames.len());
    let by_rule = reasons.iter().filter(|reason| reason.is_by_rule()).count();
    let counted = [Counter::Frames, Counter::Accepted, Counter::DroppedByRule, Counter::DroppedByPolicy];
    assert_eq!(
        counted.map(|it| run.counters[it] as usize),
        [all, all - reasons.len(), by_rule, reasons.len() - by_rule]
    );
    assert_eq!(run.events.iter().filter(|event| event.kind() == "drop").count(), reasons.len());
    run
}

/// The verdicts are the same live and on a file, and however many frames are taken at once.
#[track_caller]
fn run_with(change: impl Fn(&mut Settings), rules: impl Fn() -> RulesBuilder, capture: &Capture) -> Run {
    let mut settings = inline_settings();
    change(&mut settings);
    let builder = Engine::builder().settings(settings);
    let [on_file, live] = [builder.clone(), builder.live()].map(|it| it.build(load(rules())).unwrap());
    let run = run_in_batches(&on_file, capture, 1);
    for other in [run_in_batches(&on_file, capture, 1000), run_in_batches(&live, capture, 1000)] {
        assert_eq!((other.picture(), other.alerts()), (run.picture(), run.alerts()));
    }
    run
}

#[track_caller]
fn run(rules: &str, capture: &Capture) -> Run {
    run_with(|_| {}, || text(rules), capture)
}

fn policies(settings: &mut Settings) -> &mut Inline {
    settings.inline.as_mut().unwrap()
}

/// A handshake, and then the client's segments, each with its offset.
fn segments(pieces: &[(i32, &str)]) -> Capture {
    let ends = connection();
    let data = pieces.iter().map(|(at, bytes)| ends.segment(ToServer, *at, PSH | ACK, bytes.as_bytes()));
    Capture::of(ends.handshake().into_iter().chain(data))
}

/// One from each of these last bytes of an address, each on a flow of its own.
fn datagrams(senders: &[(u8, &str)]) -> Capture {
    Capture::of(senders.iter().zip(1024..).map(|((host, payload), port)| {
        wire::udp(([10, 0, 0, *host], port).into(), server(9), payload.as_bytes())
    }))
}

#[test]
fn each_action_of_each_dialect_does_its_own() {
    use Dialect::{Snort2, Snort3, Suricata};
    let mut ends = connection();
    let data = [ends.push(ToServer, PSH | ACK, b"evil"), ends.push(ToClient, PSH | ACK, b"fine")];
    let capture = Capture::of(connection().handshake().into_iter().chain(data));
    for (dialect, action, picture, reject, alerts) in [
        (Suricata, "alert", ".....", None, &[(1, false)][..]),
        (Suricata, "pass", ".....", None, &[]),
        (Suricata, "drop", "...xx", None, &[(1, true)]),
        (Suricata, "reject", "...xx", Some(Reject::Sender), &[(1, true)]),
        (Suricata, "rejectdst", "...xx", Some(Reject::Receiver), &[(1, true)]),
        (Suricata, "rejectboth", "...xx", Some(Reject::Both), &[(1, true)]),
        (Snort2, "sdrop", "...xx", None, &[]),
        (Snort2, "reject", "...xx", Some(Reject::Both), &[(1, true)]),
        (Snort3, "drop", "...x.", None, &[(1, true)]),
        (Snort3, "block", "...xx", None, &[(1, true)]),
        (Snort3, "react", "...xx", Some(Reject::Both), &[(1, true)]),
        (Snort3, "rewrite", ".....", None, &[(1, false)]),
    ] {
        let run = run_with(|_| {}, || text(&EVIL.replace("drop", action)).dialect(dialect), &capture);
        let rejects = [3, 4].map(|at| run.verdicts[at].reject);
        assert_eq!(
            (&*run.picture(), rejects, &*run.alerts()),
            (picture, [reject, None], alerts),
            "{dialect} {action}"
        );
    }
}

#[test]
fn dropped_bytes_stay_dropped_however_they_are_sent_again() {
    let capture = segments(&[(0, "an "), (3, "evil"), (3, "ev"), (5, "il"), (0, "an ")]);
    assert_eq!(run(&EVIL.replace("tcp", "tcp-pkt"), &capture).picture(), "....xxx.");
}

#[test]
fn rules_act_in_the_order_of_their_actions() {
    let rules = ["alert", "pass", "drop"]
        .iter()
        .zip(1..)
        .map(|(action, sid)| format!("{action} udp any any -> any any (dsize:1; sid:{sid};)\n"));
    let rules = String::from_iter(rules);
    use ActionKind::{Alert, Drop, Pass, Reject};
    for (order, picture, alerts) in [
        ([Pass, Drop, Reject, Alert], ".", &[][..]),
        ([Alert, Pass, Drop, Reject], ".", &[(1, false)]),
        ([Drop, Pass, Reject, Alert], "x", &[(3, true)]),
    ] {
        let run = run_with(|it| policies(it).action_order = order, || text(&rules), &datagrams(&[(1, "x")]));
        assert_eq!((&*run.picture(), &*run.alerts()), (picture, alerts), "{order:?}");
    }
}

#[test]
fn limits_and_filters_decide_before_the_frame_leaves() {
    let capture = datagrams(&[(1, "x"), (1, "x"), (2, "x"), (1, "x"), (1, "x")]);
    let limit = |kind: &str| format!("threshold:type {kind}, track by_src, count 2, seconds 9;");
    let filter = |action: &str| {
        format!(
            "rate_filter gen_id 1, sig_id 1, track by_src, count 2, seconds 9, new_action {action}, timeout 9"
        )
    };
    for (action, options, line, picture, alerts) in [
        ("drop", limit("limit"), String::new(), "xxxxx", 3),
        ("drop", limit("threshold"), String::new(), ".x..x", 2),
        ("drop", limit("both"), String::new(), ".x.xx", 1),
        ("drop", "detection_filter:track by_src, count 2, seconds 9;".into(), String::new(), "...xx", 2),
        ("drop", String::new(), "suppress gen_id 1, sig_id 1".into(), "xxxxx", 0),
        ("drop", String::new(), filter("alert"), "xxx..", 5),
        ("alert", String::new(), filter("drop"), "...xx", 5),
        ("alert", String::new(), filter("drop") + ", apply_to [10.0.0.2]", ".....", 5),
        ("alert", String::new(), filter("pass"), ".....", 3),
    ] {
        let rules = format!("{action} udp any any -> any any (content:\"x\"; {options} sid:1;)\n{line}");
        let run = run_with(|_| {}, || text(&rules).dialect(Dialect::Suricata), &capture);
        assert_eq!((&*run.picture(), run.alerts().len()), (picture, alerts), "{rules}");
    }
}

#[test]
fn a_rate_filter_ends_at_its_timeout() {
    let rules = "alert udp any any -> any any (dsize:1; sid:1;)
        rate_filter gen_id 1, sig_id 1, track by_rule, count 1, seconds 2, new_action drop, timeout 10";
    let (mut capture, packet) = (Capture::default(), wire::udp(client(), server(9), b"x"));
    for pause in [3, 0, 8, 3, 0] {
        capture.add([packet.clone()]).pause(pause);
    }
    assert_eq!(run(rules, &capture).picture(), "..xx.");
}

#[test]
fn a_host_bit_from_one_flow_drops_the_next_and_a_mark_is_passed_on() {
    let rules = r#"alert udp any any -> any any (content:"a"; xbits:set,bad,track ip_src; nfq_set_mark:0x12/0xff; noalert; sid:1;)
        drop udp any any -> any any (content:"b"; xbits:isset,bad,track ip_src; sid:2;)"#;
    let run = run(rules, &datagrams(&[(1, "b"), (1, "a"), (2, "b"), (1, "b")]));
    assert_eq!((&*run.picture(), run.alerts()), ("...x", vec![(2, true)]));
    assert_eq!(run.verdicts[1].mark, Some(Mark { value: 0x12, mask: 0xff }));
}

#[test]
fn a_retransmission_passes_only_with_the_bytes_that_were_inspected() {
    let run = run(EVIL, &segments(&[(0, "evXl"), (2, "i"), (0, "evXl"), (6, "ab"), (5, "?Ab"), (4, "??ab")]));
    assert_eq!((&*run.picture(), run.reasons()), ("....x..x.", vec![DropReason::Stream; 2]));
}

#[test]
fn keep_alives_and_repeats_of_old_acknowledged_bytes_pass() {
    let (mut ends, mut capture) = (connection(), segments(&[]));
    capture.add([ends.segment(ToServer, -1, ACK, b"\0")]).add(ends.send(ToServer, &[b'a'; 9000]));
    capture.add([ends.segment(ToClient, 0, ACK, b""), ends.segment(ToServer, -1, ACK, b"\0")]);
    capture.add([ends.segment(ToServer, -9000, ACK, &[b'a'; 1460])]);
    assert_eq!(run(EVIL, &capture).reasons(), []);
}

#[test]
fn forged_control_segments_split_no_match() {
    let ends = connection();
    let rest = ends.segment(ToServer, 2, PSH | ACK, b"il");
    let (reset, syn) = (ends.segment(ToServer, 2, RST, b""), ends.segment(ToServer, 1, SYN, b""));
    for forged in [vec![reset.clone()], vec![reset, syn]] {
        let run = run(EVIL, segments(&[(0, "ev")]).add(forged).add([rest.clone(), rest.clone()]));
        assert!(run.picture().ends_with(".xx"), "{}", run.picture());
    }
    // The gap that a false acknowledgement makes is never filled.
    let mut capture = segments(&[(0, "ev"), (4, "!")]);
    capture.add([connection().starting_at([u32::MAX - 14, 5001]).segment(ToClient, 0, ACK, b""), rest]);
    assert_eq!(run(EVIL, &capture).picture(), "......x");
    let urgent = [ends.segment(ToServer, 2, ACK | URG, b"i"), ends.segment(ToServer, 3, PSH | ACK, b"l")];
    assert_eq!(run(EVIL, segments(&[(0, "ev")]).add(urgent)).picture(), ".....x");
}

#[test]
fn a_blocked_connection_outlasts_its_timeout_but_its_ports_can_be_used_again() {
    let mut capture = segments(&[(0, "evi"), (3, "l")]);
    capture.pause(700).add(std::iter::repeat_n(connection().segment(ToServer, 3, PSH | ACK, b"l"), 2));
    let run = run_with(|_| {}, || text(EVIL), &capture);
    assert_eq!(run.picture(), "....xxx");
    let mut capture = segments(&[(0, "evil")]);
    capture.add(connection().starting_at([77, 88]).talk(&["fine"]));
    let engine = Engine::builder().settings(inline_settings()).build(load(text(EVIL))).unwrap();
    assert_eq!(run_in_batches(&engine, &capture, 100).picture(), "...x.......");
}

#[test]
fn no_fragment_completes_a_datagram_that_was_dropped_or_not_inspected() {
    let rules = EVIL.replace("tcp", "udp");
    let [evil, fine] =
        [b"......evil", b"......fine"].map(|it| wire::fragments(&wire::udp(client(), server(9), it), 8));
    assert_eq!(run(&rules, Capture::of(fine.clone()).add(fine.clone())).picture(), "......");
    assert_eq!(run(&rules, Capture::of(evil.clone()).add([evil[2].clone()])).picture(), "..xx");
    let overlapping = [&fine[1], &evil[1], &fine[0], &fine[2]].map(Vec::clone);
    assert_eq!(run(&rules, &Capture::of(overlapping)).picture(), ".xxx");
    let mut slow = Capture::of(fine[..2].to_vec());
    assert_eq!(run(&rules, slow.pause(40).add([fine[2].clone()])).picture(), "..x");
}

#[test]
fn a_packet_that_is_left_out_for_its_checksum_is_dropped() {
    let mut capture = segments(&[(0, "fine")]);
    *capture.frames[3].1.last_mut().unwrap() ^= 1;
    assert_eq!(run(EVIL, &capture).reasons(), [DropReason::Checksum]);
}

#[test]
fn each_policy_is_counted_and_has_its_default() {
    type Choose = fn(&mut Inline) -> &mut Policy;
    let long_head = format!("GET / HTTP/1.1\r\nCookie: {}\r\n\r\n", "a".repeat(1200));
    let mut two_flows = segments(&[]);
    two_flows.add(Connection::new(end("10.0.0.7:999"), server(80)).handshake().into_iter().take(1));
    type Change = fn(&mut Settings);
    let cases: [(Choose, Change, _, _, _, _); 6] = [
        (
            |it| &mut it.memory,
            |it| it.max_holes = 1,
            segments(&[(2, "a"), (4, "b")]),
            DropReason::Memory,
            Counter::MemoryExceptions,
            true,
        ),
        (
            |it| &mut it.work,
            |it| it.protocol_limits.header = 1024,
            segments(&[(0, &long_head)]),
            DropReason::Work,
            Counter::WorkExceptions,
            true,
        ),
        (
            |it| &mut it.depth,
            |it| it.stream_depth = 2,
            segments(&[(0, "ab"), (2, "c")]),
            DropReason::Depth,
            Counter::DepthExceptions,
            false,
        ),
        (
            |it| &mut it.flow_table,
            |it| it.max_flows = 1,
            two_flows,
            DropReason::FlowTable,
            Counter::FlowTableExceptions,
            false,
        ),
        (
            |it| &mut it.midstream,
            |_| {},
            Capture::of(connection().send(ToServer, b"ab")),
            DropReason::Midstream,
            Counter::MidstreamExceptions,
            false,
        ),
        (
            |it| &mut it.urgent,
            |_| {},
            segments(&[]).add([connection().push(ToServer, ACK | URG, b"ab")]).clone(),
            DropReason::Urgent,
            Counter::UrgentExceptions,
            false,
        ),
    ];
    let rules = r#"drop http any any -> any any (http.cookie; content:"evil"; sid:1;)"#;
    for (choose, limit, capture, reason, counter, is_closed) in cases {
        assert_eq!(choose(&mut Inline::default()).drops(), is_closed, "{reason:?}");
        for policy in [Policy::Open, Policy::Closed] {
            let change = |settings: &mut Settings| {
                limit(settings);
                *choose(policies(settings)) = policy;
            };
            let run = run_with(change, || text(rules), &capture);
            let expected = Vec::from_iter(policy.drops().then_some(reason));
            assert_eq!((run.reasons(), run.counters[counter]), (expected, 1), "{reason:?} {policy:?}");
        }
    }
}

#[test]
fn a_regex_that_reaches_its_limit_closes_the_flow_only_if_its_rule_drops() {
    let rules = r#"drop tcp any any -> any any (content:"go"; pcre:"/^(a|aa)+\1(?=b)b$/R"; sid:1;)"#;
    let capture = segments(&[(0, &format!("go{}cb", "a".repeat(60))), (64, "more")]);
    let change = |settings: &mut Settings| settings.regex_match_limit = 100;
    assert_eq!(
        run_with(change, || text(rules), &capture).reasons(),
        [DropReason::Work, DropReason::ClosedFlow]
    );
    assert_eq!(run_with(change, || text(&rules.replace("drop", "alert")), &capture).reasons(), []);
}

#[test]
fn a_flow_that_is_shed_for_its_memory_stays_closed() {
    let (mut ends, mut capture) = (connection(), segments(&[]));
    capture.add(ends.send(ToServer, &vec![b'a'; 3 << 20]));
    let mut settings = inline_settings();
    settings.memory = 4 << 20;
    let run =
        run_in_batches(&Engine::builder().settings(settings).build(load(text(EVIL))).unwrap(), &capture, 64);
    assert!(
        run.picture().trim_start_matches('.').bytes().all(|it| it == b'x') && run.picture().ends_with('x')
    );
    assert_eq!([Counter::MemoryExceptions, Counter::DroppedByRule].map(|it| run.counters[it]), [1, 0]);
}

#[test]
fn an_icmp_error_is_dropped_with_its_flow_and_each_hosts_pings_are_a_flow() {
    let (a, b, datagram) = (client().ip(), server(9).ip(), wire::udp(client(), server(9), b"x"));
    let error = wire::icmp(b, a, [3, 3], &[&[0; 4], &datagram[..]].concat());
    let ping = |from, to, kind| wire::icmp(from, to, [kind, 0], &[0; 4]);
    let capture = Capture::of([datagram, error, ping(a, b, 8), ping(b, a, 0), ping(b, a, 8)]);
    assert_eq!(run("drop ip 10.0.0.1 any -> any any (sid:1;)", &capture).picture(), "xxxx.");
}

#[test]
fn an_allow_list_lets_the_handshake_through() {
    let rules = r#"pass http any any -> any any (http.host; content:"good.example"; sid:1;)
        drop tcp any any -> any any (flow:established,to_server; sid:2;)"#;
    for (host, picture) in [("good", "....."), ("other", "...xx")] {
        let capture = segments(&[(0, &format!("GET / HTTP/1.1\r\nHost: {host}.example\r\n\r\n")), (99, "")]);
        assert_eq!(run(rules, &capture).picture(), picture);
    }
}
