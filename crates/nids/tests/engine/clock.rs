//! Wrong times, and clocks that step.

use nids::{Counter, Timestamp};
use nidsd_testkit::messages::{http_get, http_response};
use nidsd_testkit::traffic::Capture;
use nidsd_testkit::wire;

use crate::rig::*;

const DAY: i64 = 24 * 3600;
const DIALOGUE: &str = r#"
    alert http any any -> any any (http.uri; content:"/a-long-marker"; flowbits:set,asked; sid:1;)
    alert http any any -> any any (flowbits:isset,asked; http.stat_code; content:"200"; sid:2;)"#;
const NEW_FLOW: &str = "alert udp any any -> any any (flow.pkts:toserver,1; sid:1;)";

fn shifted(time: Timestamp, seconds: i64) -> Timestamp {
    Timestamp::from_nanos(time.nanos().saturating_add_signed(seconds * 1_000_000_000))
}

fn dialogue() -> Capture {
    let mut connection = connection();
    connection.segment_size = 4;
    Capture::of(connection.talk(&[http_get("h", "/a-long-marker", ""), http_response("", b"")]))
}

/// One flow's datagrams, at these seconds.
fn pings(seconds: impl IntoIterator<Item = i64>) -> Capture {
    let mut capture = Capture::default();
    for second in seconds {
        let (time, _) = capture.add([wire::udp(client(), server(9), b"ping")]).frames.last_mut().unwrap();
        *time = shifted(*time, second);
    }
    capture
}

#[test]
fn a_few_wrong_times_anywhere_end_no_flow_and_are_counted() {
    let (engine, sound) = (engine(DIALOGUE), dialogue());
    for (error, burst) in [(400 * DAY, 1), (-400 * DAY, 1), (400 * DAY, 3), (700, 2)] {
        // Near either end there are too few frames to outvote several.
        let margin = if burst == 1 { 0 } else { 5 };
        for at in margin..sound.frames.len() - burst + 1 - margin {
            let mut capture = sound.clone();
            capture.frames[at..at + burst].iter_mut().for_each(|(time, _)| *time = shifted(*time, error));
            let outcome = scan_frames(&engine, capture.frames());
            assert_eq!(outcome.sids(), [1, 2], "{error} at {at}");
            assert_eq!(
                [Counter::Flows, Counter::StrayTimes].map(|it| outcome.counters[it]),
                [1, burst as u64]
            );
        }
    }
}

#[test]
fn flows_time_out_after_a_wrong_time_and_after_a_step_either_way() {
    for (seconds, flows, counter) in [
        (vec![0, 1, 400 * DAY, 2, 100, 200, 300], 4, Counter::StrayTimes),
        (vec![0, 1, -DAY, 100 - DAY, 200 - DAY, 300 - DAY], 4, Counter::StepsBack),
        (vec![0, 1, 400 * DAY, 400 * DAY + 1, 400 * DAY + 100], 3, Counter::StepsForward),
    ] {
        let outcome = scan(NEW_FLOW, &pings(seconds.clone()));
        assert_eq!((outcome.alerts.len(), outcome.counters[counter]), (flows, 1), "{seconds:?}");
    }
}

#[test]
fn every_frame_of_a_sparse_capture_is_believed_and_keeps_its_number_and_time() {
    let capture = pings((0..20).map(|number| 100 * number));
    let alerts = scan(NEW_FLOW, &capture).alerts;
    let found = Vec::from_iter(alerts.iter().map(|alert| (alert.packet_number, alert.time)));
    assert_eq!(found, Vec::from_iter((1..).zip(capture.frames().map(|frame| frame.time))));
}

#[test]
fn two_sources_whose_clocks_differ_take_turns_without_ending_flows() {
    let seconds = (0..100).map(|number| if number / 10 % 2 == 0 { 3600 } else { 0 });
    assert_eq!(scan(NEW_FLOW, &pings(seconds)).counters[Counter::Flows], 1);
}

#[test]
fn a_threshold_runs_by_the_clock_and_not_by_a_wrong_time() {
    let limited =
        "alert udp any any -> any any (threshold:type limit,track by_src,count 1,seconds 60; sid:1;)";
    let capture = pings([0, 1, 400 * DAY, 2, 3, 70, 71, -DAY, 70 - DAY, 71 - DAY]);
    let start = capture.frames[0].0;
    let alerts = scan(limited, &capture).alerts;
    assert_eq!(Vec::from_iter(alerts.iter().map(|alert| alert.packet_number)), [1, 6, 9]);
    assert_eq!(alerts[1].time.since(start).as_secs(), 70);
}
