//! The header of an ONC RPC message (RFC 5531), and RPCSEC_GSS's protection of its body (RFC 2203).

use super::xdr::Xdr;

pub(super) const CALL: u32 = 0;
pub(super) const REPLY: u32 = 1;
pub(super) const RPC_VERSION: u32 = 2;
pub(super) const NFS_PROGRAM: u32 = 100_003;
pub(super) const AUTH_UNIX: u32 = 1;
const AUTH_GSS: u32 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Protection {
    None,
    Signed,
    Encrypted,
}

impl Protection {
    fn of(mut credentials: Xdr<'_>) -> Option<Self> {
        let (flavor, mut body) = (credentials.word()?, Xdr(credentials.opaque()?));
        Some(match (flavor, body.skip("www").and_then(|()| body.word())) {
            (AUTH_GSS, Some(2)) => Self::Signed,
            (AUTH_GSS, Some(3)) => Self::Encrypted,
            _ => Self::None,
        })
    }

    /// The arguments or results in a body, if they are in clear.
    pub fn unwrap(self, mut body: Xdr<'_>) -> Option<Xdr<'_>> {
        match self {
            Self::None => Some(body),
            // They follow a sequence number.
            Self::Signed => Some(Xdr(body.data()?.bytes.get(4..)?)),
            Self::Encrypted => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub id: u32,
    pub program: u32,
    pub version: u32,
    pub procedure: u32,
    /// With their flavor and length.
    pub credentials: &'a [u8],
    pub protection: Protection,
    pub body: Xdr<'a>,
}

impl Call<'_> {
    /// A call of which no more than this is remembered.
    pub fn bare(id: u32, version: u32) -> Self {
        let (program, protection) = (NFS_PROGRAM, Protection::None);
        Self { id, program, version, procedure: 0, credentials: &[], protection, body: Xdr(&[]) }
    }
}

pub(super) struct Reply<'a> {
    pub id: u32,
    pub is_denied: bool,
    /// `None` unless the procedure was run.
    pub body: Option<Xdr<'a>>,
}

pub(super) enum Message<'a> {
    Call(Call<'a>),
    Reply(Reply<'a>),
}

impl<'a> Message<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut xdr = Xdr(bytes);
        let id = xdr.word()?;
        match (xdr.word()?, xdr.word()?) {
            (CALL, RPC_VERSION) => {
                let (program, version, procedure, start) = (xdr.word()?, xdr.word()?, xdr.word()?, xdr.0);
                xdr.skip("wo")?;
                let credentials = &start[..start.len() - xdr.0.len()];
                let protection = Protection::of(Xdr(credentials))?;
                xdr.skip("wo")?;
                Some(Self::Call(Call { id, program, version, procedure, credentials, protection, body: xdr }))
            }
            (REPLY, 0) => {
                xdr.skip("wo")?;
                let was_run = xdr.word()? == 0;
                Some(Self::Reply(Reply { id, is_denied: false, body: was_run.then_some(xdr) }))
            }
            (REPLY, 1) => Some(Self::Reply(Reply { id, is_denied: true, body: None })),
            _ => None,
        }
    }
}

/// How many bytes [`is_call`] and [`is_reply`] need.
pub(super) const START_SIZE: usize = 20;

fn words(start: &[u8; START_SIZE]) -> [u32; START_SIZE / 4] {
    std::array::from_fn(|at| u32::from_be_bytes(start.as_chunks().0[at]))
}

/// Whether a call to NFS starts so, or if `may_be_other`, to any of the programs that Sun assigned.
pub(super) fn is_call(start: &[u8; START_SIZE], may_be_other: bool) -> bool {
    match words(start) {
        [_, CALL, RPC_VERSION, NFS_PROGRAM, 2..=4] => true,
        [_, CALL, RPC_VERSION, 100_000..=100_999, _] => may_be_other,
        _ => false,
    }
}

/// Whether a reply to an accepted call starts so.
pub(super) fn is_reply(start: &[u8; START_SIZE]) -> bool {
    matches!(words(start), [_, REPLY, 0, 0, 0] | [_, REPLY, 0, 2 | 3 | AUTH_GSS, 1..=400])
}
