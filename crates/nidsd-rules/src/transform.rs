//! The changes that a buffer can go through before it is tested.

use std::sync::Arc;

use crate::check::RegexSource;

/// A change made to a buffer before its checks see it. Where one picks a part that a value lacks, that value fails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transform {
    DotPrefix,
    Lowercase,
    Uppercase,
    StripWhitespace,
    CompressWhitespace,
    UrlDecode,
    Md5,
    Sha1,
    Sha256,
    HeaderLowercase,
    StripPseudoHeaders,
    Xor(Box<[u8]>),
    FromBase64 {
        offset: usize,
        length: usize,
        skip_foreign: bool,
        strict: bool,
    },
    /// Decompresses gzip, or else zlib's format, up to this many bytes.
    Inflate {
        is_gzip: bool,
        most: usize,
    },
    /// The first capture group.
    Capture(Arc<RegexSource>),
    /// The registered domain, by the public suffix list.
    Domain,
    /// The public suffix.
    Tld,
    /// The values of the header lines of this lower-case name, joined by commas.
    HeaderField(Box<[u8]>),
    UriPart(UriPart),
    /// Decodes `%XX`, but not `+`.
    PercentDecode,
    /// What follows these first bytes.
    After {
        prefix: Box<[u8]>,
        nocase: bool,
    },
    Slice {
        start: usize,
        end: usize,
    },
    /// Of header lines, the address of the client behind a proxy.
    TrueClient,
    /// A GTP message's information element of this type.
    GtpElement(u8),
    /// This and the next two give a number, for [`crate::Check::Number`].
    Measure(HeaderMeasure),
    Decimal,
    /// The byte at this offset.
    Byte(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UriPart {
    Scheme,
    Host,
    Port,
    Path,
    Query,
    Fragment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeaderMeasure {
    Lines,
    LongestLine,
    Cookies,
}
