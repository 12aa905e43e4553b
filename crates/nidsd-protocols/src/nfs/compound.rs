//! The operations in a compound of version 4.0 (RFC 7530), 4.1 (RFC 8881) or 4.2 (RFC 7862).
//!
//! An operation doesn't state its length, so reading stops at one whose layout is not known here. Each function adds
//! what it can, and returns `None` if the rest is missing.

use super::operation::{Action, Outcome, Request, Stretch};
use super::xdr::Xdr;

pub(super) const COMPOUND: u32 = 1;
/// Servers allow far fewer.
const MOST_OPERATIONS: usize = 1024;

const CLOSE: u32 = 4;
const COMMIT: u32 = 5;
const CREATE: u32 = 6;
const GETFH: u32 = 10;
const LOCK: u32 = 12;
const LOOKUP: u32 = 15;
const LOOKUPP: u32 = 16;
const OPEN: u32 = 18;
const PUTFH: u32 = 22;
const PUTPUBFH: u32 = 23;
const PUTROOTFH: u32 = 24;
pub(super) const READ: u32 = 25;
const READDIR: u32 = 26;
const REMOVE: u32 = 28;
const RENAME: u32 = 29;
const RESTOREFH: u32 = 31;
const SAVEFH: u32 = 32;
const WRITE: u32 = 38;
const READ_PLUS: u32 = 68;

/// For [`Xdr::skip`]: what is left of an operation's arguments and of its results, once the fields of interest and
/// those of varying form have been read.
fn layouts(operation: u32) -> Option<[&'static str; 2]> {
    Some(match operation {
        3 => ["w", "ww"], // ACCESS
        CLOSE => ["ws", "s"],
        COMMIT => ["hw", "h"],
        CREATE => ["bo", "whhb"],
        7 | 30 => ["h", ""], // DELEGPURGE, RENEW
        8 | 45 => ["s", ""], // DELEGRETURN, FREE_STATEID
        9 => ["b", "bo"],    // GETATTR
        11 => ["o", "whh"],  // LINK
        LOCK => ["", "s"],
        13 => ["whhho", ""],   // LOCKT
        14 => ["wwshh", "s"],  // LOCKU
        17 | 37 => ["bo", ""], // NVERIFY, VERIFY
        19 | 58 => ["w", ""],  // OPENATTR, RECLAIM_COMPLETE
        20 => ["sw", "s"],     // OPEN_CONFIRM
        21 => ["swww", "s"],   // OPEN_DOWNGRADE
        READ | READ_PLUS => ["w", ""],
        READDIR => ["hhwwb", "w"],
        27 => ["", "o"], // READLINK
        REMOVE => ["", "whh"],
        RENAME => ["", "whhwhh"],
        34 => ["sbo", "b"],     // SETATTR
        35 => ["howoow", "hh"], // SETCLIENTID
        36 => ["hh", ""],       // SETCLIENTID_CONFIRM
        WRITE => ["", "wwh"],
        39 => ["ho", ""],          // RELEASE_LOCKOWNER
        53 => ["swwww", "swwwww"], // SEQUENCE
        59 | 62 => ["shh", ""],    // ALLOCATE, DEALLOCATE
        69 => ["shw", "wh"],       // SEEK
        GETFH | LOOKUP | LOOKUPP | OPEN | PUTFH | PUTPUBFH | PUTROOTFH | RESTOREFH | SAVEFH => ["", ""],
        _ => return None,
    })
}

/// The file that operations act on: a handle, or a name under that handle.
#[derive(Clone, Copy, Default)]
struct Current<'a> {
    handle: &'a [u8],
    name: &'a [u8],
}

