//! A driver that fails or is missing.

use std::fs;
use std::time::Duration;

use nidsd_automaton::{Backend, BackendError, Layout, Scanner};
use nidsd_testkit::stand_in_driver::{self, Effect, in_child};

use crate::{Case, matcher, run_of};

#[test]
fn a_failed_driver_call_is_one_error_and_never_a_wrong_answer() {
    let calls = [
        ("cuInit", 1),
        ("cuDeviceGetCount", 1),
        ("cuDeviceGet", 1),
        ("cuDeviceGetName", 1),
        ("cuDevicePrimaryCtxRetain", 1),
        ("cuCtxSetCurrent", 4),
        ("cuModuleLoadDataEx", 1),
        ("cuModuleGetFunction", 1),
        ("cuMemAlloc_v2", 8),
        ("cuMemAllocHost_v2", 7),
        ("cuMemcpyHtoD_v2", 1),
        ("cuMemcpyHtoDAsync_v2", 4),
        ("cuMemcpyDtoHAsync_v2", 4),
        ("cuStreamCreateWithPriority", 4),
        ("cuStreamQuery", 2),
        ("cuLaunchKernel", 2),
    ];
    let mut failures =
        calls.iter().flat_map(|&(name, count)| (1..=count).map(move |nth| format!("{name}:{nth}")));
    // `cust` ignores the result of that one, and the next call makes up for it.
    let harmless = "cuCtxSetCurrent:1";
    if !failures.any(|failure| failure != harmless && in_child(&[("NIDSD_STAND_IN_FAIL", &failure)])) {
        return;
    }

    // Its matches overflow, so it is launched twice.
    let case = run_of(5000);
    let message = match matcher(&case, Layout::Auto) {
        Err(error) => error.to_string(),
        Ok(matcher) => {
            let [first, second] =
                [(); 2].map(|()| Scanner::new(matcher.backend()).scan_batch(&case.batch).map(drop));
            assert!(matches!(second, Err(BackendError::DeviceLost)), "{second:?}");
            first.unwrap_err().to_string()
        }
    };
    assert!(message.starts_with("CUDA failed to "), "{message}");
}

#[test]
fn a_failure_while_closing_harms_no_other_generation() {
    let mut closing = stand_in_driver::failures(1).into_iter().filter(|(_, effect)| *effect == Effect::Leak);
    if !closing.any(|(call, _)| in_child(&[("NIDSD_STAND_IN_FAIL", &call)])) {
        return;
    }
    let case = run_of(10);
    let [mut old, mut new] = [(); 2].map(|()| matcher(&case, Layout::Auto).unwrap().backend());
    case.check(&mut old, "old");
    drop(old);
    case.check(&mut new, "new");
}

#[test]
fn a_failed_wait_is_an_error_too() {
    if in_child(&[("NIDSD_STAND_IN_FAIL", "cuStreamSynchronize:2")]) {
        let case = run_of(10);
        let timed = matcher(&case, Layout::Auto).unwrap().time_stages(0, &case.batch, Duration::ZERO);
        assert!(timed.unwrap_err().to_string().starts_with("CUDA failed to finish a batch"));
    }
}

#[test]
fn lack_of_memory_mid_run_is_named() {
    if in_child(&[("NIDSD_STAND_IN_MEMORY", "200000")]) {
        let (small, large) = (run_of(10), Case::single(Vec::new(), &[0; 200_000]));
        let mut backend = matcher(&small, Layout::Auto).unwrap().backend();
        small.check(&mut backend, "with room");
        let message = backend.submit(&large.batch).unwrap_err().to_string();
        assert_eq!(message, "CUDA failed to allocate device memory: out of memory");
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
