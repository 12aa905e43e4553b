//! The real host code and kernel source, run through the stand-in driver.

#[path = "../../../nidsd-automaton/tests/support/cases.rs"]
mod cases;
mod dispatch;
mod failures;
mod search;

use cases::Case;
use nidsd_automaton::{Layout, PatternSet};
use nidsd_cuda::{CudaError, CudaMatcher, CudaOptions};

fn matcher(case: &Case, layout: Layout) -> Result<CudaMatcher, CudaError> {
    CudaMatcher::new(PatternSet::compile(&case.groups, layout).unwrap())
}

fn matcher_with(case: &Case, choose: impl FnOnce(&mut CudaOptions)) -> Result<CudaMatcher, CudaError> {
    let mut options = CudaOptions::default();
    choose(&mut options);
    CudaMatcher::with_options(PatternSet::compile(&case.groups, Layout::Auto).unwrap(), &options)
}

/// Has about twice `len` matches.
fn run_of(len: usize) -> Case {
    Case::single(vec![b"a".to_vec(), b"aaa".to_vec()], &vec![b'A'; len])
}
