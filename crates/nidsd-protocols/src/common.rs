//! The buffers that belong to no one protocol. They have the same ids in all.

use crate::buffer::{BufferSet, buffers};
use crate::keyword::{FieldKeyword, Syntax};

buffers! {
    from 0;
    EVENT = word(BOTH, &["app-layer-event"], "the anomaly that a parser found");
    FILE_DATA = bytes(BOTH, &["file.data", "file_data"], "each file, decoded and decompressed")
        .telling(13, 60).streamed().in_snort();
    FILE_NAME = bytes(BOTH, &["file.name"], "each file's name");
}

/// Those that the file service fills.
pub const FILES: BufferSet = BufferSet::of(&[FILE_DATA, FILE_NAME]);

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
];
