//! The arguments and results of versions 2 (RFC 1094) and 3 (RFC 1813).
//!
//! Each function fills in what it can, and returns `None` if the rest is missing.

use super::operation::{Action, Outcome, Request, Stretch};
use super::xdr::Xdr;

pub(super) const NULL: u32 = 0;
pub(super) const GETATTR: u32 = 1;
pub(super) const READ: u32 = 6;
pub(super) const WRITE_V2: u32 = 8;

const HANDLE_SIZE_V2: usize = 32;
const ATTRIBUTES_SIZE_V3: usize = 84;

/// The procedures whose arguments are read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Attributes,
    LookUp,
    Access,
    Read,
    Write,
    Create,
    /// MKDIR, REMOVE and RMDIR.
    ByName,
    Rename,
    List,
    Commit,
}

fn kind_of(version: u32, procedure: u32) -> Option<Kind> {
    Some(match (version, procedure) {
        (_, GETATTR | 2) => Kind::Attributes,
        (2, 4) | (3, 3) => Kind::LookUp,
        (3, 4) => Kind::Access,
        (_, READ) => Kind::Read,
        (3, 7) => Kind::Write,
        (2, 9) | (3, 8) => Kind::Create,
        (2, 10 | 14 | 15) | (3, 9 | 12 | 13) => Kind::ByName,
        (2, 11) | (3, 14) => Kind::Rename,
        (3, 17) => Kind::List,
        (3, 21) => Kind::Commit,
        _ => return None,
    })
}

fn handle<'a>(version: u32, xdr: &mut Xdr<'a>) -> Option<&'a [u8]> {
    if version == 2 { xdr.fixed(HANDLE_SIZE_V2) } else { xdr.handle() }
}

pub(super) fn read_arguments<'a>(version: u32, xdr: &mut Xdr<'a>, request: &mut Request<'a>) -> Option<()> {
    let Some(kind) = kind_of(version, request.procedure) else { return Some(()) };
    request.handle = handle(version, xdr)?;
    if matches!(kind, Kind::LookUp | Kind::Create | Kind::ByName | Kind::Rename) {
        request.name = xdr.name()?;
    }
    request.action = match kind {
        Kind::Attributes => Action::Touch,
        Kind::LookUp => Action::LookUp,
        Kind::Access => Action::Access,
        Kind::Read => Action::Read { offset: if version == 2 { xdr.word()?.into() } else { xdr.hyper()? } },
        Kind::Write => {
            let (offset, _count) = (xdr.hyper()?, xdr.word()?);
            Action::Write { offset, stability: xdr.word()?, data: xdr.data()? }
        }
        Kind::Create => Action::Create,
        Kind::ByName => Action::Other,
        Kind::Rename => Action::Rename(handle(version, xdr).and_then(|_| xdr.name())?),
        Kind::List => Action::List,
        Kind::Commit => Action::Commit,
    };
    Some(())
}

pub(super) fn read_results<'a>(
    version: u32,
    procedure: u32,
    xdr: &mut Xdr<'a>,
    outcome: &mut Outcome<'a>,
) -> Option<()> {
    outcome.status = Some(if procedure == NULL { 0 } else { xdr.word()? });
    match kind_of(version, procedure).filter(|_| outcome.status == Some(0)) {
        Some(Kind::Create) if version == 3 => outcome.handle = optional_handle(xdr)?,
        Some(Kind::LookUp | Kind::Create) => outcome.handle = Some(handle(version, xdr)?),
        Some(Kind::Read) => {
            if version == 2 {
                xdr.skip("wwwww")?;
                outcome.size = Some(xdr.word()?.into());
                xdr.skip("wwwwwhhh")?;
            } else {
                skip_attributes(xdr)?;
                xdr.skip("w")?;
                outcome.is_end = xdr.flag()?;
            }
            outcome.stretches.push(Stretch { offset: None, data: xdr.data()? });
        }
        Some(Kind::List) => {
            skip_attributes(xdr)?;
            xdr.skip("h")?;
            while xdr.flag()? {
                let (_file, name, _cookie) = (xdr.hyper()?, xdr.name()?, xdr.hyper()?);
                skip_attributes(xdr)?;
                outcome.entries.extend(optional_handle(xdr)?.map(|handle| (handle, name)));
            }
        }
        _ => {}
    }
    Some(())
}

fn skip_attributes(xdr: &mut Xdr<'_>) -> Option<()> {
    let size = if xdr.flag()? { ATTRIBUTES_SIZE_V3 } else { 0 };
    xdr.fixed(size).map(drop)
}

fn optional_handle<'a>(xdr: &mut Xdr<'a>) -> Option<Option<&'a [u8]>> {
    Some(if xdr.flag()? { Some(xdr.handle()?) } else { None })
}
