//! Finds one content in one window.

use nidsd_rules::Content;

/// Below this, setting a search up costs more than trying every place.
const SHORT_WINDOW: usize = 12;

/// The first place at or after `from` where the content starts.
#[inline]
pub(super) fn find(content: &Content, window: &[u8], from: usize) -> Option<usize> {
    let needle = &*content.bytes;
    let last = window.len().checked_sub(needle.len()).filter(|&last| from <= last)?;
    let is_at = |at: usize| {
        let here = &window[at..at + needle.len()];
        if content.nocase {
            here.eq_ignore_ascii_case(needle)
        } else {
            here[0] == needle[0] && here == needle
        }
    };
    if last - from < SHORT_WINDOW {
        return (from..=last).find(|&at| is_at(at));
    }
    if !content.nocase && needle.len() > 1 && last - from > 256 {
        return memchr::memmem::find(&window[from..], needle).map(|at| from + at);
    }
    let probe = if last - from > 64 { rarest(needle) } else { 0 };
    let (byte, places) = (needle[probe], &window[from + probe..=last + probe]);
    let (one, other) =
        if content.nocase { (byte.to_ascii_lowercase(), byte.to_ascii_uppercase()) } else { (byte, byte) };
    memchr::memchr2_iter(one, other, places).map(|at| from + at).find(|&at| is_at(at))
}

fn rarest(needle: &[u8]) -> usize {
    const COMMONEST_FIRST: &[u8] = b"\0 etaoinsr0lc/.d\"mp1h-u=2g\r\n,fb\xff<>:;wvy3()_k4x5869&7jqz";
    const RARITY: [u8; 256] = {
        let (mut table, mut rank) = ([u8::MAX; 256], 0);
        while rank < COMMONEST_FIRST.len() {
            table[COMMONEST_FIRST[rank] as usize] = rank as u8;
            table[COMMONEST_FIRST[rank].to_ascii_uppercase() as usize] = rank as u8;
            rank += 1;
        }
        table
    };
    (0..needle.len().min(32)).max_by_key(|&at| RARITY[usize::from(needle[at])]).unwrap_or(0)
}
