//! The patterns layer, as a program that embeds it would use it.

#[allow(dead_code)]
#[path = "support/cases.rs"]
mod cases;

use cases::Case;
use nidsd_automaton::{BackendError, Batch, Layout, Match, PatternSet, Scanner, Stream};
use nidsd_cpu::{CpuBackend, CpuMatcher};

fn scanner(case: &Case, layout: Layout) -> Scanner<CpuBackend> {
    Scanner::new(CpuMatcher::new(PatternSet::compile(&case.groups, layout).unwrap()).backend())
}

#[test]
fn a_batch_a_buffer_and_a_stream_cut_anywhere_agree_with_a_naive_search() {
    for seed in 0..60 {
        let (case, mut random) = (Case::random(seed), fastrand::Rng::with_seed(seed));
        let mut scanner = scanner(&case, Layout::Auto);
        case.check_matches(scanner.scan_batch(&case.batch).unwrap().to_vec(), "batch");

        let (mut in_buffers, mut in_streams) = (Vec::new(), Vec::new());
        for (search, request) in (0..).zip(case.batch.searches()) {
            let mut text = &case.batch.bytes()[request.range.clone()];
            let found = scanner.scan(request.group, text).unwrap();
            in_buffers.extend(found.iter().map(|&found| Match { search, ..found }));

            let (mut stream, longest) = (scanner.stream(request.group).unwrap(), [9, 900][random.usize(..2)]);
            while !text.is_empty() {
                let piece = text.split_off(..random.usize(..longest).min(text.len())).unwrap();
                let found = scanner.scan_stream(&mut stream, piece).unwrap();
                in_streams.extend(found.map(|found| Match {
                    search,
                    pattern: found.pattern,
                    end: found.end as u32,
                }));
            }
        }
        case.check_matches(in_buffers, &format!("buffers, seed {seed}"));
        case.check_matches(in_streams, &format!("streams, seed {seed}"));
    }
}

#[test]
fn a_warm_scanner_allocates_nothing() {
    let mut match_count = 0;
    for (seed, layout) in (0..60).zip([Layout::Auto, Layout::Full, Layout::Compact].into_iter().cycle()) {
        let case = Case::random(seed);
        let mut scanner = scanner(&case, layout);
        let mut scan = |stream: &mut Stream| {
            match_count += scanner.scan_batch(&case.batch).unwrap().len();
            match_count += scanner.scan(0, case.batch.bytes()).unwrap().len();
            for piece in case.batch.bytes().chunks(100) {
                match_count += scanner.scan_stream(stream, piece).unwrap().count();
            }
        };
        let [mut first, mut second] = [(); 2].map(|()| self::scanner(&case, layout).stream(0).unwrap());
        let cold = allocation_counter::measure(|| scan(&mut first));
        let warm = allocation_counter::measure(|| scan(&mut second));
        assert!(cold.count_total > 0);
        assert_eq!(warm.count_total, 0, "seed {seed}");
    }
    assert!(match_count > 100_000);
}

#[test]
fn misuse_is_a_typed_error_and_leaves_the_scanner_usable() {
    let case = Case::single(vec![b"ab".to_vec()], b"ab");
    let mut scanner = scanner(&case, Layout::Auto);
    assert!(matches!(scanner.scan(1, b"ab"), Err(BackendError::UnknownGroup { .. })));
    assert!(matches!(scanner.stream(1), Err(BackendError::UnknownGroup { .. })));

    let mut batch = Batch::default();
    batch.add_search(0, 0..1);
    assert!(matches!(scanner.scan_batch(&batch), Err(BackendError::BadRange { search: 0 })));
    assert_eq!(scanner.scan(0, b"xAB").unwrap(), [Match { search: 0, pattern: 0, end: 3 }]);
}

#[test]
fn threads_share_a_matcher_and_hand_a_stream_on() {
    let matcher = &CpuMatcher::new(PatternSet::compile(&[vec!["abcd"]], Layout::Auto).unwrap());
    let mut stream = Scanner::new(matcher.backend()).stream(0).unwrap();
    let counts = [b"xab", b"cdx"].map(|piece| {
        let scan = || Scanner::new(matcher.backend()).scan_stream(&mut stream, piece).unwrap().count();
        std::thread::scope(|scope| scope.spawn(scan).join().unwrap())
    });
    assert_eq!(counts, [0, 1]);
}
