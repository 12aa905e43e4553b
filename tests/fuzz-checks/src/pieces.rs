//! An input as a list of pieces. A separator survives insertions and deletions, which a length would not.

const SEPARATOR: &[u8] = b"\xf5\xc1\xf7";

/// Each piece is a byte that says what to do with it, then its own bytes.
pub fn split(input: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    let mut start = 0;
    memchr::memmem::find_iter(input, SEPARATOR).chain([input.len()]).filter_map(move |end| {
        let piece = &input[std::mem::replace(&mut start, end + SEPARATOR.len())..end];
        piece.split_first().map(|(&kind, bytes)| (kind, bytes))
    })
}

pub fn join(pieces: impl IntoIterator<Item = (u8, Vec<u8>)>) -> Vec<u8> {
    let pieces: Vec<_> = pieces.into_iter().map(|(kind, bytes)| [vec![kind], bytes].concat()).collect();
    pieces.join(SEPARATOR)
}
