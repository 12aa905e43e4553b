//! What the first pass has found out about a rule's text, so that the second needn't parse it again.

use crate::dialect::Dialects;
use crate::keywords::Keyword;
use crate::syntax::{RuleOption, RuleSyntax};

/// A [`RuleSyntax`] that borrows nothing, in a third of the memory.
pub(crate) struct SavedSyntax {
    /// The line on which the rule starts.
    pub line: u32,
    /// Those that its syntax allows.
    pub dialects: Dialects,
    header_words: u16,
    /// The header's words, which have only a name, and then the options.
    items: Box<[Item]>,
}

/// The arrays hold a start and an end in the rule's text.
struct Item {
    name: [u16; 2],
    value: [u16; 2],
    keyword: Option<&'static Keyword>,
}

impl SavedSyntax {
    /// `None` for a rule that is very long or was repaired.
    pub fn new(line: u32, syntax: &RuleSyntax<'_>, dialects: Dialects) -> Option<Self> {
        let RuleSyntax { text, header, options, repairs } = syntax;
        let span = |part: &str| {
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            [start as u16, (start + part.len()) as u16]
        };
        let words = header.iter().map(|word| Item { name: span(word), value: [0; 2], keyword: None });
        let options =
            options.iter().map(|it| Item { name: span(it.name), value: span(it.value), keyword: it.keyword });
        (u16::try_from(text.len()).is_ok() && repairs.is_empty()).then(|| Self {
            line,
            dialects,
            header_words: header.len() as u16,
            items: words.chain(options).collect(),
        })
    }

    /// `text` must be the same as it was.
    pub fn restore<'a>(&self, text: &'a str) -> RuleSyntax<'a> {
        let part = |[start, end]: [u16; 2]| &text[start.into()..end.into()];
        let option =
            |&Item { name, value, keyword }| RuleOption { name: part(name), keyword, value: part(value) };
        let (words, options) = self.items.split_at(self.header_words.into());
        RuleSyntax {
            text,
            header: words.iter().map(|word| part(word.name)).collect(),
            options: options.iter().map(option).collect(),
            repairs: Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_restored_as_it_was_parsed_or_else_is_not_saved() {
        let long = format!("alert ip (msg:\"{}\"; sid:1;)", "a".repeat(1 << 16));
        for (text, is_saved) in [
            (" alert tcp [1.1.1.1, 2.2.2.2] any -> é any ( nocase ;; msg : \"é;\" ; what:; sid:1;) ", true),
            ("()", true),
            ("alert ip (sid:1 rev:2;)", false),
            (&long, false),
        ] {
            let describe = |syntax: &RuleSyntax<'_>| {
                let options =
                    syntax.options.iter().map(|it| (it.name, it.value, it.keyword.map(std::ptr::from_ref)));
                format!("{:?} {:?}", syntax.header, Vec::from_iter(options))
            };
            let parsed = RuleSyntax::parse(text).unwrap();
            let restored = SavedSyntax::new(1, &parsed, Dialects::ANY).map(|it| describe(&it.restore(text)));
            assert_eq!(restored, is_saved.then(|| describe(&parsed)));
        }
    }
}
