//! Shares frames between sockets as a [`Pinner`] shares them between workers, so that none is handed over.
//!
//! The kernel's own hash takes in the ports, and would part a flow from its fragments.

use std::io;

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JA, BPF_JEQ, BPF_JMP, BPF_LD, BPF_MEM, BPF_MISC, BPF_MUL, BPF_RET,
    BPF_RSH, BPF_ST, BPF_X, BPF_XOR, SOL_PACKET, sock_filter,
};
use nidsd_pinner::Pinner;

use super::step;
use crate::live::sys::Socket;

const BPF_A: u32 = 0x10;
/// Copies the accumulator to the index register. Bit 7 turns it round.
const A_TO_X: u32 = BPF_MISC;
const X_TO_A: u32 = BPF_MISC | 0x80;

/// Joins a group of `sockets`, or founds one that no other process is using. Returns its id.
pub fn join(socket: &Socket, group: Option<u16>, sockets: usize) -> io::Result<u16> {
    let flags = if group.is_none() { libc::PACKET_FANOUT_FLAG_UNIQUEID } else { 0 };
    let request = (libc::PACKET_FANOUT_CBPF | flags) << 16 | u32::from(group.unwrap_or(0));
    socket.set_option(SOL_PACKET, libc::PACKET_FANOUT, &request)?;
    if group.is_none() {
        socket.set_program(SOL_PACKET, libc::PACKET_FANOUT_DATA, &mut program(&Pinner::new(sockets)))?;
    }
    Ok(socket.option::<u32>(SOL_PACKET, libc::PACKET_FANOUT)? as u16)
}

/// Returns the place in the pinner's table, which the kernel takes modulo the number of sockets. The kernel
/// has taken off one VLAN tag by then. What has no IP header next goes to the first socket.
fn program(pinner: &Pinner) -> Vec<sock_filter> {
    let xor_into_x = [step(BPF_ALU | BPF_XOR | BPF_X, 0), step(A_TO_X, 0)];
    let fold = |bytes: std::ops::Range<i32>| -> Vec<_> {
        let load = |at: i32| step(BPF_LD | BPF_ABS, (libc::SKF_NET_OFF + at).cast_unsigned());
        bytes.step_by(4).flat_map(|at| [load(at), xor_into_x[0], xor_into_x[1]]).collect()
    };
    let skip_if = |protocol: i32, steps: usize| sock_filter {
        jt: steps as u8,
        ..step(BPF_JMP | BPF_JEQ, protocol as u32)
    };
    let (ipv4, ipv6) = (fold(12..20), fold(8..40));

    let mut steps = vec![
        step(libc::BPF_LDX, 0),
        step(BPF_LD | BPF_ABS, (libc::SKF_AD_OFF + libc::SKF_AD_PROTOCOL).cast_unsigned()),
        skip_if(libc::ETH_P_IP, 2),
        skip_if(libc::ETH_P_IPV6, 2 + ipv4.len()),
        step(BPF_RET, 0),
    ];
    steps.extend(ipv4);
    steps.push(step(BPF_JMP | BPF_JA, ipv6.len() as u32));
    steps.extend(ipv6);
    steps.extend([step(BPF_ALU | BPF_RSH, 16), xor_into_x[0], step(BPF_ST, 0), step(libc::BPF_LDX, 0)]);
    for bit in 0..16 {
        let weight = step(BPF_ALU | BPF_MUL, pinner.table_index(1 << bit).into());
        steps.extend([
            step(BPF_LD | BPF_MEM, 0),
            step(BPF_ALU | BPF_RSH, bit),
            step(BPF_ALU | BPF_AND, 1),
            weight,
        ]);
        steps.extend(xor_into_x);
    }
    steps.extend([step(X_TO_A, 0), step(BPF_RET | BPF_A, 0)]);
    steps
}
