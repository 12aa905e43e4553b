//! Writes tokens in the normal form: no spare white space, numbered names, and strings joined and unescaped.

use super::lexer::{is_in_word, number, push_character};
use super::names::{Meaning, Names, Word};

const DEEPEST_BRACKET: usize = 256;

/// The last token, as far as the next depends on it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Last {
    /// One that can't end a statement.
    #[default]
    Operator,
    Dot,
    /// `if` or the like, whose brackets hold no value.
    Condition,
    /// `return` or the like, which a line break ends.
    Jump,
    Value,
    /// With its number.
    Variable(u16),
    /// With its quote.
    String(u8),
    PlusAfterString(u8),
}

/// A name with its properties, such as `String.fromCharCode`.
#[derive(Clone, Copy, Default)]
struct Chain {
    start: usize,
    before: Last,
    /// It has reached something built in, so its later names are kept too.
    is_built_in: bool,
}

struct Bracket {
    /// The place after it.
    inside: usize,
    chain: Chain,
    before: Last,
    is_substitution: bool,
}

/// Places count from the start of all the text that it has written.
#[derive(Default)]
pub(super) struct Writer {
    text: Vec<u8>,
    dropped: usize,
    names: Names,
    last: Last,
    follows_line_break: bool,
    chain: Chain,
    brackets: Vec<Bracket>,
    /// The variable that is being assigned to, and where its value starts.
    assignment: Option<(u16, usize)>,
}

impl Writer {
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn keep_last(&mut self, length: usize) {
        self.dropped += self.text.drain(..self.text.len() - length).len();
    }

    pub fn memory(&self) -> usize {
        self.text.capacity() + self.names.memory() + self.brackets.capacity() * size_of::<Bracket>()
    }

    pub fn follows_value(&self) -> bool {
        matches!(self.last, Last::Value | Last::Variable(_) | Last::String(_))
    }

    pub fn line_break(&mut self) {
        self.follows_line_break = true;
    }

    pub fn end_script(&mut self) {
        self.end_statement();
        self.brackets.clear();
        self.last = Last::Operator;
    }

    pub fn word(&mut self, word: &[u8]) {
        if self.last == Last::Dot {
            self.chain.is_built_in |= Word::is_built_in_property(word);
            let variable = if self.chain.is_built_in { None } else { self.names.number(word) };
            self.write_name(word, variable);
            return self.note(Last::Value);
        }
        let kind = Word::of(word);
        self.separate(word[0], kind != Word::Infix);
        self.chain = Chain { start: self.end(), before: self.last, is_built_in: kind == Word::BuiltIn };
        let variable = if kind == Word::Other { self.names.number(word) } else { None };
        let meaning = variable.and_then(|it| self.names.meaning(it));
        self.chain.is_built_in |= meaning.is_some();
        match meaning {
            Some(Meaning::Alias(chain)) => self.text.extend_from_slice(chain),
            _ => self.write_name(word, variable),
        }
        self.note(match kind {
            Word::Condition => Last::Condition,
            Word::Jump => Last::Jump,
            Word::Keyword | Word::Infix => Last::Operator,
            _ => variable.map_or(Last::Value, Last::Variable),
        });
    }

    pub fn literal(&mut self, text: &[u8]) {
        self.separate(text[0], true);
        self.text.extend_from_slice(text);
        self.chain = Chain { start: self.end(), ..Chain::default() };
        self.note(Last::Value);
    }

    pub fn open_string(&mut self, quote: u8) {
        self.separate(quote, true);
        let quote = match self.last {
            Last::PlusAfterString(earlier) if self.text.ends_with(&[earlier, b'+']) => {
                self.text.truncate(self.text.len() - 2);
                earlier
            }
            _ => {
                self.text.push(quote);
                quote
            }
        };
        self.note(Last::String(quote));
    }

    /// Where the bytes of an open string go.
    pub fn in_string(&mut self) -> &mut Vec<u8> {
        &mut self.text
    }

    pub fn close_string(&mut self) {
        if let Last::String(quote) = self.last {
            self.text.push(quote);
        }
        self.chain = Chain { start: self.end(), ..Chain::default() };
    }

    pub fn operator(&mut self, operator: &[u8]) {
        let is_step = matches!(operator, b"++" | b"--");
        self.separate(operator[0], is_step);
        match (operator, self.last) {
            (b";" | b",", _) => self.end_statement(),
            (b"=", Last::Variable(variable)) => {
                // An alias was written where the variable itself is meant.
                if self.names.forget(variable) && self.cut_back(self.chain.start) {
                    self.write_name(b"", Some(variable));
                }
                self.assignment = Some((variable, self.end() + 1));
            }
            _ => {}
        }
        self.text.extend_from_slice(operator);
        self.note(match (operator, self.last) {
            (b".", _) if self.follows_value() => Last::Dot,
            (b"+", Last::String(quote)) => Last::PlusAfterString(quote),
            _ if is_step && self.follows_value() => Last::Value,
            _ => Last::Operator,
        });
    }

