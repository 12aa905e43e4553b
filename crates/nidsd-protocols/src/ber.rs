//! Walks ASN.1 values, even in a message whose end is missing.
//!
//! Kerberos prescribes DER, and LDAP and SNMP definite lengths. Servers accept BER's other forms, so those are read too.

use asn1_rs::{Any, Class, FromBer, Header, Tag};

use crate::parser::Verdict;

/// One value.
#[derive(Clone, Copy)]
pub(crate) struct Element<'a> {
    class: Class,
    tag: Tag,
    contents: &'a [u8],
    /// All of its contents are there.
    pub is_whole: bool,
}

impl<'a> Element<'a> {
    /// Takes the next value off the front of `bytes`.
    pub fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let (header, contents, rest, is_whole) = match Any::from_ber(bytes) {
            Ok((rest, Any { header, data })) => (header, data, rest, true),
            Err(_) => Header::from_ber(bytes).map(|(start, header)| (header, start, &[][..], false)).ok()?,
        };
        *bytes = rest;
        Some(Self { class: header.class(), tag: header.tag(), contents, is_whole })
    }

    pub fn is_sequence(&self) -> bool {
        (self.class, self.tag) == (Class::Universal, Tag::Sequence)
    }

    pub fn is_boolean(&self) -> bool {
        (self.class, self.tag) == (Class::Universal, Tag::Boolean)
    }

    /// The number of its tag, if that is of the APPLICATION class.
    pub fn application_tag(&self) -> Option<u32> {
        (self.class == Class::Application).then_some(self.tag.0)
    }

    /// The number of its tag, if that is context-specific.
    pub fn context_tag(&self) -> Option<u32> {
        (self.class == Class::ContextSpecific).then_some(self.tag.0)
    }

    /// As much of its contents as is there.
    pub fn contents(self) -> &'a [u8] {
        self.contents
    }

    pub fn child(self, place: usize) -> Option<Self> {
        self.children().nth(place)
    }

    /// The child whose implicit tag is `[number]`.
    pub fn tagged(self, number: u32) -> Option<Self> {
        self.children().find(|child| child.context_tag() == Some(number))
    }

    pub fn children(mut self) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || Self::take(&mut self.contents))
    }

    /// The value that an explicit tag wraps.
    pub fn inner(self) -> Option<Self> {
        self.children().next()
    }

    /// The value of a SEQUENCE's field `[number]`.
    pub fn field(self, number: u32) -> Option<Self> {
        self.tagged(number)?.inner()
    }

    pub fn string(self) -> Option<&'a [u8]> {
        self.is_whole.then_some(self.contents)
    }

    pub fn integer(self) -> Option<i32> {
        self.number().filter(|_| self.tag == Tag::Integer)
    }

    /// Its contents as an integer, whatever its tag.
    pub fn number(self) -> Option<i32> {
        let (first, rest) = self.string()?.split_first()?;
        let append = |value: i32, &byte| Some(value.checked_mul(256)? | i32::from(byte));
        rest.iter().try_fold(first.cast_signed().into(), append)
    }
}

/// For a probe: passes over the tag and length at the front of `bytes`, if the tag is one that is expected.
pub(crate) fn enter(bytes: &mut &[u8], is_expected: impl Fn(u8) -> bool) -> Verdict {
    if bytes.first().is_some_and(|&tag| !is_expected(tag)) {
        return Verdict::No;
    }
    match Header::from_ber(bytes) {
        Ok((rest, _)) => {
            *bytes = rest;
            Verdict::Yes
        }
        Err(error) if error.is_incomplete() => Verdict::NeedMore,
        Err(_) => Verdict::No,
    }
}

/// The size that the value at the front of `bytes` claims, with its tag and length.
pub(crate) fn claimed_size(bytes: &[u8]) -> Option<usize> {
    let (rest, header) = Header::from_ber(bytes).ok()?;
    header.length().definite().ok()?.checked_add(bytes.len() - rest.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn element(mut bytes: &[u8]) -> Element<'_> {
        Element::take(&mut bytes).unwrap()
    }

    #[test]
    fn an_integer_has_a_sign_and_may_be_padded() {
        assert_eq!(element(&[2, 2, 0xff, 0x79]).integer(), Some(-135));
        assert_eq!(element(&[2, 6, 0, 0, 0, 0, 0, 23]).integer(), Some(23));
        for bad in [&[2, 0][..], &[2, 5, 1, 0, 0, 0, 23], &[2, 2, 1], &[4, 1, 1]] {
            assert_eq!(element(bad).integer(), None, "{bad:?}");
        }
    }

    #[test]
    fn a_field_is_found_whatever_the_form_of_the_lengths() {
        let second = |bytes| element(bytes).field(1).and_then(Element::integer);
        assert_eq!(second(&[0x30, 0x84, 0, 0, 0, 8, 0xa0, 0, 0xa1, 0x81, 3, 2, 1, 7]), Some(7));
        assert_eq!(second(&[0x30, 0x80, 0xa0, 0x80, 2, 1, 5, 0, 0, 0xa1, 3, 2, 1, 7, 0, 0]), Some(7));
    }

    #[test]
    fn the_fields_before_a_cut_are_read() {
        let sequence = element(&[0x30, 100, 0xa0, 3, 2, 1, 5, 0xa1, 9, 0x1b, 7, b'a']);
        assert!(!sequence.is_whole);
        assert_eq!(sequence.field(0).and_then(Element::integer), Some(5));
        assert_eq!(sequence.field(1).and_then(Element::string), None);
    }
}
