use super::*;

fn source(pattern: &str) -> RegexSource {
    RegexSource { pattern: pattern.as_bytes().into(), ..RegexSource::default() }
}

#[test]
fn the_dfa_agrees_with_pcre2_on_random_patterns() {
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
    let mut random = fastrand::Rng::with_seed(7);
    let (mut workspace, mut on_dfa) = (Workspace::new(1_000_000), 0);
    for _ in 0..20_000 {
        let pattern: String = (0..random.usize(1..8)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
        let mut flag = || random.u8(..4) == 0;
        let source = Arc::new(RegexSource {
            caseless: flag(),
            dot_all: flag(),
            multi_line: flag(),
            anchored: flag(),
            dollar_end_only: flag(),
            ungreedy: flag(),
            ..source(&pattern)
        });
        let Ok(reference) = Pcre2::compile(&source) else { continue };
        let mut regexes = Regexes::new(1_000_000);
        if regexes.get(&source).0.forward.is_none() {
            continue;
        }
        on_dfa += 1;
        for _ in 0..20 {
            let subject: Vec<u8> =
                (0..random.usize(..7)).map(|_| b"aabAB\n\n \x0b<&]-\xa0"[random.usize(..14)]).collect();
            let from = random.usize(..=subject.len());
            let mut expected = |from| reference.find(&subject, from, 0, &mut workspace).unwrap();
            let context = format!("{pattern} {source:?} on {}", subject.escape_ascii());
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