    pub fn open_bracket(&mut self, bracket: u8) {
        self.enter(&[bracket], false);
    }

    /// A template's `${`.
    pub fn open_substitution(&mut self) {
        self.enter(b"${", true);
    }

    /// Returns whether a template goes on after it.
    pub fn close_bracket(&mut self, bracket: u8) -> bool {
        let open = self.brackets.pop();
        if bracket == b'}' {
            self.end_statement();
        }
        if let Some(open) = open.as_ref().filter(|_| bracket == b')')
            && let Some(text) = self.evaluate(open)
            && self.cut_back(open.chain.start)
        {
            self.note(open.chain.before);
            self.open_string(b'\'');
            self.text.extend(text);
            self.close_string();
            return false;
        }
        self.text.push(bracket);
        let is_substitution = open.as_ref().is_some_and(|it| it.is_substitution);
        let is_condition = open.as_ref().is_some_and(|it| it.before == Last::Condition);
        self.chain = open.filter(|_| bracket != b'}').map(|it| it.chain).unwrap_or_default();
        let is_value = is_substitution || (bracket != b'}' && !is_condition);
        self.note(if is_value { Last::Value } else { Last::Operator });
        is_substitution
    }

    fn enter(&mut self, bracket: &[u8], is_substitution: bool) {
        self.text.extend_from_slice(bracket);
        if self.brackets.len() == DEEPEST_BRACKET {
            self.brackets.drain(..DEEPEST_BRACKET / 2);
        }
        let chain = if self.follows_value() { self.chain } else { Chain::default() };
        self.brackets.push(Bracket { inside: self.end(), chain, before: self.last, is_substitution });
        self.note(Last::Operator);
    }

    /// What a call gives, if it only unescapes a constant.
    fn evaluate(&self, open: &Bracket) -> Option<Vec<u8>> {
        let (function, arguments) =
            self.since(open.chain.start)?.split_at_checked(open.inside.checked_sub(open.chain.start)?)?;
        match (function, self.last, arguments) {
            (
                b"unescape(" | b"decodeURI(" | b"decodeURIComponent(",
                Last::String(quote),
                [first, text @ .., _],
            ) if *first == quote && !text.contains(&quote) => Some(percent_decode(text)),
            (b"String.fromCharCode(" | b"String.fromCodePoint(", ..) => {
                let mut text = Vec::new();
                for code in arguments.split(|&byte| byte == b',') {
                    let code = match code {
                        [b'0', b'x' | b'X', digits @ ..] => number(digits, 16),
                        digits => number(digits, 10),
                    };
                    push_character(code?, &mut text);
                }
                Some(text)
            }
            _ => None,
        }
    }

    /// Writes the `;` that a line break stands for, or the space that keeps two tokens apart.
    fn separate(&mut self, first: u8, starts_statement: bool) {
        if self.follows_line_break && starts_statement && (self.follows_value() || self.last == Last::Jump) {
            self.end_statement();
            self.text.push(b';');
            self.note(Last::Operator);
        }
        let would_join = |&last: &u8| match first {
            b'+' | b'-' => last == first,
            _ => is_in_word(first) && is_in_word(last),
        };
        if self.text.last().is_some_and(would_join) {
            self.text.push(b' ');
        }
    }

    fn end_statement(&mut self) {
        if let Some((variable, start)) = self.assignment.take()
            && let Some(meaning) = self.since(start).and_then(Meaning::of)
        {
            self.names.define(variable, meaning);
        }
    }

    fn write_name(&mut self, word: &[u8], variable: Option<u16>) {
        let Some(variable) = variable else { return self.text.extend_from_slice(word) };
        self.text.extend_from_slice(b"var_");
        self.text.extend([12, 8, 4, 0].map(|shift| b"0123456789abcdef"[usize::from(variable >> shift & 15)]));
    }

    fn note(&mut self, last: Last) {
        (self.last, self.follows_line_break) = (last, false);
    }

    fn end(&self) -> usize {
        self.dropped + self.text.len()
    }

    fn since(&self, place: usize) -> Option<&[u8]> {
        self.text.get(place.checked_sub(self.dropped)?..)
    }

    /// False if the text from that place on has been dropped.
    fn cut_back(&mut self, place: usize) -> bool {
        place.checked_sub(self.dropped).map(|length| self.text.truncate(length)).is_some()
    }
}

/// `%41` is a byte, and `%u0041` a character.
fn percent_decode(mut rest: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(rest.len());
    while let Some(&byte) = rest.split_off_first() {
        let code = |digits| rest.get(digits).filter(|_| byte == b'%').and_then(|it| number(it, 16));
        if let Some(code) = code(0..2) {
            text.push(code as u8);
            rest = &rest[2..];
        } else if let Some(code) = code(1..5).filter(|_| rest[0] == b'u') {
            push_character(code, &mut text);
            rest = &rest[5..];
        } else {
            text.push(byte);
        }
    }
    text
}
