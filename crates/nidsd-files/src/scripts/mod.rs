//! Finds a file's JavaScript, and gives it in the normal form that Snort 3's `js_data` rules are written for.

mod lexer;
mod names;
mod writer;

use lexer::Lexer;

/// The file is read in steps of this size, so that the result doesn't depend on how it was cut.
const STEP: usize = 64 << 10;
/// The end of a step waits for the next, so that a tag or a name is seen whole.
const LOOKAHEAD: usize = 2 << 10;
/// A stretch of normal text starts with this much of the one before.
const OVERLAP: usize = 8 << 10;
const SNIFFED: usize = 256;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Place {
    #[default]
    Start,
    Markup,
    /// Between `<script>` and `</script>`.
    Element,
    /// In a text that is no markup, and so may be a script as a whole.
    Plain,
}

/// Takes a file's bytes in order.
#[derive(Default)]
pub struct Scripts {
    place: Place,
    unread: Vec<u8>,
    lexer: Lexer,
    /// How much of the lexer's text has been given out.
    given: usize,
}

impl Scripts {
    /// Gives each stretch of normal text that is ready to `take`.
    pub fn push(&mut self, mut bytes: &[u8], mut take: impl FnMut(&[u8])) {
        while let Some(piece) = bytes.split_off(..STEP - self.unread.len()) {
            self.unread.extend_from_slice(piece);
            self.read(STEP - LOOKAHEAD);
            if self.lexer.writer.text().len() >= STEP {
                take(self.lexer.writer.text());
                self.lexer.writer.keep_last(OVERLAP);
                self.given = OVERLAP;
            }
        }
        self.unread.extend_from_slice(bytes);
    }

    pub fn finish(mut self, take: impl FnOnce(&[u8])) {
        self.read(self.unread.len());
        if self.lexer.writer.text().len() > self.given {
            take(self.lexer.writer.text());
        }
    }

    pub fn memory(&self) -> usize {
        self.unread.capacity() + self.lexer.writer.memory()
    }

    /// Reads all that starts before `end`.
    fn read(&mut self, end: usize) {
        let (bytes, mut at) = (&self.unread[..], 0);
        while at < end {
            let rest = &bytes[at..];
            let tag = |name| find_tag(rest, name).filter(|&found| at + found < end);
            match self.place {
                Place::Start => {
                    at = if rest.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
                    self.place = if is_plain_text(&bytes[at..]) { Place::Plain } else { Place::Markup };
                }
                Place::Markup => match tag(b"<script") {
                    Some(found) => {
                        at += found + tag_length(&rest[found..]);
                        self.place = Place::Element;
                    }
                    None => at = end,
                },
                Place::Element => match tag(b"</script") {
                    Some(found) => {
                        at += self.lexer.read(&rest[..found], found);
                        self.lexer.end_script();
                        self.place = Place::Markup;
                    }
                    None => at += self.lexer.read(rest, end - at),
                },
                Place::Plain => match tag(b"<script") {
                    // A page need not start with a tag. In a script, one can only be part of a string or a comment.
                    Some(found) => {
                        at += self.lexer.read(&rest[..found], found);
                        if self.lexer.is_in_code() {
                            self.lexer.end_script();
                            self.place = Place::Markup;
                        } else {
                            at += self.lexer.read(&bytes[at..=at], 1);
                        }
                    }
                    None => at += self.lexer.read(rest, end - at),
                },
            }
        }
        self.unread.drain(..at);
    }
}

fn is_plain_text(bytes: &[u8]) -> bool {
    let is_text = |byte: &u8| !byte.is_ascii_control() || byte.is_ascii_whitespace();
    let start = bytes.trim_ascii_start();
    !start.starts_with(b"<") && !start.starts_with(b"%PDF") && start.iter().take(SNIFFED).all(is_text)
}

fn find_tag(bytes: &[u8], name: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'<', bytes).find(|&at| {
        matches!(bytes.get(at..=at + name.len()), Some([found @ .., next])
            if found.eq_ignore_ascii_case(name) && (next.is_ascii_whitespace() || matches!(next, b'>' | b'/')))
    })
}

