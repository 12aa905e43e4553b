//! Reads a pattern as PCRE does, into regex-automata's syntax tree.
//!
//! Rust's own regex parser gives `\v`, `\<`, `[a&&b]` and `$` other meanings, so it is not used. This one
//! knows a subset of PCRE and declines the rest, which then runs on PCRE2. The pattern is known to be valid.

use nidsd_rules::RegexSource;
use regex_syntax::hir::{Class, ClassBytes, ClassBytesRange, Hir, Look, Repetition};

const DEEPEST_NESTING: usize = 50;
/// Relaxed, a larger count is open-ended, since counting multiplies a DFA's states.
const LARGEST_RELAXED_COUNT: u32 = 4;

pub(super) struct Translation {
    pub hir: Hir,
    pub end_is_exact: bool,
}

#[derive(Clone, Copy)]
struct Flags {
    caseless: bool,
    dot_all: bool,
    multi_line: bool,
}

struct Parser<'a> {
    source: &'a RegexSource,
    rest: &'a [u8],
    flags: Flags,
    depth: usize,
    /// How many `$` were turned into "perhaps a newline, then the end", which is right only if nothing follows.
    dollars: usize,
    /// What a DFA can't do is replaced by something that matches more.
    is_relaxed: bool,
}

pub(super) fn translate(source: &RegexSource) -> Option<Translation> {
    parse(source, false)
}

/// The regular part of a pattern: it matches wherever the pattern does, and perhaps elsewhere.
pub fn relax(source: &RegexSource) -> Option<Hir> {
    parse(source, true).map(|translation| translation.hir)
}

fn parse(source: &RegexSource, is_relaxed: bool) -> Option<Translation> {
    if source.extended {
        return None;
    }
    let flags = Flags { caseless: source.caseless, dot_all: source.dot_all, multi_line: source.multi_line };
    let mut parser = Parser { source, rest: &source.pattern, flags, depth: 0, dollars: 0, is_relaxed };
    let hir = parser.alternation()?;
    parser.rest.is_empty().then_some(Translation { hir, end_is_exact: parser.dollars == 0 })
}

fn class(ranges: &[(u8, u8)]) -> ClassBytes {
    ClassBytes::new(ranges.iter().map(|&(low, high)| ClassBytesRange::new(low, high)))
}

fn repeat(sub: Hir, min: u32, max: Option<u32>, greedy: bool) -> Hir {
    Hir::repetition(Repetition { min, max, greedy, sub: Box::new(sub) })
}

/// What a relaxed back-reference matches.
fn any_bytes() -> Hir {
    repeat(Hir::class(Class::Bytes(class(&[(0, 0xff)]))), 0, None, true)
}

