//! Which NUMA node a thread's new pages come from.
#![allow(unsafe_code)]

use libc::{c_int, c_ulong};

/// The most that Linux can be built for.
const MAX_NODES: usize = 1024;
const WORD_BITS: usize = c_ulong::BITS as usize;

type Nodes = [c_ulong; MAX_NODES / WORD_BITS];

/// Runs `work` with the pages that it touches, or has the kernel pin, taken from `node` while that has room.
///
/// A policy that the operator set, as with `numactl`, is left in force. So is the default one where a
/// sandbox forbids the call.
pub fn with_memory_on<T>(node: Option<usize>, work: impl FnOnce() -> T) -> T {
    let prefer = |node: usize| {
        let mut nodes = Nodes::default();
        nodes[node / WORD_BITS] = 1 << (node % WORD_BITS);
        set_policy(libc::MPOL_PREFERRED, &nodes)
    };
    let is_set =
        node.filter(|&node| node < MAX_NODES && policy() == Some(libc::MPOL_DEFAULT)).is_some_and(prefer);
    let outcome = work();
    if is_set {
        set_policy(libc::MPOL_DEFAULT, &Nodes::default());
    }
    outcome
}

fn policy() -> Option<c_int> {
    let (mut mode, none): (c_int, c_ulong) = (0, 0);
    // SAFETY: the mode is writable, and with no mask and no flags nothing else is touched.
    let status = unsafe { libc::syscall(libc::SYS_get_mempolicy, &raw mut mode, none, none, none, none) };
    (status == 0).then_some(mode)
}

fn set_policy(mode: c_int, nodes: &Nodes) -> bool {
    // SAFETY: the kernel reads one bit fewer than it is told, which is the whole mask.
    unsafe { libc::syscall(libc::SYS_set_mempolicy, mode, nodes.as_ptr(), MAX_NODES + 1) == 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_node_is_preferred_only_meanwhile() {
        let before = policy();
        let preferred = if before == Some(libc::MPOL_DEFAULT) { Some(libc::MPOL_PREFERRED) } else { before };
        assert_eq!((with_memory_on(Some(0), policy), policy()), (preferred, before));
        for absent in [None, Some(MAX_NODES - 1), Some(usize::MAX)] {
            assert_eq!(with_memory_on(absent, policy), before);
        }
    }
}
