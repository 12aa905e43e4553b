//! The frames of RPC and NFS. As in Suricata, only a reply has `rpc.hdr` and `rpc.data`.

use nidsd_types::Direction;

use super::rpc::{CALL, REPLY};
use super::stream::{MARK_SIZE, Mark};
use super::xdr::Xdr;
use crate::expectation::Transport;
use crate::frames::{Cut, Cutter, FrameSpec, Frames, Head, REST};

#[rustfmt::skip]
pub(super) const SPEC: FrameSpec = FrameSpec {
    names: &[
        "rpc.pdu", "rpc.hdr", "rpc.data", "rpc.creds", "nfs.pdu", "nfs.status", "nfs4.pdu", "nfs4.hdr", "nfs4.ops",
        "nfs4.status",
    ],
    cutter: Some(|transport| Box::new(Messages { transport, version: 3, sides: Default::default() })),
};

const RPC: Frames = 1;
const RPC_HEADER: Frames = 1 << 1;
const RPC_DATA: Frames = 1 << 2;
const CREDENTIALS: Frames = 1 << 3;
const NFS: Frames = 1 << 4;
const STATUS: Frames = 1 << 5;
const NFS4: Frames = 1 << 6;
const NFS4_HEADER: Frames = 1 << 7;
const NFS4_OPERATIONS: Frames = 1 << 8;
const NFS4_STATUS: Frames = 1 << 9;
const ALL: Frames = (1 << 10) - 1;

/// The part of a message that comes next.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Kind,
    Program,
    Verifier,
    Acceptance,
    Status,
    /// What is left of a compound's first eight bytes.
    Tag(usize),
    /// The rest, which lies in these frames.
    Rest(Frames),
}

#[derive(Clone, Copy, Default)]
struct Side {
    stage: Stage,
    is_reply: bool,
    /// The bytes left in the fragment, and whether that ends its message. `None` before a mark.
    fragment: Option<Mark>,
}

struct Messages {
    transport: Transport,
    /// That of the latest call, which a reply is taken to share.
    version: u32,
    sides: [Side; 2],
}

impl Messages {
    fn fragment(&self, direction: Direction) -> Option<Mark> {
        let datagram = (self.transport == Transport::Udp).then_some(Mark { is_last: true, length: REST });
        self.sides[direction.index()].fragment.or(datagram)
    }

    /// What lies at the start of `head`, and the stage after that.
    fn step(&mut self, side: &mut Side, head: &[u8]) -> Option<(Cut, Stage)> {
        let mut xdr = Xdr(head);
        let padded = |xdr: &mut Xdr<'_>| Some(u64::from(xdr.word()?).next_multiple_of(4));
        let one =
            |length, inside, ends, next| Some((Cut { stretches: [(length, inside), (0, 0)], ends }, next));
        match (side.stage, self.version) {
            (Stage::Kind, _) => {
                let kind =
                    xdr.skip("w").and_then(|()| xdr.word()).filter(|&kind| matches!(kind, CALL | REPLY))?;
                side.is_reply = kind == REPLY;
                match side.is_reply {
                    true => one(8, RPC_HEADER, RPC_HEADER, Stage::Acceptance),
                    false => one(8, 0, 0, Stage::Program),
                }
            }
            (Stage::Program, _) => {
                self.version = xdr.skip("ww").and_then(|()| xdr.word())?;
                xdr.skip("ww")?;
                let stretches = [(16, 0), (8 + padded(&mut xdr)?, CREDENTIALS)];
                Some((Cut { stretches, ends: CREDENTIALS }, Stage::Verifier))
            }
            (Stage::Verifier, version) => {
                xdr.skip("w")?;
                one(8 + padded(&mut xdr)?, 0, 0, if version == 4 { Stage::Tag(8) } else { Stage::Rest(NFS) })
            }
            (Stage::Acceptance, _) => {
                xdr.word().filter(|&state| state == 0).and_then(|_| xdr.skip("w"))?;
                one(16 + padded(&mut xdr)?, RPC_DATA, 0, Stage::Status)
            }
            (Stage::Status, 4) => {
                one(4, RPC_DATA | NFS4 | NFS4_HEADER | NFS4_STATUS, NFS4_STATUS, Stage::Tag(4))
            }
            (Stage::Status, _) => one(4, RPC_DATA | NFS | STATUS, STATUS, Stage::Rest(NFS)),
            (Stage::Tag(length), _) => one(
                length as u64,
                side.outer() | NFS4 | NFS4_HEADER,
                NFS4_HEADER,
                Stage::Rest(NFS4 | NFS4_OPERATIONS),
            ),
            (Stage::Rest(frames), _) => one(u64::MAX, side.outer() | frames, 0, side.stage),
        }
    }
}

impl Side {
    /// The frames that the rest of the message lies in, besides `rpc.pdu`.
    fn outer(self) -> Frames {
        if self.is_reply { RPC_DATA } else { 0 }
    }
}

impl Cutter for Messages {
    fn head(&self, direction: Direction) -> Head {
        let needed = match self.sides[direction.index()].stage {
            Stage::Kind | Stage::Verifier => 8,
            Stage::Program => 24,
            Stage::Acceptance => 12,
            Stage::Status | Stage::Tag(_) | Stage::Rest(_) => 1,
        };
        Head::Bytes(self.fragment(direction).map_or(MARK_SIZE, |fragment| needed.min(fragment.length)))
    }

    fn cut(&mut self, direction: Direction, head: &[u8]) -> Option<Cut> {
        let mut side = self.sides[direction.index()];
        let (mut cut, left) = match self.fragment(direction) {
            None => {
                let is_in_header = side.stage == Stage::Kind && direction == Direction::ToClient;
                (Cut::of(MARK_SIZE, if is_in_header { RPC_HEADER } else { 0 }, 0), Mark::parse(head)?)
            }
            Some(mut left) => {
                let unknown = |side: Side| (Cut::of(REST, side.outer(), 0), Stage::Rest(0));
                let (mut cut, stage) = self.step(&mut side, head).unwrap_or_else(|| unknown(side));
                for (length, _) in &mut cut.stretches {
                    *length = (*length).min(left.length as u64);
                    left.length -= *length as usize;
                }
                side.stage = stage;
                (cut, left)
            }
        };
        side.fragment = Some(left).filter(|left| left.length > 0);
        if left.length == 0 && left.is_last {
            (side, cut.ends) = (Side::default(), ALL);
        }
        self.sides[direction.index()] = side;
        Some(cut.within(RPC))
    }

    fn outside_transactions(&self) -> Frames {
        ALL
    }

    fn restart(&mut self, direction: Direction) {
        self.sides[direction.index()] = Side::default();
    }
}