impl Parser<'_> {
    fn eat(&mut self, prefix: &[u8]) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn alternation(&mut self) -> Option<Hir> {
        let mut branches = vec![self.sequence()?];
        while self.eat(b"|") {
            branches.push(self.sequence()?);
        }
        Some(Hir::alternation(branches))
    }

    fn sequence(&mut self) -> Option<Hir> {
        let (mut items, dollars) = (Vec::new(), self.dollars);
        while !matches!(self.rest, [] | [b'|' | b')', ..]) {
            if self.dollars > dollars {
                return None;
            }
            let atom = self.atom()?;
            items.push(self.quantified(atom, self.dollars > dollars)?);
        }
        // PCRE's multi-line `^` doesn't match after a final newline, which shows only if nothing need follow it.
        let last_line_start = items.iter().rposition(|item| *item == Hir::look(Look::StartLF));
        if !self.is_relaxed
            && last_line_start
                .is_some_and(|at| items[at..].iter().all(|item| item.properties().minimum_len() == Some(0)))
        {
            return None;
        }
        Some(Hir::concat(items))
    }

    fn quantified(&mut self, atom: Hir, has_dollar: bool) -> Option<Hir> {
        let (min, max) = match self.rest {
            [b'*', ..] => self.next().map(|_| (0, None))?,
            [b'+', ..] => self.next().map(|_| (1, None))?,
            [b'?', ..] => self.next().map(|_| (0, Some(1)))?,
            [b'{', b'0'..=b'9' | b',' | b' ' | b'\t', ..] => self.counts()?,
            _ => return Some(atom),
        };
        let greedy = self.eat(b"?") == self.source.ungreedy;
        if self.is_relaxed {
            self.eat(b"+");
            let max = max.filter(|&max| max <= LARGEST_RELAXED_COUNT);
            return Some(repeat(atom, min.min(LARGEST_RELAXED_COUNT), max, greedy));
        }
        // The engines leave a loop over an empty match at different points.
        let loops_oddly = max != Some(1) && (has_dollar || atom.properties().minimum_len() == Some(0));
        (!loops_oddly && !self.rest.starts_with(b"+")).then(|| repeat(atom, min, max, greedy))
    }

    fn counts(&mut self) -> Option<(u32, Option<u32>)> {
        let end = memchr::memchr(b'}', self.rest)?;
        let text = std::str::from_utf8(&self.rest[1..end]).ok().filter(|text| !text.contains('+'))?;
        self.rest = &self.rest[end + 1..];
        let (min, max) = text.split_once(',').unwrap_or((text, text));
        Some((min.parse().ok()?, if max.is_empty() { None } else { Some(max.parse().ok()?) }))
    }

    fn atom(&mut self) -> Option<Hir> {
        let mut set = match self.next()? {
            b'(' => return self.group(),
            b'[' => return self.bracket().map(|set| Hir::class(Class::Bytes(set))),
            b'^' => return Some(Hir::look(if self.flags.multi_line { Look::StartLF } else { Look::Start })),
            b'$' if self.flags.multi_line => return Some(Hir::look(Look::EndLF)),
            b'$' if self.source.dollar_end_only => return Some(Hir::look(Look::End)),
            b'$' => return Some(self.end_or_final_newline()),
            b'\\' if self.eat(b"Z") => return Some(self.end_or_final_newline()),
            b'\\' if self.eat(b"z") => return Some(Hir::look(Look::End)),
            b'\\' if self.eat(b"A") => return Some(Hir::look(Look::Start)),
            b'\\' if self.eat(b"b") => return Some(Hir::look(Look::WordAscii)),
            b'\\' if self.eat(b"B") => return Some(Hir::look(Look::WordAsciiNegate)),
            b'\\' if self.is_relaxed && self.back_reference() => return Some(any_bytes()),
            b'\\' => self.escape()?,
            b'.' if self.flags.dot_all => class(&[(0, 0xff)]),
            b'.' => class(&[(0, b'\n' - 1), (b'\n' + 1, 0xff)]),
            b'*' | b'+' | b'?' => return None,
            b'{' if matches!(self.rest, [b'0'..=b'9' | b',' | b' ' | b'\t', ..]) => return None,
            byte => class(&[(byte, byte)]),
        };
        if self.flags.caseless {
            set.case_fold_simple();
        }
        Some(Hir::class(Class::Bytes(set)))
    }

    /// Takes the number of one. With two digits, it could be an octal byte.
    fn back_reference(&mut self) -> bool {
        matches!(self.rest, [b'1'..=b'9', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_digit))
            && self.next().is_some()
    }

    fn skip_past(&mut self, byte: u8) -> Option<()> {
        self.rest = &self.rest[memchr::memchr(byte, self.rest)? + 1..];
        Some(())
    }

    fn end_or_final_newline(&mut self) -> Hir {
        if self.is_relaxed {
            return Hir::look(Look::EndLF);
        }
        self.dollars += 1;
        Hir::concat(vec![repeat(Hir::literal(*b"\n"), 0, Some(1), true), Hir::look(Look::End)])
    }

    fn group(&mut self) -> Option<Hir> {
        let outer = self.flags;
        if self.is_relaxed && self.eat(b"?P=") {
            return self.skip_past(b')').map(|()| any_bytes());
        }
        let looks_around =
            self.is_relaxed && ["?=", "?!", "?<=", "?<!"].iter().any(|start| self.eat(start.as_bytes()));
        if self.is_relaxed {
            // An atomic group is read as a plain one.
            self.eat(b"?>");
        }
        if matches!(self.rest, [b'?', b'P', b'<', ..] | [b'?', b'<', b'A'..=b'Z' | b'a'..=b'z' | b'_', ..]) {
            self.skip_past(b'>')?;
        } else if self.eat(b"?") {
            let mut on = true;
            loop {
                match self.next()? {
                    b'i' => self.flags.caseless = on,
                    b's' => self.flags.dot_all = on,
                    b'm' => self.flags.multi_line = on,
                    b'-' => on = false,
                    b':' => break,
                    // The flags hold to the end of the enclosing group.
                    b')' => return Some(Hir::empty()),
                    _ => return None,
                }
            }
        }
        self.depth += 1;
        let hir = (self.depth <= DEEPEST_NESTING).then(|| self.alternation())??;
        (self.flags, self.depth) = (outer, self.depth - 1);
        self.eat(b")").then(|| if looks_around { Hir::empty() } else { hir })
    }

    fn bracket(&mut self) -> Option<ClassBytes> {
        let negated = self.eat(b"^");
        let mut set = ClassBytes::empty();
        loop {
            let mut member = self.member()?;
            if matches!(self.rest, [b'-', next, ..] if *next != b']') {
                self.next();
                let (low, high) = (member.literal()?, self.member()?.literal()?);
                member = class(&[(low[0], high[0])]);
            }
            set.union(&member);
            if self.eat(b"]") {
                break;
            }
        }
        if self.flags.caseless {
            set.case_fold_simple();
        }
        if negated {
            set.negate();
        }
        Some(set)
    }

    fn member(&mut self) -> Option<ClassBytes> {
        match self.next()? {
            b'[' if matches!(self.rest, [b':' | b'.' | b'=', ..]) => None,
            b'\\' if self.eat(b"b") => Some(class(&[(8, 8)])),
            b'\\' => self.escape(),
            byte => Some(class(&[(byte, byte)])),
        }
    }

    fn escape(&mut self) -> Option<ClassBytes> {
        let letter = self.next()?;
        let mut set = match letter.to_ascii_lowercase() {
            b'd' => class(&[(b'0', b'9')]),
            b'w' => class(&[(b'0', b'9'), (b'A', b'Z'), (b'_', b'_'), (b'a', b'z')]),
            b's' => class(&[(b'\t', b'\r'), (b' ', b' ')]),
            b'h' => class(&[(b'\t', b'\t'), (b' ', b' '), (0xa0, 0xa0)]),
            b'v' => class(&[(b'\n', b'\r'), (0x85, 0x85)]),
            _ => return self.escaped_byte(letter).map(|byte| class(&[(byte, byte)])),
        };
        if letter.is_ascii_uppercase() {
            set.negate();
        }
        Some(set)
    }

    fn escaped_byte(&mut self, letter: u8) -> Option<u8> {
        match letter {
            b'x' => {
                let digit = |byte: u8| char::from(byte).to_digit(16);
                Some((digit(self.next()?)? << 4 | digit(self.next()?)?) as u8)
            }
            b'0' if !matches!(self.rest, [b'0'..=b'7', ..]) => Some(0),
            _ if !letter.is_ascii_alphanumeric() => Some(letter),
            _ => b"aefnrt".iter().position(|&known| known == letter).map(|at| b"\x07\x1b\x0c\n\r\t"[at]),
        }
    }
}
