//! Cuts JavaScript into tokens. It never refuses any, and can stop in the midst of a string or a comment.

use memchr::{memchr2, memchr3, memmem};

use super::writer::Writer;

const LONGEST_REGEX: usize = 1024;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Mode {
    #[default]
    Code,
    /// With its quote.
    String(u8),
    Template,
    LineComment,
    BlockComment,
}

#[derive(Default)]
pub(super) struct Lexer {
    mode: Mode,
    pub writer: Writer,
}

impl Lexer {
    /// Reads the tokens that start before `end`, and returns how many bytes they took.
    pub fn read(&mut self, bytes: &[u8], end: usize) -> usize {
        let mut at = 0;
        while at < end {
            let (rest, due) = (&bytes[at..], &bytes[at..end]);
            at += match self.mode {
                Mode::Code => self.token(rest),
                Mode::String(quote) => {
                    self.in_string(rest, memchr3(quote, b'\\', b'\n', due).unwrap_or(due.len()))
                }
                Mode::Template => self.in_string(rest, memchr3(b'`', b'\\', b'$', due).unwrap_or(due.len())),
                Mode::LineComment => self.leave_comment(memchr2(b'\n', b'\r', rest)).unwrap_or(due.len()),
                Mode::BlockComment => {
                    self.leave_comment(memmem::find(rest, b"*/").map(|it| it + 2)).unwrap_or(due.len())
                }
            };
        }
        at
    }

    pub fn is_in_code(&self) -> bool {
        self.mode == Mode::Code
    }

    pub fn end_script(&mut self) {
        self.mode = Mode::Code;
        self.writer.end_script();
    }

    fn leave_comment(&mut self, length: Option<usize>) -> Option<usize> {
        length.inspect(|_| self.mode = Mode::Code)
    }

    fn enter(&mut self, mode: Mode, length: usize) -> usize {
        self.mode = mode;
        length
    }

    fn token(&mut self, rest: &[u8]) -> usize {
        match *rest {
            [b'\n' | b'\r', ..] => self.writer.line_break(),
            [..=b' ', ..] => {}
            [b'/', b'/', ..] | [b'<', b'!', b'-', b'-', ..] => return self.enter(Mode::LineComment, 2),
            [b'/', b'*', ..] => return self.enter(Mode::BlockComment, 2),
            [b'/', ..] if !self.writer.follows_value() => {
                let length = regex_length(rest);
                self.writer.literal(&rest[..length]);
                return length;
            }
            [quote @ (b'"' | b'\''), ..] => {
                self.writer.open_string(quote);
                self.mode = Mode::String(quote);
            }
            [b'`', ..] => {
                self.writer.literal(b"`");
                self.mode = Mode::Template;
            }
            [b'0'..=b'9', ..] => {
                let length = rest.iter().take_while(|&&it| it.is_ascii_alphanumeric() || it == b'.').count();
                self.writer.literal(&rest[..length]);
                return length;
            }
            [first, ..] if is_in_word(first) || rest.starts_with(b"\\u") => return self.word(rest),
            [bracket @ (b'(' | b'[' | b'{'), ..] => self.writer.open_bracket(bracket),
            [bracket @ (b')' | b']' | b'}'), ..] => {
                if self.writer.close_bracket(bracket) {
                    self.mode = Mode::Template;
                }
            }
            [b'+', b'+', ..] | [b'-', b'-', ..] | [b'=', b'=' | b'>', ..] => {
                self.writer.operator(&rest[..2]);
                return 2;
            }
            _ => self.writer.operator(&rest[..1]),
        }
        1
    }

    fn word(&mut self, rest: &[u8]) -> usize {
        let mut length = rest.iter().take_while(|&&byte| is_in_word(byte)).count();
        if !rest[length..].starts_with(b"\\u") {
            self.writer.word(&rest[..length]);
            return length;
        }
        let mut word = rest[..length].to_vec();
        while let Some(&byte) = rest.get(length).filter(|&&byte| is_in_word(byte) || byte == b'\\') {
            length += unescape(&rest[length..], &mut word).unwrap_or_else(|| {
                word.push(byte);
                1
            });
        }
        self.writer.word(&word);
        length
    }

    /// The first `plain` bytes stand for themselves.
    fn in_string(&mut self, rest: &[u8], plain: usize) -> usize {
        let length = match *rest {
            _ if plain > 0 => plain,
            [b'\\', b'\r', b'\n', ..] => return 3,
            [b'\\', b'\n', ..] => return 2,
            [b'\\', _, ..] => match unescape(rest, self.writer.in_string()) {
                Some(length) => return length,
                None => 2,
            },
            [b'$', b'{', ..] => {
                self.writer.open_substitution();
                return self.enter(Mode::Code, 2);
            }
            [b'`', ..] => self.enter(Mode::Code, 1),
            [b'"' | b'\'' | b'\n', ..] => {
                self.writer.close_string();
                return self.enter(Mode::Code, 1);
            }
            _ => 1,
        };
        self.writer.in_string().extend_from_slice(&rest[..length]);
        length
    }
}

pub(super) fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// With its flags. One that doesn't end takes the rest of its line.
fn regex_length(rest: &[u8]) -> usize {
    let (mut at, mut is_in_class) = (1, false);
    while let Some(&byte) = rest.get(at).filter(|&&byte| byte != b'\n' && at < LONGEST_REGEX) {
        at += 1;
        match byte {
            b'\\' => at += 1,
            b'[' | b']' => is_in_class = byte == b'[',
            b'/' if !is_in_class => {
                return at + rest[at..].iter().take_while(|it| it.is_ascii_lowercase()).count();
            }
            _ => {}
        }
    }
    at.min(rest.len())
}

pub(super) fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(std::str::from_utf8(digits).ok()?, radix).ok()
}

/// Appends the code as UTF-8.
pub(super) fn push_character(code: u32, text: &mut Vec<u8>) {
    let character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
    text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
}

/// Appends what the `\x41`, `\u0041` or `\u{41}` at the start stands for, and returns its length.
fn unescape(rest: &[u8], text: &mut Vec<u8>) -> Option<usize> {
    let (digits, length) = match rest {
        [b'\\', b'x', ..] => (2..4, 4),
        [b'\\', b'u', b'{', ..] => {
            rest.iter().take(12).position(|&it| it == b'}').map(|end| (3..end, end + 1))?
        }
        [b'\\', b'u', ..] => (2..6, 6),
        _ => return None,
    };
    push_character(number(rest.get(digits)?, 16)?, text);
    Some(length)
}
