//! Finds one content in one window.
//!
//! Libraries first analyse the needle, which costs more than most of these searches do. This compares three of
//! its bytes at sixteen places at once, and the whole needle only where those agree.

use wide::u8x16;

const LANES: usize = 16;
const BLOCK: usize = 64;
const CASE_BIT: u8 = 0x20;
/// After this many vain comparisons the text is taken to be hostile, and a linear method takes over.
const MOST_FALSE_LEADS: usize = 256;

#[derive(Clone, Copy)]
pub(crate) struct Needle<'a> {
    pub bytes: &'a [u8],
    pub nocase: bool,
}

#[inline]
fn is_same(content: Needle<'_>, text: &[u8]) -> bool {
    if content.nocase { text.eq_ignore_ascii_case(content.bytes) } else { text == content.bytes }
}

#[inline(always)]
fn is_at(content: Needle<'_>, text: &[u8], at: usize) -> bool {
    (text[at] ^ content.bytes[0]) & !CASE_BIT == 0 && is_same(content, &text[at..at + content.bytes.len()])
}

/// The first place at or after `from` where the content starts.
#[inline(always)]
pub(crate) fn find(content: Needle<'_>, window: &[u8], from: usize) -> Option<usize> {
    let (needle, text) = (content.bytes, window.get(from..)?);
    let places = (text.len() + 1).checked_sub(needle.len())?;
    if places >= LANES {
        return find_by_probes(content, text, places).map(|at| from + at);
    }
    // An iterator's `find` is not inlined here, and most searches are of one place.
    let mut at = 0;
    while at < places && !is_at(content, text, at) {
        at += 1;
    }
    (at < places).then_some(from + at)
}

/// The last place where the content starts. It must be short, since hostile text costs its length at each place.
pub(crate) fn find_last(content: Needle<'_>, text: &[u8]) -> Option<usize> {
    let mut places = (text.len() + 1).checked_sub(content.bytes.len())?;
    let (probes, is_at) = (Probes::new(content, text, places), |&at: &usize| is_at(content, text, at));
    while let Some(first) = places.checked_sub(LANES) {
        let mut leads = probes.leads_at(first);
        while let Some(last) = leads.checked_ilog2() {
            if is_at(&(first + last as usize)) {
                return Some(first + last as usize);
            }
            leads ^= 1 << last;
        }
        places = first;
    }
    (0..places).rfind(is_at)
}

/// Three bytes of a needle, each with the text as seen from its offset.
struct Probes<'a> {
    texts: [&'a [u8]; 3],
    wanted: [u8; 3],
    case: u8,
}

impl<'a> Probes<'a> {
    #[inline(always)]
    fn new(Needle { bytes: needle, nocase }: Needle<'_>, text: &'a [u8], places: usize) -> Self {
        let case = if nocase { CASE_BIT } else { 0 };
        // Needles often start and end in padding, so the middle probe avoids the first byte's value.
        let middle =
            (needle.len() / 2..needle.len()).find(|&at| needle[at] != needle[0]).unwrap_or(needle.len() / 2);
        let last = needle.len() - 1;
        Self {
            texts: [&text[..places], &text[middle..][..places], &text[last..][..places]],
            wanted: [needle[0] | case, needle[middle] | case, needle[last] | case],
            case,
        }
    }

    /// A bit for each of the sixteen places from `first` where all three agree.
    #[inline(always)]
    fn leads_at(&self, first: usize) -> u32 {
        let agrees = |probe: usize| {
            let bytes = self.texts[probe][first..first + LANES].try_into().expect("it has that length");
            (u8x16::from_array(bytes) | u8x16::splat(self.case)).simd_eq(u8x16::splat(self.wanted[probe]))
        };
        (agrees(0) & agrees(1) & agrees(2)).to_bitmask()
    }
}

#[inline(never)]
fn find_by_probes(content: Needle<'_>, text: &[u8], places: usize) -> Option<usize> {
    let (needle, probes) = (content.bytes, Probes::new(content, text, places));
    let (mut next, mut false_leads) = (0, 0);
    while next < places {
        if next.is_multiple_of(BLOCK) && next + 2 * BLOCK <= places {
            let [a, b, c] = probes.texts;
            next += skip_blocks([&a[next..], &b[next..], &c[next..]], probes.wanted, probes.case);
        }
        let first = next.min(places - LANES);
        let mut leads = probes.leads_at(first);
        while leads != 0 {
            let at = first + leads.trailing_zeros() as usize;
            if is_same(content, &text[at..at + needle.len()]) {
                return Some(at);
            }
            (leads, false_leads) = (leads & (leads - 1), false_leads + 1);
        }
        next = first + LANES;
        if false_leads > MOST_FALSE_LEADS + next / 8 {
            return find_linearly(content, &text[next..]).map(|at| next + at);
        }
    }
    None
}

/// The length of the leading blocks in which no place has all three wanted bytes.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn skip_blocks(texts: [&[u8]; 3], wanted: [u8; 3], case: u8) -> usize {
    let [a, b, c] = texts;
    let (a, b, c) = (a.as_chunks::<BLOCK>().0, b.as_chunks::<BLOCK>().0, c.as_chunks::<BLOCK>().0);
    let mut skipped = 0;
    for ((a, b), c) in a.iter().zip(b).zip(c) {
        let mut has_lead = false;
        for at in 0..BLOCK {
            has_lead |=
                (a[at] | case == wanted[0]) & (b[at] | case == wanted[1]) & (c[at] | case == wanted[2]);
        }
        if has_lead {
            break;
        }
        skipped += BLOCK;
    }
    skipped
}

#[cold]
fn find_linearly(content: Needle<'_>, text: &[u8]) -> Option<usize> {
    match content.nocase {
        true => memchr::memmem::find(&text.to_ascii_lowercase(), &content.bytes.to_ascii_lowercase()),
        false => memchr::memmem::find(text, content.bytes),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_trying_every_place() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut found = 0;
        for round in 0..5000 {
            let alphabet: &[u8] = if round % 2 == 0 { b"aAb\0 " } else { b"aaaaaaaaaaaaaaaaaaaaaaaAb" };
            let lengths = [random.usize(1..12), random.usize(..if round % 10 == 1 { 3000 } else { 80 })];
            let [needle, text] =
                lengths.map(|n| Vec::from_iter((0..n).map(|_| alphabet[random.usize(..alphabet.len())])));
            let content = Needle { bytes: &needle, nocase: random.bool() };
            let from = random.usize(..20);
            let is_at =
                |at: &usize| text.get(*at..at + needle.len()).is_some_and(|here| is_same(content, here));
            let expected = (from..text.len()).find(is_at);
            assert_eq!(find(content, &text, from), expected, "round {round}");
            assert_eq!(find_linearly(content, &text), (0..text.len()).find(is_at));
            assert_eq!(find_last(content, &text), (0..text.len()).rfind(is_at));
            found += usize::from(expected.is_some());
        }
        assert!(found > 1000);
    }
}
