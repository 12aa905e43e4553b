use super::meter::Meter;
use super::pcre2::Bound;
use super::*;

fn source(pattern: &str) -> RegexSource {
    RegexSource { pattern: pattern.as_bytes().into(), ..RegexSource::default() }
}

fn random_source(random: &mut fastrand::Rng) -> Arc<RegexSource> {
    random_source_with(random, &[])
}

fn random_source_with(random: &mut fastrand::Rng, more: &[&str]) -> Arc<RegexSource> {
    const PIECES: [&str; 44] = [
        "a",
        "b",
        "B",
        "ab",
        "\\n",
        " ",
        ".",
        "^",
        "$",
        "|",
        "(",
        "(?:",
        "(?i)",
        "(?-i:",
        ")",
        ")",
        "*",
        "+",
        "?",
        "*?",
        "+?",
        "{2}",
        "{1,2}",
        "{,2}",
        "{",
        "[ab]",
        "[^a]",
        "[]a]",
        "[a-]",
        "[a&&b]",
        "[\\w-]",
        "[^\\S\\n]",
        "\\b",
        "\\B",
        "\\h",
        "\\v",
        "\\<",
        "\\Z",
        "\\z",
        "\\A",
        "\\x41",
        "\\W",
        "\\xa0",
        "(?s)",
    ];
    let pieces = [&PIECES, more].concat();
    let pattern: String = (0..random.usize(1..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
    let mut flag = || random.u8(..4) == 0;
    Arc::new(RegexSource {
        caseless: flag(),
        dot_all: flag(),
        multi_line: flag(),
        anchored: flag(),
        dollar_end_only: flag(),
        ungreedy: flag(),
        ..source(&pattern)
    })
}

fn random_subject(random: &mut fastrand::Rng) -> Vec<u8> {
    (0..random.usize(..7)).map(|_| b"aabAB\n\n \x0b<&]-\xa0"[random.usize(..14)]).collect()
}

#[test]
fn the_dfa_agrees_with_pcre2_on_random_patterns() {
    let mut random = fastrand::Rng::with_seed(7);
    let (mut workspace, mut on_dfa) = (Workspace::new(1_000_000), 0);
    for _ in 0..20_000 {
        let source = random_source(&mut random);
        let Ok(reference) = Pcre2::compile(&source) else { continue };
        let mut regexes = Regexes::new(1_000_000);
        if regexes.get(&source).0.forward.is_none() {
            continue;
        }
        on_dfa += 1;
        for _ in 0..20 {
            let subject = random_subject(&mut random);
            let from = random.usize(..=subject.len());
            let mut expected = |from| {
                reference
                    .find(&subject, from, 0, Bound::Meter(&mut Meter::new(usize::MAX, None)), &mut workspace)
                    .unwrap()
            };
            let context =
                format!("{} {source:?} on {}", source.pattern.escape_ascii(), subject.escape_ascii());
            assert_eq!(
                regexes.any_end(&source, &subject).unwrap().is_some(),
                expected(0).is_some(),
                "{context}"
            );
            assert_eq!(
                regexes.find(&source, &subject, from).unwrap(),
                expected(from),
                "{context} from {from}"
            );
        }
    }
    assert!(on_dfa > 3000, "only {on_dfa} patterns were compared");
}

#[test]
fn look_around_and_back_references_run_on_pcre2() {
    let mut regexes = Regexes::new(1000);
    let (repeated, ahead) = (Arc::new(source(r"(\w+)-\1")), Arc::new(source("a(?!b)")));
    assert_eq!(regexes.find(&repeated, b"x ab-ab", 0), Ok(Some(2..7)));
    assert_eq!(regexes.find(&ahead, b"ab ac", 0), Ok(Some(3..4)));
}

#[test]
fn runaway_backtracking_stops_at_the_limit() {
    let source = Arc::new(source(r"^(a+)+\1$"));
    let subject = [&[b'a'; 60][..], b"!"].concat();
    assert_eq!(Regexes::new(1000).any_end(&source, &subject), Err(LimitReached));
}

#[test]
fn asking_the_regular_part_first_changes_no_match() {
    let more = [
        "(a|b)",
        "(.+)",
        "(?<n>\\w*)",
        "\\1",
        "\\1",
        "(?P=n)",
        "(?=a)",
        "(?!b.)",
        "(?<=a)",
        "(?<!\\n)",
        "(?>a*)",
        "*+",
        "{5,7}",
        "<",
    ];
    let (mut random, mut workspace) = (fastrand::Rng::with_seed(9), Workspace::new(u32::MAX));
    let (mut compared, mut far_matches) = (0, 0);
    while compared < 4000 {
        let source = random_source_with(&mut random, &[more, more].concat());
        let (Ok(reference), Some(_)) = (Pcre2::metered(&source), translate::relax(&source)) else { continue };
        let mut backtracker = Backtracker::new(&source).unwrap();
        for _ in 0..4 {
            // A long start that seldom matches uses up the first steps.
            let filler = random_subject(&mut random).repeat(random.usize(..300));
            let subject = [filler, random_subject(&mut random), random_subject(&mut random)].concat();
            let (from, mut meter) = (random.usize(..=subject.len().min(3)), Meter::new(200_000, None));
            let Ok(expected) = reference.find(&subject, from, 0, Bound::Meter(&mut meter), &mut workspace)
            else {
                break;
            };
            far_matches += usize::from(expected.is_some() && meter.steps > 1024);
            workspace.unmetered_searches = random.u8(..2);
            let found = backtracker.find(&source, &subject, from, 0, &mut workspace);
            assert_eq!(
                found,
                Ok(expected),
                "{} {source:?} on {}",
                source.pattern.escape_ascii(),
                subject.escape_ascii()
            );
        }
        compared += 1;
    }
    assert!(far_matches > 30, "only {far_matches} matches needed the regular part");
}

#[test]
fn a_match_is_found_behind_text_on_which_backtracking_is_quadratic() {
    let source = Arc::new(source(r"(?s)(?<name>[^= ]*) *= *7;.+?use (?P=name);"));
    let filler = vec![b'A'; 100_000];
    let mut regexes = Regexes::new(100_000);
    assert_eq!(regexes.any_end(&source, &[&filler[..], b"=8; and use it;"].concat()), Ok(None));
    let found = regexes.find(&source, &[&filler[..], b"=8; key=7; use key;"].concat(), 0);
    assert_eq!(found, Ok(Some(100_004..100_019)));
}

#[test]
fn the_work_on_a_near_match_is_linear_in_the_subject() {
    for (pattern, filler, end) in [
        (r"\s*([^)]+)\s*\).+=\1;", " ", "x) =y;"),
        (r"(a[ab]+)\1c", "a", "bc"),
        (r"\w+(?=-)-(?!x)", "w", "-x"),
    ] {
        for length in [20_000, 200_000] {
            let (mut regexes, subject) = (Regexes::new(100_000), filler.repeat(length) + end);
            assert_eq!(
                regexes.any_end(&Arc::new(source(pattern)), subject.as_bytes()),
                Err(LimitReached),
                "{pattern}"
            );
            let steps = regexes.searched_bytes / meter::BYTES_IN_A_STEP;
            assert!(steps < 110_000 + 40 * length, "{pattern} took {steps} steps on {length} bytes");
        }
    }
}

#[test]
fn a_guard_is_exact_from_the_start_and_never_rejects_a_match_from_a_cursor() {
    let mut random = fastrand::Rng::with_seed(8);
    let (mut workspace, mut rejections) = (Workspace::new(1_000_000), [0; 2]);
    for _ in 0..10_000 {
        let source = random_source(&mut random);
        let Ok(reference) = Pcre2::compile(&source) else { continue };
        let origins = [Origin::Start, Origin::Anywhere, Origin::After { bytes: [b'a'].into(), nocase: true }];
        let [Some(from_start), Some(from_anywhere), Some(after_a)] =
            origins.map(|origin| Demand { source: source.clone(), origin }.to_guard())
        else {
            continue;
        };
        for _ in 0..20 {
            let buffer = random_subject(&mut random);
            let context =
                format!("{} {source:?} on {}", source.pattern.escape_ascii(), buffer.escape_ascii());
            let mut matches_from = |at: &usize| {
                reference
                    .find(
                        &buffer[*at..],
                        0,
                        0,
                        Bound::Meter(&mut Meter::new(usize::MAX, None)),
                        &mut workspace,
                    )
                    .unwrap()
                    .is_some()
            };
            let cursors: Vec<_> = (0..=buffer.len()).filter(&mut matches_from).collect();
            assert_eq!(from_start.accepts(&buffer), cursors.contains(&0), "{context}");
            assert!(from_anywhere.accepts(&buffer) || cursors.is_empty(), "{context}");
            let follows_a = |&at: &usize| matches!(buffer[..at], [.., b'a' | b'A']);
            assert!(after_a.accepts(&buffer) || !cursors.iter().any(follows_a), "{context}");
            rejections[0] += usize::from(!from_anywhere.accepts(&buffer));
            rejections[1] += usize::from(from_anywhere.accepts(&buffer) && !after_a.accepts(&buffer));
        }
    }
    assert!(rejections[0] > 10_000 && rejections[1] > 200, "{rejections:?}");
}

#[test]
fn a_guard_has_under_5000_states() {
    let guard = |pattern| Demand { source: Arc::new(source(pattern)), origin: Origin::Start }.to_guard();
    // Each further dot doubles the states.
    assert!(guard("(?s)a.{10}b").is_some() && guard("(?s)a.{12}b").is_none());
}

#[test]
fn a_leading_run_of_any_bytes_makes_the_start_not_matter() {
    for (pattern, dot_all, expected) in [
        (r"^.+?\bx", true, true),
        ("^.*x", true, true),
        (r"^.*\bx", true, false),
        ("^.+x", false, false),
        ("^.{1,9}x", true, false),
    ] {
        let source =
            Arc::new(RegexSource { pattern: pattern.as_bytes().into(), dot_all, ..Default::default() });
        assert_eq!(Regexes::new(100).ignores_start(&source), expected, "{pattern}");
    }
}

#[test]
fn compiled_regexes_are_forgotten_at_their_limit_and_still_match() {
    let source = |number| {
        Arc::new(RegexSource { pattern: format!("a{number}b").into_bytes().into(), ..Default::default() })
    };
    let (sources, mut regexes) =
        (Vec::from_iter((0..500).map(source)), Regexes::new(100).with_memory_limit(50_000));
    for (number, source) in sources.iter().enumerate().cycle().take(1000) {
        assert!(matches!(regexes.any_end(source, format!("a{number}b").as_bytes()), Ok(Some(_))));
        assert!(regexes.compiled.len() < 50);
    }
}
