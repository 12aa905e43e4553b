//! Estimates how rare a string is in traffic, so that each rule is searched for by its rarest bytes.
//!
//! The model predicts a byte from the three before it. It learns from the loaded rules, since what many
//! rules mention (`User-Agent: Mozilla`, runs of zeros) is what traffic is full of, and from a short list of
//! everyday protocol text. It never sees traffic, and a poor estimate costs only speed.

use nidsd_rules::{Check, Rule};

const TABLE_BITS: u32 = 18;
const EVERYDAY_WEIGHT: u16 = 50;
/// HTTP, HTML and JavaScript; then a DNS query, TLS records, and the fields of a certificate's name.
const EVERYDAY_TEXT: &str = "GET / HTTP/1.1\r\nHost: www.\r\nUser-Agent: Mozilla/5.0 (Windows NT 10.0; Win64; x64) \
    AppleWebKit/537.36 (KHTML, like Gecko) Chrome/ Safari/ Firefox/ (compatible; MSIE \r\nAccept: */*\r\n\
    Accept-Language: en-US,en;q=0.\r\nAccept-Encoding: gzip, deflate\r\nConnection: keep-alive\r\nReferer: http://\r\n\
    Cookie: \r\n\r\n/index.php?id= HTTP/1.0 200 OK\r\nDate: GMT\r\nServer: Apache nginx\r\nLast-Modified: \r\n\
    Cache-Control: no-cache, max-age=\r\nContent-Type: text/html; charset=utf-8 application/json javascript image/ \
    x-www-form-urlencoded\r\nContent-Length: \r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n\
    <!DOCTYPE html><html><head><title></title><meta name=\"content=\"<link rel=\"stylesheet\" href=\"https://\
    <script type=\"text/javascript\" src=\"</script></head><body><div class=\"</div><a href=\"</a><img <span style=\"\
    width: height: <input value=\"<form </body></html><?xml version=\"1.0\" function(){ var return this. document.\
    getElementById( window.location.prototype.length; typeof undefined null true false else if ( for ( new String \
    Array Object .replace( .indexOf( .push( createElement( the and that with from .com .net .org .html .js .css .png \
    Mozilla/4.0 (compatible; MSIE  Gecko/20100101 Firefox/ like Gecko) Chrome/ \r\nHost\r\nConnection\r\nUser-Agent\r\n\
    Accept\r\nAccept-Encoding\r\nAccept-Language\r\nReferer\r\nCookie\r\nContent-Type\r\nContent-Length\r\n\r\n \
    <script></script> .split( document.domain Content-Encoding: gzip\r\n \
    \x01\0\0\x01\0\0\0\0\0\0 \0\0\x01\0\x01 \x16\x03\x01 \x16\x03\x03 \x17\x03\x03 \
    \x06\x03U\x04\x03 \x06\x03U\x04\x06\x13\x02 \x06\x03U\x04\x07 \x06\x03U\x04\x08 \x06\x03U\x04\x0a";

pub(super) struct Model {
    /// Counts of hashed four-byte strings, and of their three-byte contexts.
    strings: Vec<u16>,
    contexts: Vec<u16>,
    everyday: Vec<u8>,
}

fn slot(gram: u32) -> usize {
    (gram.wrapping_mul(0x9e37_79b1) >> (32 - TABLE_BITS)) as usize
}

/// Each byte with up to three before it, in lower case.
fn grams(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.iter().scan(0, |gram: &mut u32, byte| {
        *gram = *gram << 8 | u32::from(byte.to_ascii_lowercase());
        Some(*gram)
    })
}

/// A byte's chance with no context, over a mix of text and binary.
const PLAIN_CHANCES: [f32; 256] = {
    let (mut chances, mut byte) = ([0.0; _], 0);
    while byte < chances.len() {
        chances[byte] = plain_chance(byte as u8);
        byte += 1;
    }
    chances
};

const fn plain_chance(byte: u8) -> f32 {
    match byte {
        0 => 1.0 / 6.0,
        b' ' | b'e' | b't' | b'a' | b'o' | b'i' | b'n' | b's' | b'r' => 1.0 / 16.0,
        b'a'..=b'z' | b'0'..=b'2' | b'/' | b'.' | b'"' | b'\r' | b'\n' | 1 | 0xff => 1.0 / 32.0,
        2..=8 | 0x21..=0x7e => 1.0 / 64.0,
        _ => 1.0 / 200.0,
    }
}

/// A float's bits are its logarithm to within a twentieth, which is exact enough and far cheaper.
fn rough_log2(value: f32) -> f32 {
    value.to_bits().cast_signed() as f32 / (1 << (f32::MANTISSA_DIGITS - 1)) as f32 - 126.96
}

impl Model {
    pub fn learn(rules: &[Rule]) -> Self {
        let mut model = Self {
            strings: vec![0; 1 << TABLE_BITS],
            contexts: vec![0; 1 << TABLE_BITS],
            everyday: EVERYDAY_TEXT.to_ascii_lowercase().into(),
        };
        for check in rules.iter().flat_map(|rule| &rule.sections).flat_map(|section| &section.checks) {
            if let Check::Content(content) = check {
                model.count(&content.bytes, 1);
            }
        }
        model.count(EVERYDAY_TEXT.as_bytes(), EVERYDAY_WEIGHT);
        model
    }

    pub fn is_everyday(&self, bytes: &[u8]) -> bool {
        grams(bytes).skip(3).all(|gram| self.strings[slot(gram)] >= EVERYDAY_WEIGHT)
            && memchr::memmem::find(&self.everyday, &bytes.to_ascii_lowercase()).is_some()
    }

    fn count(&mut self, bytes: &[u8], weight: u16) {
        for gram in grams(bytes).skip(3) {
            for count in [&mut self.strings[slot(gram)], &mut self.contexts[slot(gram >> 8)]] {
                *count = count.saturating_add(weight);
            }
        }
    }

    /// Replaces `bits` with each byte's surprise after the bytes before it.
    pub fn surprises(&self, bytes: &[u8], bits: &mut Vec<f32>) {
        bits.clear();
        bits.extend(grams(bytes).enumerate().map(|(at, gram)| {
            let [third, second, first, byte] = gram.to_be_bytes();
            let plain = PLAIN_CHANCES[usize::from(byte)];
            let chance = match at {
                // Runs, and UTF-16's alternating zeros, go on.
                1.. if byte == first && (at == 1 || byte == second) => {
                    plain.max(if at == 1 { 0.3 } else { 0.8 })
                }
                3.. if byte == 0 && second == 0 && third != 0 => 0.8,
                // The string's own count is taken out, or every string would predict itself.
                3.. => {
                    let count = |table: &[u16], gram| f32::from(table[slot(gram)].saturating_sub(1));
                    ((count(&self.strings, gram) + 8.0 * plain) / (count(&self.contexts, gram >> 8) + 8.0))
                        .clamp(plain / 2.0, 0.9)
                }
                _ => plain,
            };
            -rough_log2(chance)
        }));
    }
}
