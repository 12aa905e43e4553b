//! Encryption types: their names, which are weak, and the keyword that tests a ticket's.
//!
//! A type is a signed 32-bit number, and a buffer holds its bits as an unsigned one.

use nidsd_types::RangeSet;
use nidsd_types::grammar::{Parsed, choice, negation, unquoted};

use super::buffers::TICKET_ENCRYPTION;
use crate::keyword::{FieldKeyword, FieldTest, Syntax};

pub(super) const KEYWORD: FieldKeyword = FieldKeyword::new(
    &["krb5.ticket_encryption"],
    "The Kerberos ticket's encryption type is `weak`, `!weak`, or one of a list of names and numbers.",
    TICKET_ENCRYPTION,
    Syntax::Tests(|value| Ok(vec![FieldTest::Number(types(value)?)])),
);

/// AES and Camellia. RFC 6649 and RFC 8429 deprecate DES, triple DES and RC4.
const STRONG: [(u64, u64); 2] = [(17, 20), (25, 26)];

/// IANA's types, then Microsoft's private ones, as EVE spells them.
#[rustfmt::skip]
const NAMES: &[(&str, i32)] = &[
    ("des-cbc-crc", 1), ("des-cbc-md4", 2), ("des-cbc-md5", 3), ("des3-cbc-md5", 5), ("des3-cbc-sha1", 7),
    ("dsaWithSHA1-CmsOID", 9), ("md5WithRSAEncryption-CmsOID", 10), ("sha1WithRSAEncryption-CmsOID", 11),
    ("rc2CBC-EnvOID", 12), ("rsaEncryption-EnvOID", 13), ("rsaES-OAEP-ENV-OID", 14),
    ("des-ede3-cbc-Env-OID", 15), ("des3-cbc-sha1-kd", 16), ("aes128-cts-hmac-sha1-96", 17),
    ("aes256-cts-hmac-sha1-96", 18), ("aes128-cts-hmac-sha256-128", 19), ("aes256-cts-hmac-sha384-192", 20),
    ("rc4-hmac", 23), ("rc4-hmac-exp", 24), ("camellia128-cts-cmac", 25), ("camellia256-cts-cmac", 26),
    ("subkey-keymaterial", 65),
    ("rc4-md4", -128), ("rc4-plain2", -129), ("rc4-lm", -130), ("rc4-sha", -131), ("des-plain", -132),
    ("rc4-hmac-OLD", -133), ("rc4-plain-OLD", -134), ("rc4-hmac-OLD-exp", -135), ("rc4-plain-OLD-exp", -136),
    ("rc4-plain", -140), ("rc4-plain-exp", -141),
];

pub(super) fn is_weak(kind: u64) -> bool {
    !STRONG.iter().any(|&(low, high)| (low..=high).contains(&kind))
}

pub(super) fn name(kind: u64) -> String {
    let kind = kind as i32;
    let known = NAMES.iter().find(|&&(_, known)| known == kind);
    known.map_or_else(|| format!("EncryptionType({kind})"), |&(name, _)| name.into())
}

fn types(value: &str) -> Parsed<RangeSet<u64>> {
    let (negated, value) = negation(unquoted(value).trim());
    let mut set = RangeSet::default();
    for word in value.split([',', ' ']).filter(|word| !word.is_empty()) {
        set = set.union(&match word {
            "weak" => RangeSet::from_iter(STRONG).complement(),
            _ => RangeSet::one(word.parse().or_else(|_| choice(word, NAMES))?.cast_unsigned().into()),
        });
    }
    if set.is_empty() {
        return Err("expected `weak`, `!weak` or a list of encryption types".into());
    }
    Ok(if negated { set.complement() } else { set })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_keyword_takes_weak_names_and_numbers() {
        let passing = |value| {
            let set = types(value).unwrap();
            Vec::from_iter([-128, 3, 18, 23, 26, 99].into_iter().filter(|&n| set.contains((n as u32).into())))
        };
        assert_eq!(passing("weak"), [-128, 3, 23, 99]);
        assert_eq!(passing("! weak"), [18, 26]);
        assert_eq!(passing("rc4-hmac, -128 18"), [-128, 18, 23]);
        assert!(["", "!", "rot13", "4294967296"].iter().all(|value| types(value).is_err()));
    }

    #[test]
    fn a_type_without_a_name_shows_its_number() {
        let names = [23, -128, -7].map(|kind: i32| name(kind.cast_unsigned().into()));
        assert_eq!(names, ["rc4-hmac", "rc4-md4", "EncryptionType(-7)"]);
    }
}
