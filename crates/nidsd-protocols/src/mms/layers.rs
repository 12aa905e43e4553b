//! Finds MMS's messages under OSI's session (X.225), presentation (X.226) and association (X.227) layers.

use crate::ber::Element;
use crate::reader::Reader;

/// The type of the session layer's units that give tokens and that carry data. One of each come together.
pub(super) const TRANSFER: u8 = 1;
pub(super) const CONNECT: u8 = 13;
pub(super) const ACCEPT: u8 = 14;

/// Calls `found` with each MMS message in one of COTP's. `None` if some layer can't be read.
pub(super) fn find_messages(bytes: &[u8], mut found: impl FnMut(&[u8])) -> Option<()> {
    let mut reader = Reader(bytes);
    let (user_data, is_association) = match unit(&mut reader)? {
        (TRANSFER, _) => {
            unit(&mut reader).filter(|(kind, _)| *kind == TRANSFER)?;
            (child(reader.0, &[0x61])?, false)
        }
        (CONNECT | ACCEPT, parameters) => {
            let mut parameters = Reader(parameters);
            let (_, data) =
                std::iter::from_fn(|| unit(&mut parameters)).find(|it| matches!(it.0, 0xc1 | 0xc2))?;
            ([0x31, 0xa2, 0x61].into_iter().try_fold(data, |bytes, tag| child(bytes, &[tag]))?, true)
        }
        // The others end or refuse a session.
        _ => return Some(()),
    };
    for (_, list) in children(user_data) {
        let value = child(list, SINGLE_VALUE)?;
        let path: &[&[u8]] =
            if is_association { &[&[0x60, 0x61], &[0xbe], &[0x28], SINGLE_VALUE] } else { &[] };
        found(path.iter().try_fold(value, |bytes, tags| child(bytes, tags))?);
    }
    Some(())
}

/// A value may be sent as ASN.1 or as its octets.
const SINGLE_VALUE: &[u8] = &[0xa0, 0x81];

/// The service of a confirmed request or response.
pub(super) fn service(mut message: &[u8]) -> Option<u32> {
    let confirmed = Element::take(&mut message).filter(|it| matches!(it.context_tag(), Some(0 | 1)))?;
    // It is the first field with a tag of MMS's own.
    confirmed.children().find_map(|field| field.context_tag())
}

/// A session unit's or parameter's code and contents.
fn unit<'a>(reader: &mut Reader<'a>) -> Option<(u8, &'a [u8])> {
    let code = reader.u8()?;
    let length = match reader.u8()? {
        0xff => reader.u16()?,
        length => length.into(),
    };
    Some((code, reader.bytes(reader.0.len().min(length.into()))?))
}

/// Each value's first byte, and its contents.
fn children(mut bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || Some((*bytes.first()?, Element::take(&mut bytes)?.contents())))
}

fn child<'a>(bytes: &'a [u8], tags: &[u8]) -> Option<&'a [u8]> {
    children(bytes).find(|(tag, _)| tags.contains(tag)).map(|(_, contents)| contents)
}