pub(super) fn read_arguments<'a>(xdr: &mut Xdr<'a>, requests: &mut impl Extend<Request<'a>>) -> Option<()> {
    xdr.skip("ow")?;
    let (mut current, mut saved) = (Current::default(), Current::default());
    for place in 0..MOST_OPERATIONS.min(xdr.word()? as usize) {
        let operation = xdr.word()?;
        let Some([rest, _]) = layouts(operation) else { break };
        let Current { handle, name } = current;
        let mut add =
            |procedure, name, action| requests.extend([Request { place, procedure, handle, name, action }]);
        match operation {
            PUTFH => current = Current { handle: xdr.handle()?, name: &[] },
            PUTPUBFH | PUTROOTFH | LOOKUPP => current = Current::default(),
            SAVEFH => saved = current,
            RESTOREFH => current = saved,
            LOOKUP => current.name = xdr.name()?,
            OPEN => current.name = opened_name(xdr)?.unwrap_or(name),
            GETFH if !name.is_empty() => add(operation, name, Action::Identify),
            CLOSE => add(operation, name, Action::Close),
            COMMIT => add(operation, name, Action::Commit),
            CREATE => {
                skip_choice(xdr, &["", "", "", "ww", "ww", "o"])?;
                current.name = xdr.name()?;
                add(operation, current.name, Action::Other);
            }
            REMOVE => add(operation, xdr.name()?, Action::Other),
            RENAME => add(operation, xdr.name()?, Action::Rename(xdr.name()?)),
            READ | READ_PLUS => {
                add(READ, name, Action::Read { offset: xdr.skip("s").and_then(|()| xdr.hyper())? })
            }
            WRITE => {
                xdr.skip("s")?;
                add(
                    WRITE,
                    name,
                    Action::Write { offset: xdr.hyper()?, stability: xdr.word()?, data: xdr.data()? },
                );
            }
            LOCK => xdr.skip("wwhh").and_then(|()| skip_choice(xdr, &["sw", "wswho"]))?,
            _ => {}
        }
        xdr.skip(rest)?;
    }
    Some(())
}

/// Passes over a union, given the layout of each arm from 0 on. Later arms are empty.
fn skip_choice(xdr: &mut Xdr<'_>, arms: &[&str]) -> Option<()> {
    let arm = xdr.word()? as usize;
    xdr.skip(arms.get(arm).unwrap_or(&""))
}

/// Reads the arguments of OPEN. They have no name if the current file is opened.
fn opened_name<'a>(xdr: &mut Xdr<'a>) -> Option<Option<&'a [u8]>> {
    xdr.skip("wwwho")?;
    if xdr.flag()? {
        skip_choice(xdr, &["bo", "bo", "h", "hbo"])?;
    }
    let claim = xdr.word()?;
    xdr.skip(match claim {
        1 => "w",
        2 | 5 => "s",
        _ => "",
    })?;
    Some(if matches!(claim, 0 | 2 | 3) { Some(xdr.name()?) } else { None })
}

/// Adds an outcome for each operation that was run.
pub(super) fn read_results<'a>(xdr: &mut Xdr<'a>, outcomes: &mut Vec<Outcome<'a>>) -> Option<()> {
    xdr.skip("wo")?;
    for _ in 0..MOST_OPERATIONS.min(xdr.word()? as usize) {
        let (operation, status) = (xdr.word()?, xdr.word()?);
        outcomes.push(Outcome { status: Some(status), ..Outcome::default() });
        // A failure ends the compound.
        let Some([_, rest]) = layouts(operation).filter(|_| status == 0) else { break };
        read_result(operation, xdr, outcomes.last_mut()?)?;
        xdr.skip(rest)?;
    }
    Some(())
}

fn read_result<'a>(operation: u32, xdr: &mut Xdr<'a>, outcome: &mut Outcome<'a>) -> Option<()> {
    match operation {
        GETFH => outcome.handle = Some(xdr.handle()?),
        READ => {
            outcome.is_end = xdr.flag()?;
            outcome.stretches.push(Stretch { offset: None, data: xdr.data()? });
        }
        READ_PLUS => {
            outcome.is_end = xdr.flag()?;
            for _ in 0..xdr.word()? {
                let (is_hole, offset) = (xdr.flag()?, Some(xdr.hyper()?));
                match is_hole {
                    true => xdr.skip("h")?,
                    false => outcome.stretches.push(Stretch { offset, data: xdr.data()? }),
                }
            }
        }
        READDIR => {
            xdr.skip("h")?;
            while xdr.flag()? {
                xdr.skip("hobo")?;
            }
        }
        OPEN => {
            xdr.skip("swhhwb")?;
            // The delegation: for reading, for writing, or why there is none.
            match xdr.word()? {
                1 | 4 => xdr.skip("swwwwo")?,
                2 | 5 => xdr.skip("swwhwwwo")?,
                3 => skip_choice(xdr, &["", "w", "w"])?,
                _ => {}
            }
        }
        _ => {}
    }
    Some(())
}
