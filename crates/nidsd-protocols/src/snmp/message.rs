//! One message: RFC 1157 for version 1, RFC 1901 and 3416 for 2c, and RFC 3412 and 3414 for 3.

use crate::ber::Element;

const RESPONSE: u32 = 2;
const TRAP_V1: u32 = 4;
const REPORT: u32 = 8;
const USER_BASED_SECURITY: i32 = 3;

#[derive(Default)]
pub(super) struct Message<'a> {
    /// As users count them, from 1.
    pub version: u8,
    pub community: Option<&'a [u8]>,
    pub user: Option<&'a [u8]>,
    pub has_unknown_security_model: bool,
    pub is_encrypted: bool,
    pub pdu: Option<Pdu<'a>>,
    is_whole: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Pdu<'a> {
    pub kind: u32,
    fields: Element<'a>,
}

/// The fields that only a trap of version 1 has.
pub(super) struct Trap<'a> {
    pub enterprise: &'a [u8],
    pub address: &'a [u8],
    pub kind: u32,
}

impl<'a> Message<'a> {
    /// Reads what it can. `None` means that the bytes don't start with a known version.
    pub fn parse(mut bytes: &'a [u8]) -> Option<Self> {
        let whole = Element::take(&mut bytes).filter(Element::is_sequence)?;
        let mut fields = whole.children();
        let message = match fields.next()?.integer()? {
            number @ (0 | 1) => Self {
                version: number as u8 + 1,
                community: fields.next().and_then(Element::string),
                pdu: fields.next().and_then(Pdu::new),
                ..Self::default()
            },
            3 => Self::version_3([(); 3].map(|()| fields.next())),
            _ => return None,
        };
        Some(Self { is_whole: whole.is_whole, ..message })
    }

    fn version_3([header, security, data]: [Option<Element<'a>>; 3]) -> Self {
        let model = header.and_then(|header| header.child(3)?.integer());
        let security = security.filter(|_| model == Some(USER_BASED_SECURITY));
        Self {
            version: 3,
            user: security.and_then(|security| security.inner()?.child(3)?.string()),
            has_unknown_security_model: model.is_some_and(|model| model != USER_BASED_SECURITY),
            is_encrypted: data.is_some_and(|data| !data.is_sequence()),
            pdu: data.filter(Element::is_sequence).and_then(|scoped| Pdu::new(scoped.child(2)?)),
            ..Self::default()
        }
    }

    /// It is whole, and has each part that its version requires.
    pub fn is_sound(&self) -> bool {
        self.is_whole
            && (self.community.or(self.user).is_some() || self.has_unknown_security_model)
            && (self.is_encrypted || self.pdu.and_then(Pdu::bindings).is_some_and(|list| list.is_whole))
    }
}

impl<'a> Pdu<'a> {
    fn new(fields: Element<'a>) -> Option<Self> {
        Some(Self { kind: fields.context_tag().filter(|&kind| kind <= REPORT)?, fields })
    }

    pub fn is_answer(self) -> bool {
        matches!(self.kind, RESPONSE | REPORT)
    }

    pub fn trap(self) -> Option<Trap<'a>> {
        let mut fields = (self.kind == TRAP_V1).then(|| self.fields.children())?;
        Some(Trap {
            enterprise: fields.next()?.string()?,
            address: fields.next()?.string()?,
            kind: fields.next()?.integer()?.cast_unsigned(),
        })
    }

    fn bindings(self) -> Option<Element<'a>> {
        self.fields.child(if self.kind == TRAP_V1 { 5 } else { 3 }).filter(Element::is_sequence)
    }

    /// The encoded object identifier of each variable.
    pub fn variables(self) -> impl Iterator<Item = &'a [u8]> {
        self.bindings()
            .into_iter()
            .flat_map(Element::children)
            .filter_map(|binding| binding.inner()?.string())
    }
}
