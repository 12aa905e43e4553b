use std::io;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, sock_filter};

use super::bpf::step;
use crate::live::sys::Socket;

/// Which frames a socket's filter lets in. The others don't count as drops.
#[derive(Clone, Copy)]
pub enum Admission {
    Nothing,
    /// Fan-out groups ignore `PACKET_IGNORE_OUTGOING`, so this takes a filter.
    Arriving,
    Everything,
}

impl Admission {
    pub fn apply(self, socket: &Socket) -> io::Result<()> {
        let (refuse, admit) = (step(BPF_RET, 0), step(BPF_RET, u32::MAX));
        let load_direction =
            step(BPF_LD | BPF_ABS, (libc::SKF_AD_OFF + libc::SKF_AD_PKTTYPE).cast_unsigned());
        let skip_if_leaving = sock_filter { jt: 1, ..step(BPF_JMP | BPF_JEQ, libc::PACKET_OUTGOING.into()) };
        let steps: &mut [sock_filter] = match self {
            Self::Nothing => &mut [refuse],
            Self::Arriving => &mut [load_direction, skip_if_leaving, admit, refuse],
            Self::Everything => &mut [admit],
        };
        socket.set_program(libc::SOL_SOCKET, libc::SO_ATTACH_FILTER, steps)
    }
}
