//! `Session::memory` against what the allocator says. It is a program of its own for the sake of the allocator.

use nidsd_conversations::{Case, Run, Step, all_cases, apply};
use nidsd_protocols::{Parsed, Transport};

/// What a session says that it holds after `steps`, and what it does hold.
fn stated_and_real(case: &Case, steps: &[Step]) -> (usize, usize) {
    let (mut session, config) = (None, case.config(|_| true));
    let allocated = allocation_counter::measure(|| {
        let (mut parsed, session) = (Parsed::default(), session.insert(case.session()));
        steps.iter().for_each(|step| apply(step, session, &mut parsed.output(&config)));
    });
    (session.unwrap().memory(), allocated.bytes_current as usize)
}

#[test]
fn a_session_owns_up_to_all_that_it_holds_and_little_more() {
    for case in all_cases() {
        // Whatever a library sets up once is not the session's.
        case.run();
        let steps = if case.transport == Transport::Tcp { case.cut(|| 37).steps } else { case.steps.clone() };
        for count in (0..=steps.len()).rev().step_by(1 + steps.len() / 100) {
            let (stated, real) = stated_and_real(&case, &steps[..count]);
            assert!(
                (real..real + 4096).contains(&stated),
                "{} after {count}: {stated}, not {real}",
                case.name
            );
        }
    }
}
