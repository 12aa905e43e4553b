use nidsd_protocols::ValueInfo;

use super::*;
use crate::test_rules::compiled;

/// How far the matches reach, or else what the section waits for.
fn check(options: &str, bytes: &str, bounds: Bounds) -> Result<usize, Unfinished> {
    let (rules, mut checker) = (compiled(options), Checker::new(crate::test_rules::LIMITS));
    let section = rules.rules[0].program.routines().next().unwrap();
    checker.section(section, bytes.as_bytes(), bounds).ok_or(checker.unfinished)
}

#[test]
fn a_section_goes_back_to_a_later_match_and_says_how_far_it_reached() {
    for (options, bytes, reach) in [
        (r#"content:"ab"; content:"c"; within:1;"#, "ab abc abc", Some(6)),
        (r#"content:"ab"; content:"c"; within:1;"#, "ab ab c", None),
        (r#"content:"ab"; content:!"c"; within:1;"#, "abc abd", Some(6)),
        (r#"pcre:"/a+/"; content:"b"; within:1;"#, "aa ab", Some(5)),
        (
            r#"content:"n="; byte_extract:1,0,n,relative,string; content:"x"; distance:n; within:1;"#,
            "n=1..x n=2..x",
            Some(13),
        ),
        (r#"content:"j"; byte_jump:1,0,relative,string; content:"x"; within:1;"#, "j9 j1.x", Some(7)),
    ] {
        assert_eq!(check(options, bytes, Bounds::default()).ok(), reach, "{options} on {bytes}");
    }
}

#[test]
fn on_a_value_that_goes_on_a_failure_names_what_it_waits_for() {
    let open = Bounds::from(ValueInfo::cut_if(true));
    for (options, outcome) in [
        (r#"content:"ab"; content:"cd"; distance:0;"#, Ok(4)),
        (r#"content:"ab"; depth:2; content:"x"; within:2;"#, Err(Unfinished::default())),
        (r#"content:"ab"; content:"x"; distance:0; content:"y"; distance:0;"#, Err(Unfinished::content(1))),
        (r#"content:"ab"; depth:2; byte_test:4,>,0,0,relative;"#, Err(Unfinished::BYTES)),
        (r#"content:"ab"; content:!"x"; within:2;"#, Ok(2)),
        (r#"content:"ab"; depth:2; content:!"x"; within:3;"#, Err(Unfinished::END)),
        (r#"content:"ab"; depth:2; pcre:"/cd$/R";"#, Err(Unfinished::END)),
    ] {
        assert_eq!(check(options, "abcd", open), outcome, "{options}");
    }
}

#[test]
fn a_view_from_the_midst_of_a_value_keeps_its_offsets_and_is_no_start() {
    let later = Bounds::default().skipping(100);
    assert_eq!(check(r#"content:"cd"; offset:102; depth:2;"#, "abcd", later), Ok(4));
    assert!(check(r#"content:"ab"; depth:2;"#, "abcd", later).is_err());
    assert!(check(r#"pcre:"/^ab/";"#, "abcd", later).is_err());
    assert!(check(r#"content:"ab"; content:!"x";"#, "abcd", Bounds::default().after_gap()).is_err());
}
