//! Each stage around the matcher, and the whole, on copies of the demo under the starter rules.

use std::hint::black_box;
use std::io::Cursor;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use nids::output::{Format, Formatter, Source};
use nids::{Engine, RulesBuilder, Settings};
use nidsd_capture::file::{CaptureFile, Chunk};
use nidsd_engine::Intake;
use nidsd_testkit::demo;
use nidsd_testkit::traffic::Capture;

const STARTER_RULES: &str = include_str!("../rules/starter.rules");

fn engine(rules: &str) -> Engine {
    let rules = RulesBuilder::new().text("bench.rules", rules).load().expect("no file is read");
    Engine::builder().build(rules).expect("the rules compile")
}

fn stages(criterion: &mut Criterion) {
    let capture = Capture::of((0..200).flat_map(demo::packets));
    let mut group = criterion.benchmark_group("pipeline");
    group.throughput(Throughput::Elements(capture.frames.len() as u64));

    let (pcap, mut chunk): (&'static [u8], _) = (capture.to_pcap().leak(), Chunk::default());
    group.bench_function("read", |bencher| {
        bencher.iter(|| {
            let mut file = CaptureFile::from_reader(Cursor::new(pcap)).expect("it is a capture");
            while file.read(&mut chunk).expect("it is sound") {}
        });
    });

    let mut intake = Intake::new(&Settings::default());
    group.bench_function("decode", |bencher| {
        bencher
            .iter(|| capture.frames().for_each(|frame| intake.admit(frame, |packet| _ = black_box(packet))));
    });

    // Each rule set brings one more stage into play.
    for (name, rules) in [
        ("track", "alert icmp any any -> any any (sid:1;)"),
        ("search-streams", r#"alert tcp any any -> any any (content:"not in the demo"; sid:1;)"#),
        (
            "build-buffers",
            r#"alert http any any -> any any (http.header; content:"not in the demo"; file.data; content:"x"; sid:1;)"#,
        ),
        ("whole", STARTER_RULES),
    ] {
        let mut scanner = engine(rules).scanner().expect("the CPU can't fail");
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                capture.frames().for_each(|frame| scanner.push(frame));
                (scanner.finish(), scanner.alerts().count())
            });
        });
    }
}

fn ends(criterion: &mut Criterion) {
    criterion.bench_function("rules/load-and-compile", |bencher| bencher.iter(|| engine(STARTER_RULES)));

    let mut scanner = engine(STARTER_RULES).scanner().expect("the CPU can't fail");
    demo::capture().frames().for_each(|frame| scanner.push(frame));
    scanner.finish();
    let (alerts, mut lines) = (Vec::from_iter(scanner.events()), Vec::new());
    let mut group = criterion.benchmark_group("output");
    group.throughput(Throughput::Elements(alerts.len() as u64));
    for format in [Format::Eve, Format::Fast] {
        let mut formatter = Formatter::new(format, Default::default());
        group.bench_function(format!("{format:?}"), |bencher| {
            bencher.iter(|| {
                lines.clear();
                alerts.iter().for_each(|alert| formatter.write(alert, Source::default(), &mut lines));
            });
        });
    }
}

criterion_group!(benches, stages, ends);
criterion_main!(benches);
