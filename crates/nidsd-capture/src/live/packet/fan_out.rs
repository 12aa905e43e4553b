//! Shares frames between sockets as a [`Pinner`] shares them between workers, so that none is handed over.
//!
//! The kernel's own hash takes in the ports, and would part a flow from its fragments.

use std::io;
use std::ops::Range;

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JA, BPF_JEQ, BPF_JMP, BPF_LD, BPF_MEM, BPF_MISC, BPF_MUL, BPF_RET,
    BPF_RSH, BPF_ST, BPF_X, BPF_XOR, SOL_PACKET, sock_filter,
};
use nidsd_pinner::Pinner;

use super::bpf::step;
use crate::live::sys::Socket;

const BPF_A: u32 = 0x10;
/// Classic BPF has an accumulator, A, and one other register, X.
const A_TO_X: u32 = BPF_MISC;
const XOR_X: u32 = BPF_ALU | BPF_XOR | BPF_X;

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
/// has taken off one VLAN tag by then, and this looks past one more. All else goes to the first socket.
fn program(pinner: &Pinner) -> Vec<sock_filter> {
    let load_type = step(BPF_LD | BPF_ABS, (libc::SKF_AD_OFF + libc::SKF_AD_PROTOCOL).cast_unsigned());
    let past_tag = [skip_if(libc::ETH_P_8021Q, 1), step(BPF_RET, 0), load(libc::BPF_H, 2)];
    let past_tag = fold_addresses(4, &past_tag, &[step(BPF_RET, 0)]);
    let mut steps = fold_addresses(0, &[step(libc::BPF_LDX, 0), load_type], &past_tag);

    steps.extend([step(BPF_ALU | BPF_RSH, 16), step(XOR_X, 0), step(BPF_ST, 0), step(libc::BPF_LDX, 0)]);
    for bit in 0..16 {
        steps.extend([
            step(BPF_LD | BPF_MEM, 0),
            step(BPF_ALU | BPF_RSH, bit),
            step(BPF_ALU | BPF_AND, 1),
            step(BPF_ALU | BPF_MUL, pinner.table_index(1 << bit).into()),
            step(XOR_X, 0),
            step(A_TO_X, 0),
        ]);
    }
    steps.push(step(BPF_RET | BPF_A, 0));
    steps
}

/// Runs `load_type`. If that says IP, leaves the XOR of the addresses' words in both registers, from a header
/// at `offset`. Else it runs `otherwise`.
fn fold_addresses(offset: i32, load_type: &[sock_filter], otherwise: &[sock_filter]) -> Vec<sock_filter> {
    let fold = |bytes: Range<i32>| -> Vec<_> {
        bytes
            .step_by(4)
            .flat_map(|at| [load(libc::BPF_W, offset + at), step(XOR_X, 0), step(A_TO_X, 0)])
            .collect()
    };
    let skip = |steps: usize| [step(BPF_JMP | BPF_JA, steps as u32)];
    let (ipv4, ipv6) = (fold(12..20), fold(8..40));
    let choice = [
        skip_if(libc::ETH_P_IP, otherwise.len() + 2),
        skip_if(libc::ETH_P_IPV6, otherwise.len() + ipv4.len() + 2),
    ];
    [load_type, &choice, otherwise, &skip(ipv4.len() + 1 + ipv6.len()), &ipv4, &skip(ipv6.len()), &ipv6]
        .concat()
}

/// From the network header on.
fn load(width: u32, at: i32) -> sock_filter {
    step(BPF_LD | BPF_ABS | width, (libc::SKF_NET_OFF + at).cast_unsigned())
}

fn skip_if(ether_type: i32, steps: usize) -> sock_filter {
    sock_filter { jt: steps as u8, ..step(BPF_JMP | BPF_JEQ, ether_type as u32) }
}
