//! The buffers that belong to no one protocol. They have the same ids in all.

use nidsd_types::RangeSet;
use nidsd_types::grammar::{Parsed, comparison, size, unquoted};

use crate::buffer::{BufferSet, buffers};
use crate::keyword::{FieldKeyword, FieldTest, Syntax};

buffers! {
    from 0;
    EVENT = word(BOTH, &["app-layer-event"], "the anomaly that a parser found");
    FILE_DATA = bytes(BOTH, &["file.data", "file_data"], "each file, decoded and decompressed")
        .telling(13, 60).streamed().in_snort();
    FILE_NAME = bytes(BOTH, &["file.name"], "each file's name");
    FILE_MAGIC = bytes(BOTH, &["file.magic"], "each file's type, as `file` describes it");
    FILE_TYPE = internal(BOTH, &["file type"], "each of a file's types, by Snort's names");
    FILE_SIZE = internal(BOTH, &["file size"], "each file's size, once it has ended");
    FILE_MD5 = internal(BOTH, &["file md5"], "each whole file's MD5");
    FILE_SHA1 = internal(BOTH, &["file sha1"], "each whole file's SHA-1");
    FILE_SHA256 = internal(BOTH, &["file sha256"], "each whole file's SHA-256");
    FRAME = internal(BOTH, &["frame"], "each frame's bytes").telling(10, 60).streamed();
    FRAME_TYPE = internal(BOTH, &["frame type"], "each frame's protocol and name");
    EXTRACT = internal(BOTH, &["extracted value"], "each value that Snort 3 extracts, after the byte of its kind")
        .telling(10, 60);
}

/// The first byte of a value of [`EXTRACT`]. These share one buffer, since HTTP/2 has no more ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Extract {
    /// `name=value`, decoded.
    Parameter,
    Trailers,
    Scripts,
    Macros,
}

impl Extract {
    pub const ALL: [Self; 4] = [Self::Parameter, Self::Trailers, Self::Scripts, Self::Macros];
}

/// Those for which a file is followed to its end, whatever the limit on bodies.
pub const OF_WHOLE_FILES: BufferSet =
    BufferSet::of(&[FILE_MAGIC, FILE_TYPE, FILE_SIZE, FILE_MD5, FILE_SHA1, FILE_SHA256]);
/// Those that the file service fills.
pub const FILES: BufferSet = BufferSet::of(&[FILE_DATA, FILE_NAME, EXTRACT]).union(OF_WHOLE_FILES);

/// Set in [`FILE_SIZE`] for a file that was cut, which is at least as large as the other bits say.
pub(crate) const CUT_SIZE: u64 = 1 << 63;

pub const KEYWORDS: &[FieldKeyword] = &[
    FieldKeyword::new(
        &["filename"],
        "A file's name holds this text, in either case.",
        FILE_NAME,
        Syntax::Text { nocase: true },
    ),
    FieldKeyword::new(
        &["fileext"],
        "A file's name ends in this extension, in either case.",
        FILE_NAME,
        Syntax::Extension,
    ),
    FieldKeyword::new(
        &["filemagic"],
        "A file's type, as `file` describes it, holds this text, in either case.",
        FILE_MAGIC,
        Syntax::Text { nocase: true },
    ),
    FieldKeyword::new(
        &["filesize"],
        "Compares a file's size. One that was cut passes only a lower bound.",
        FILE_SIZE,
        Syntax::Tests(file_size),
    ),
    FieldKeyword::new(
        &["file_type"],
        "A file has one of these types, such as `MSEXE` or `PDF,1.6,1.7`.",
        FILE_TYPE,
        Syntax::Tests(file_type),
    )
    .in_snort(),
];

fn file_size(value: &str) -> Parsed<Vec<FieldTest>> {
    let sizes = comparison(value, false, size)?;
    let cut = match sizes.ranges().last() {
        Some(&(least, u64::MAX)) => RangeSet::range(least | CUT_SIZE, u64::MAX),
        _ => RangeSet::default(),
    };
    Ok(vec![FieldTest::Number(sizes.intersection(&RangeSet::range(0, CUT_SIZE - 1)).union(&cut))])
}

/// Snort 3 separates types with spaces, and Snort 2 with bars.
fn file_type(value: &str) -> Parsed<Vec<FieldTest>> {
    let mut words = Vec::new();
    for entry in unquoted(value).to_ascii_lowercase().split([' ', '|']).filter(|entry| !entry.is_empty()) {
        let (name, versions) = entry.split_once(',').unwrap_or((entry, ""));
        if !nidsd_files::snort_types().any(|known| known.eq_ignore_ascii_case(name)) {
            let known = Vec::from_iter(nidsd_files::snort_types()).join(", ");
            return Err(format!(
                "nidsd doesn't know the type `{}`; it knows {known}",
                name.to_ascii_uppercase()
            ));
        }
        match (name, versions) {
            (_, "") => words.push(name.to_owned()),
            ("pdf", _) => words.extend(versions.split(',').map(|version| format!("{name},{version}"))),
            _ => return Err("nidsd tells versions apart only for PDF".into()),
        }
    }
    match words.is_empty() {
        true => Err("expected a type".into()),
        false => Ok(vec![FieldTest::OneOf { words, negated: false }]),
    }
}
