//! A rule file can't make the loader run away, and is told where it asks too much.

use nidsd_rules::{LoadOptions, Loader, Report, RuleLimits};

const RULE: &str = "alert ip any any -> any any (sid:9;)\n";

fn loader(size: usize, nesting: u8) -> Loader {
    let mut loader = Loader::new(LoadOptions {
        dialect: None,
        variables: Vec::new(),
        lint: false,
        validate_regex: |_| Ok(()),
    });
    let mut limits = RuleLimits::default();
    (limits.size, limits.nesting) = (size, nesting);
    loader.set_limits(limits);
    loader
}

fn load(mut loader: Loader, text: &str) -> Report {
    loader.add_text("a.rules", format!("{text}\n{RULE}"));
    loader.finish().report
}

#[track_caller]
fn assert_skips(report: &Report, line: u32, setting: &str) {
    let [skipped] = &report.skipped[..] else { panic!("{:?}", report.skipped) };
    assert!(skipped.location.line == line && skipped.reason.contains(setting), "{skipped}");
    assert_eq!(report.loaded, 1);
}

#[test]
fn a_rule_past_the_size_limit_is_skipped() {
    let rule = format!("alert ip any any -> any any (\n{}sid:1;)", "content:\"abc\";\n".repeat(10));
    assert_eq!(load(loader(rule.len(), 32), &rule).loaded, 2);
    assert_skips(&load(loader(rule.len() - 1, 32), &rule), 1, "rule.max-size");
}

#[test]
fn a_list_past_the_nesting_limit_is_skipped() {
    let rule = "alert ip [[[10.0.0.1]]] any -> any any (sid:1;)";
    assert_eq!(load(loader(1000, 3), rule).loaded, 2);
    assert_skips(&load(loader(1000, 2), rule), 1, "rule.max-nesting");
}

#[test]
fn variables_that_multiply_end_at_the_size_limit() {
    let levels: String =
        (1..15).map(|n| format!("var V{n} [{}]\n", format!("$V{},", n - 1).repeat(10))).collect();
    let text = format!("var V0 10.0.0.1\n{levels}alert ip $V14 any -> any any (sid:1;)");
    assert_skips(&load(loader(10_000, 32), &text), 16, "rule.max-size");
}

#[test]
fn a_name_that_only_looks_like_a_loop_is_none() {
    let text = "var A $A$B\nvar A$B 10.0.0.1\nalert ip $A any -> any any (sid:1;)";
    assert_eq!(load(loader(1000, 32), text).loaded, 2);
}

#[test]
fn includes_end_at_the_nesting_limit_and_text_has_none() {
    let folder = tempfile::tempdir().unwrap();
    let path = |number| folder.path().join(format!("{number}.conf"));
    for number in 0..5 {
        let text = format!("include {}.conf\nalert ip any any -> any any (sid:1{number};)", number + 1);
        std::fs::write(path(number), text).unwrap();
    }
    let mut nested = loader(1000, 2);
    nested.add_path(&path(0)).unwrap();
    let report = nested.finish().report;
    assert!(report.loaded == 3 && report.warnings[0].reason.contains("rule.max-nesting"), "{report:?}");

    let report = load(loader(1000, 32), &format!("include {}", path(4).display()));
    assert!(report.loaded == 1 && report.warnings[0].reason.contains("only a file"), "{report:?}");
}

/// Each of these would take hours if a line or a comment made the loader look back over the others.
#[test]
fn a_million_lines_or_comments_in_one_statement_are_got_through() {
    for (start, unit) in
        [("alert ip (msg:\"", ";#\n"), ("alert ip (", "/**/"), ("", "#begin\n"), ("", "a\\\n")]
    {
        let text = format!("{start}{}x", unit.repeat(1_000_000));
        assert_eq!(load(loader(1000, 32), &text).loaded, 1, "{unit}");
    }
}
