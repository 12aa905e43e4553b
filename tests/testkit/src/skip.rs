use std::io::Write;

/// Reports that the running test can't run here. The caller then returns.
///
/// # Panics
/// When `NIDSD_FORBID_SKIPS` is set, as it is in CI.
pub fn skip(reason: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    assert!(std::env::var_os("NIDSD_FORBID_SKIPS").is_none(), "{test} may not be skipped: {reason}");
    // The test harness captures `eprintln!`, but not a direct write.
    let _ = writeln!(std::io::stderr(), "SKIPPED {test}: {reason}");
}

/// Skips the running test if `program` is not installed. The caller then returns.
pub fn skips_without(program: &str) -> bool {
    let is_missing = std::process::Command::new(program).arg("--version").output().is_err();
    if is_missing {
        skip(&format!("it needs {program}"));
    }
    is_missing
}