/// Up to the first `>` that is in no attribute's value.
fn tag_length(tag: &[u8]) -> usize {
    let (mut quote, mut previous) = (None, 0);
    let is_end = |&byte: &u8| {
        match quote {
            Some(open) if open == byte => quote = None,
            None if matches!(byte, b'"' | b'\'') && previous == b'=' => quote = Some(byte),
            _ => {}
        }
        previous = if byte.is_ascii_whitespace() { previous } else { byte };
        quote.is_none() && byte == b'>'
    };
    tag.iter().position(is_end).map_or(tag.len(), |at| at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stretches(file: &[u8], step: usize) -> Vec<String> {
        let (mut scripts, mut all) = (Scripts::default(), Vec::new());
        let mut take = |text: &[u8]| all.push(String::from_utf8_lossy(text).into_owned());
        file.chunks(step).for_each(|piece| scripts.push(piece, &mut take));
        scripts.finish(take);
        all
    }

    #[test]
    fn a_script_takes_its_normal_form() {
        for (file, normal) in [
            ("var a = 1 ; /* x */ b = a + +c // y", "var var_0000=1;var_0001=var_0000+ +var_0002"),
            (
                "a = 1\nb = 2\nif (a)\n b++\nreturn\n5",
                "var_0000=1;var_0001=2;if(var_0000)var_0001++;return;5",
            ),
            ("document.getElementById(id).text", "document.getElementById(var_0000).text"),
            (r#""s".own().split("").mine()"#, r#""s".var_0000().split("").mine()"#),
            (
                "var a = console.log; a('x'); a = 1; a",
                "var var_0000=console.log;console.log('x');var_0000=1;var_0000",
            ),
            ("o = new Array(); o.own(1); p.own", "var_0000=new Array();var_0000.own(1);var_0001.var_0002"),
            (r#"eval("ev" + 'i' + "\x6c\u0021\"")"#, r#"eval("evil!\"")"#),
            (r#"eval("a" + unescape('%62%u0063') + String.fromCharCode(100, 0x65))"#, r#"eval("abcde")"#),
            ("eval(decodeURI('%61')); unescape(a)", "eval('a');unescape(var_0000)"),
            (
                r"x = /a[/'] b/g.test(y / 2); \u0065val(x)",
                "var_0000=/a[/'] b/g.test(var_0001/2);eval(var_0000)",
            ),
            ("f(`a ${ b } c`)", "var_0000(`a ${var_0001} c`)"),
            ("<p>it's</p><SCRIPT a='>'>x = 1;</script> y <script>x++</script>", "var_0000=1;var_0000++"),
            ("document.write('<script>')", "document.write('<script>')"),
            ("0 <script>eval(1)</script> tail", "0 eval(1)"),
        ] {
            assert_eq!(stretches(file.as_bytes(), 3), [normal], "{file}");
        }
        assert_eq!(stretches(b"\x89PNG\r\n\x1a\n var a", 3), [""; 0]);
    }

    #[test]
    fn a_long_script_comes_in_stretches_that_overlap_and_keep_its_names() {
        let file = format!("<script>first = '{}'; eval(first)</script>", "ab' + 'cd".repeat(STEP / 2));
        let all = stretches(file.as_bytes(), 1460);
        assert_eq!(all, stretches(file.as_bytes(), usize::MAX));
        assert!(all.len() > 1 && all[0].starts_with("var_0000='abcdabcd") && !all.concat().contains('+'));
        assert!(all[1].starts_with(&all[0][all[0].len() - OVERLAP..]));
        assert!(all[all.len() - 1].ends_with("abcd';eval(var_0000)"));
    }

    #[test]
    fn any_text_gives_a_bounded_one() {
        let words = "a b . = ; ( ) [ ] { } ' \" ` ${ + / * \\ \\u \n 1 , new unescape String.fromCharCode eval % <script> </script>";
        let (words, mut random) = (Vec::from_iter(words.split(' ')), fastrand::Rng::with_seed(1));
        for length in [40; 3000].into_iter().chain([STEP; 2]) {
            let file = String::from_iter((0..length).map(|_| words[random.usize(..words.len())]));
            assert!(stretches(file.as_bytes(), 999).concat().len() <= 64 * file.len(), "{file}");
        }
    }
}
