//! The real host code and kernel source, run through the stand-in driver.

#[path = "../../nidsd-automaton/tests/support/cases.rs"]
mod cases;

use std::error::Error;
use std::process::Command;
use std::sync::Arc;
use std::{env, fs, thread};

use cases::Case;
use nidsd_automaton::{Backend, BackendError, Layout, PatternSet};
use nidsd_cuda::{CudaError, CudaMatcher};

const CHILD: &str = "NIDSD_TEST_CHILD";

/// The loader reads its path at start-up, so a test runs itself again with the stand-in and `settings`.
/// Returns whether this process is that run.
fn in_child(settings: &[(&str, &str)]) -> bool {
    if env::var_os(CHILD).is_some() {
        return true;
    }
    let Some(directory) = nidsd_testkit::stand_in_driver::directory() else {
        nidsd_testkit::skip("the stand-in driver needs cc");
        return false;
    };
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    child.env(CHILD, "1").env("LD_LIBRARY_PATH", directory).envs(settings.iter().copied());
    let output = child.output().unwrap();
    let passed = output.status.success() && String::from_utf8_lossy(&output.stdout).contains("1 passed");
    assert!(passed, "{settings:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    false
}

fn matcher(case: &Case, layout: Layout) -> Result<CudaMatcher, CudaError> {
    CudaMatcher::new(Arc::new(PatternSet::compile(&case.groups, layout).unwrap()))
}

/// Has about twice `len` matches.
fn run_of(len: usize) -> Case {
    Case::single(vec![b"a".to_vec(), b"aaa".to_vec()], &vec![b'A'; len])
}

#[test]
fn every_layout_agrees_with_a_naive_search() {
    if !in_child(&[]) {
        return;
    }
    for seed in 0..100 {
        let case = Case::random(seed);
        for layout in [Layout::Auto, Layout::Full, Layout::Compact] {
            case.check(
                &mut matcher(&case, layout).unwrap().backend().unwrap(),
                &format!("seed {seed}, {layout:?}"),
            );
        }
    }
}

#[test]
fn states_of_32_bits_agree_with_a_naive_search() {
    if !in_child(&[]) {
        return;
    }
    let case = Case::with_many_states();
    for layout in [Layout::Full, Layout::Compact] {
        case.check(&mut matcher(&case, layout).unwrap().backend().unwrap(), &format!("{layout:?}"));
    }
}

#[test]
fn overlapped_batches_come_back_in_order_however_many_matches_they_have() {
    if !in_child(&[]) {
        return;
    }
    // Each lane overflows, shrinks, and then outgrows its guess but not its buffer.
    let cases = [10, 2049, 2050, 50_000, 60_000, 0, 3, 5, 30_000, 20_000, 1].map(run_of);
    let mut backend = matcher(&cases[0], Layout::Auto).unwrap().backend().unwrap();
    backend.submit(&cases[0].batch).unwrap();
    for (index, case) in cases.iter().enumerate() {
        if let Some(next) = cases.get(index + 1) {
            backend.submit(&next.batch).unwrap();
            assert!(matches!(backend.submit(&next.batch), Err(BackendError::TooManyInFlight)));
        }
        let mut matches = Vec::new();
        backend.collect(&case.batch, &mut matches).unwrap();
        case.check_matches(matches, &format!("batch {index}"));
    }
    assert!(matches!(backend.collect(&cases[0].batch, &mut Vec::new()), Err(BackendError::NothingInFlight)));
}

#[test]
fn back_ends_move_between_threads_and_may_be_dropped_with_work_in_flight() {
    if !in_child(&[]) {
        return;
    }
    let case = &run_of(3000);
    let matcher = matcher(case, Layout::Auto).unwrap();
    assert_eq!(matcher.device_name(), "Stand-in device 0");
    let backends = thread::spawn(move || [(); 4].map(|()| matcher.backend().unwrap())).join().unwrap();
    thread::scope(|scope| {
        for mut backend in backends {
            scope.spawn(move || {
                case.check(&mut backend, "on another thread");
                backend.submit(&case.batch).unwrap();
                scope.spawn(move || drop(backend));
            });
        }
    });
}

#[test]
fn a_failed_driver_call_is_an_error_and_never_a_wrong_answer() {
    let calls = [
        ("cuInit", 1),
        ("cuDeviceGet", 1),
        ("cuDeviceGetName", 1),
        ("cuDevicePrimaryCtxRetain", 1),
        ("cuCtxSetCurrent", 5),
        ("cuModuleLoadDataEx", 1),
        ("cuModuleGetFunction", 1),
        ("cuMemAlloc_v2", 6),
        ("cuMemAllocHost_v2", 5),
        ("cuMemcpyHtoD_v2", 1),
        ("cuMemcpyHtoDAsync_v2", 2),
        ("cuMemcpyDtoHAsync_v2", 2),
        ("cuMemsetD8Async", 2),
        ("cuStreamCreateWithPriority", 2),
        ("cuStreamSynchronize", 2),
        ("cuLaunchKernel", 2),
    ];
    let mut failures =
        calls.iter().flat_map(|&(name, count)| (1..=count).map(move |nth| format!("{name}:{nth}")));
    // `cust` ignores the result of that one, and the next call makes up for it.
    let harmless = "cuCtxSetCurrent:1";
    if !failures.any(|failure| failure != harmless && in_child(&[("NIDSD_STAND_IN_FAIL", &failure)])) {
        return;
    }

    let case = run_of(5000);
    let mut survivor = None;
    let mut attempt = || -> Result<(), Box<dyn Error>> {
        let backend = survivor.insert(matcher(&case, Layout::Auto)?.backend()?);
        backend.submit(&case.batch)?;
        Ok(backend.collect(&case.batch, &mut Vec::new())?)
    };
    let message = attempt().unwrap_err().to_string();
    assert!(message.starts_with("CUDA failed to "), "{message}");
    if let Some(mut backend) = survivor {
        case.check(&mut backend, "after the failure");
        case.check(&mut backend, "on the other lane");
    }
}

#[test]
fn a_missing_device_is_named() {
    if in_child(&[("NIDSD_STAND_IN_DEVICES", "0")]) {
        assert_eq!(matcher(&run_of(1), Layout::Auto).err().unwrap().to_string(), "no CUDA device");
    }
}

#[test]
fn a_missing_driver_is_named() {
    // An unloadable file hides any driver that this machine has.
    let directory = concat!(env!("CARGO_TARGET_TMPDIR"), "/no-driver");
    fs::create_dir_all(directory).unwrap();
    fs::write(format!("{directory}/libcuda.so.1"), "").unwrap();
    if in_child(&[("LD_LIBRARY_PATH", directory)]) {
        let message = matcher(&run_of(1), Layout::Auto).err().unwrap().to_string();
        assert!(message.starts_with("no CUDA driver (") && message.contains("libcuda.so.1"), "{message}");
    }
}
