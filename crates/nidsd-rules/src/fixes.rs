//! Rewrites a rule's text in the ways that mend the usual mistakes in a content. Which of them help is for the
//! caller to find out, by running them.

use nidsd_types::grammar::{list, split_string, word_and_rest};

use crate::check::{Content, Value};
use crate::dialect::Dialect;
use crate::keywords::{self, Role, decode_content};
use crate::rule::{Input, Rule};
use crate::selectors::{Selector, quoted, selectors};
use crate::syntax::RuleSyntax;

const WINDOW: [&str; 6] = ["offset", "depth", "distance", "within", "startswith", "endswith"];
const OTHER_MODIFIERS: [&str; 3] = ["nocase", "fast_pattern", "rawbytes"];
/// The options that choose flows, and so stay in a rule that is cut short.
const OF_FLOW: [&str; 4] = ["flow", "flowbits", "flowint", "service"];
/// Where a rule has the same content more often, only the first are rewritten.
const MOST_REPEATS: usize = 3;

/// A content that was not found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FailedContent {
    pub content: Content,
    pub input: Input,
    /// Where its bytes are after all, in some case: as a `distance` if it is relative, and else as an `offset`.
    pub found_at: Option<i64>,
}

/// A rewritten rule.
#[derive(Clone, Debug)]
pub struct Fix {
    /// One phrase for each change, such as "with nocase". Fixes with the same phrases are alternatives.
    pub changes: Vec<String>,
    /// The whole rule.
    pub text: String,
    /// The same, and then without the tests after the content, each for any addresses and ports. They end where a
    /// `sid` and the `)` go.
    pub trials: [String; 2],
}

/// Each byte as a UTF-16 code unit.
pub fn utf16(bytes: &[u8], is_big_endian: bool) -> Vec<u8> {
    bytes.iter().flat_map(|&byte| if is_big_endian { [0, byte] } else { [byte, 0] }).collect()
}

/// A name, and its value or an empty string.
type Pair = (String, String);

fn pair(name: &str, value: impl ToString) -> Pair {
    (name.into(), value.to_string())
}

fn role((name, _): &Pair) -> Option<Role> {
    keywords::find(name).map(|keyword| keyword.role)
}

/// A rule's options, taken apart around one content.
#[derive(Clone)]
struct Draft {
    before: Vec<Pair>,
    keyword: String,
    string: String,
    modifiers: Vec<Pair>,
    after: Vec<Pair>,
    /// The sticky keyword that it follows to the rule's end, if it is moved there.
    moved_to: Option<&'static str>,
    changes: Vec<String>,
}

struct Rewriter<'a> {
    header: &'a [&'a str],
    dialect: Dialect,
    selectors: Vec<Selector>,
    failed: &'a FailedContent,
}

/// The rewritings of `text`, which `rule` was loaded from. Of those with equally many changes, the likelier come first.
pub fn fixes(rule: &Rule, text: &str, failed: &FailedContent) -> Vec<Fix> {
    let Ok(syntax) = RuleSyntax::parse(text) else { return Vec::new() };
    let rewriter = Rewriter {
        header: &syntax.header,
        dialect: rule.dialect,
        selectors: selectors(rule.dialect),
        failed,
    };
    let options = Vec::from_iter(syntax.options.iter().map(|option| pair(option.name, option.value)));
    let mut drafts = Vec::new();
    for original in (0..options.len()).filter_map(|at| rewriter.take_apart(&options, at)).take(MOST_REPEATS) {
        let moved = rewriter.other_buffers(rule).flat_map(|selector| rewriter.moves(&original, selector));
        let placed = [original.clone()].into_iter().chain(rewriter.windows(&original)).chain(moved);
        drafts.extend(placed.flat_map(|draft| rewriter.spellings(draft)));
    }
    drafts.retain(|draft| !draft.changes.is_empty());
    drafts.sort_by_key(|draft| draft.changes.len());
    drafts.into_iter().map(|draft| rewriter.finish(draft)).collect()
}

impl Draft {
    fn changed(mut self, change: impl Into<String>, edit: impl FnOnce(&mut Self)) -> Self {
        self.changes.push(change.into());
        edit(&mut self);
        self
    }

    fn drop_modifiers(&mut self, names: &[&str]) {
        self.modifiers.retain(|(name, _)| !names.contains(&&**name));
    }
}

impl Rewriter<'_> {
    fn is_selector(&self, (name, _): &Pair, is_sticky: bool) -> bool {
        self.selectors.iter().any(|it| it.keyword == name && it.is_sticky == is_sticky)
    }

    /// `None` unless the option at this place is the content that failed.
    fn take_apart(&self, options: &[Pair], at: usize) -> Option<Draft> {
        let (keyword, value) = Some(&options[at]).filter(|option| role(option) == Some(Role::Content))?;
        let (string, inline) = split_string(value)?;
        if !decode_content(string.as_bytes(), self.dialect)
            .ok()?
            .eq_ignore_ascii_case(&self.failed.content.bytes)
        {
            return None;
        }
        let mut modifiers =
            Vec::from_iter(list(inline).map(word_and_rest).map(|(name, value)| pair(name, value)));
        let (mut after, mut is_last_content) = (Vec::new(), self.dialect != Dialect::Snort3);
        for option in &options[at + 1..] {
            is_last_content &= role(option) != Some(Role::Content);
            let modifies = WINDOW.iter().chain(&OTHER_MODIFIERS).any(|name| *name == option.0)
                || self.is_selector(option, false);
            if is_last_content && modifies { &mut modifiers } else { &mut after }.push(option.clone());
        }
        let (before, keyword, string) = (options[..at].into(), keyword.clone(), format!("\"{string}\""));
        Some(Draft { before, keyword, string, modifiers, after, moved_to: None, changes: Vec::new() })
    }

    /// As it is, with `nocase`, and as UTF-16.
    fn spellings(&self, draft: Draft) -> Vec<Draft> {
        let content = &self.failed.content;
        let widen = |(order, is_big_endian)| {
            draft.clone().changed(format!("as UTF-16{order}"), |draft| {
                draft.string = quoted(&utf16(&content.bytes, is_big_endian));
                for (_, value) in draft.modifiers.iter_mut().filter(|(name, _)| WINDOW.contains(&&**name)) {
                    value
                        .parse::<i32>()
                        .into_iter()
                        .for_each(|bytes| *value = (2 * i64::from(bytes)).to_string());
                }
            })
        };
        let mut drafts = vec![draft.clone(), widen(("LE", false)), widen(("BE", true))];
        if !content.nocase && content.bytes.iter().any(u8::is_ascii_alphabetic) {
            let caseless =
                |draft: Draft| draft.changed("with nocase", |it| it.modifiers.push(pair("nocase", "")));
            drafts = drafts.into_iter().flat_map(|draft| [draft.clone(), caseless(draft)]).collect();
        }
        drafts
    }

    /// With its window stretched to where the bytes were found, and with none.
    fn windows(&self, draft: &Draft) -> Vec<Draft> {
        let FailedContent { content, found_at, .. } = self.failed;
        let (start_name, length_name) =
            if content.relative { ("distance", "within") } else { ("offset", "depth") };
        let with_window = |change: String, window: Vec<Pair>| {
            draft.clone().changed(change, |draft| {
                draft.drop_modifiers(&WINDOW);
                draft.modifiers.extend(window);
            })
        };
        let mut drafts = Vec::new();
        let length = content.length.map(Value::constant);
        if let (Some(at), Some(start), None | Some(Some(_))) = (*found_at, content.start.constant(), length) {
            let first = start.min(at);
            let end = length.flatten().map(|length| (start + length).max(at + content.bytes.len() as i64));
            let window = [
                (first != 0 || content.relative).then_some((start_name, first)),
                end.map(|end| (length_name, end - first)),
            ];
            let window = Vec::from_iter(window.into_iter().flatten().map(|(name, value)| pair(name, value)));
            let words = Vec::from_iter(window.iter().map(|(name, value)| format!("{name} {value}")));
            // A match that begins before the previous one has no fixed distance from it.
            if !window.is_empty()
                && at >= 0
                && (first != start || end != length.flatten().map(|it| start + it) || content.at_end)
            {
                drafts
                    .push(with_window(format!("at {start_name} {at}, with {}", words.join(" and ")), window));
            }
        }
        if content.relative && drafts.is_empty() && (content.length.is_some() || content.start != Value::ZERO)
        {
            drafts.push(with_window("at any distance".into(), vec![pair("distance", 0)]));
        }
        if draft.modifiers.iter().any(|(name, _)| WINDOW.contains(&&**name)) {
            drafts.push(with_window("anywhere in its buffer".into(), Vec::new()));
        }
        drafts
    }

    /// One keyword for each buffer that the rule's protocols fill, and for the payload.
    fn other_buffers(&self, rule: &Rule) -> impl Iterator<Item = Selector> {
        let apps = rule.apps.map(nidsd_protocols::doh2::readable).or(rule.services);
        let fits = move |selector: &Selector| match selector.input {
            input if input == self.failed.input => false,
            Input::Buffer(buffer) => {
                apps.is_none_or(|apps| !apps.intersection(buffer.protocols()).is_empty())
            }
            input => input == Input::Payload,
        };
        self.selectors.chunk_by(|a, b| a.input == b.input).map(|same| same[0]).filter(fits)
    }

    /// In another buffer, with the tests that share its present one or without them.
    fn moves(&self, draft: &Draft, Selector { keyword, is_sticky, .. }: Selector) -> Vec<Draft> {
        let mut together = draft.clone().changed(format!("in {keyword}"), |draft| {
            draft.keyword = "content".into();
            draft.modifiers.retain(|option| option.0 != "rawbytes" && !self.is_selector(option, false));
        });
        let mut alone = together.clone();
        alone.drop_modifiers(&["distance", "within"]);
        if !is_sticky {
            [&mut together, &mut alone].into_iter().for_each(|draft| draft.modifiers.push(pair(keyword, "")));
            return vec![together, alone];
        }
        alone.moved_to = Some(keyword);
        match together.before.iter().rposition(|option| self.is_selector(option, true)) {
            Some(at) => together.before[at] = pair(keyword, ""),
            None => together.before.push(pair(keyword, "")),
        }
        // Tests before it in its buffer are known to match there.
        let mut earlier = draft.before.iter().rev().take_while(|option| !self.is_selector(option, true));
        match earlier.any(|option| role(option).is_some_and(Role::is_test)) {
            true => vec![alone, together],
            false => vec![together, alone],
        }
    }

    fn finish(&self, draft: Draft) -> Fix {
        let Draft { before, keyword, string, modifiers, after, moved_to, changes } = draft;
        let content: Vec<_> = match self.dialect {
            Dialect::Snort3 => {
                let words =
                    modifiers.iter().map(|(name, value)| format!(",{name} {value}").trim_end().to_owned());
                vec![(keyword, string + &String::from_iter(words))]
            }
            _ => [(keyword, string)].into_iter().chain(modifiers).collect(),
        };
        let content = Vec::from_iter(moved_to.map(|keyword| pair(keyword, "")).into_iter().chain(content));
        let is_trailing = |option: &&Pair| role(option) == Some(Role::Description) || option.0 == "threshold";
        let place = moved_to.map_or(0, |_| after.len() - after.iter().rev().take_while(is_trailing).count());
        let whole = [&before[..], &after[..place], &content, &after[place..]].concat();
        let of_flow = Vec::from_iter(after.into_iter().filter(|(name, _)| OF_FLOW.contains(&&**name)));
        let open_header = match *self.header {
            [action, protocol, _, _, arrow, _, _] => format!("{action} {protocol} any any {arrow} any any"),
            _ => self.header.join(" "),
        };
        // Trials run side by side, so none may change the bits that the others test.
        let is_kept =
            |(name, value): &&Pair| name != "sid" && (name != "flowbits" || value.starts_with("is"));
        let trial = |options: &[Pair]| format!("{open_header} ({}", spell(options.iter().filter(is_kept)));
        Fix {
            text: format!("{} ({})", self.header.join(" "), spell(whole.iter())),
            trials: [trial(&whole), trial(&[before, content, of_flow].concat())],
            changes,
        }
    }
}

fn spell<'a>(options: impl Iterator<Item = &'a Pair>) -> String {
    let spelled = options
        .map(|(name, value)| if value.is_empty() { format!("{name};") } else { format!("{name}:{value};") });
    Vec::from_iter(spelled).join(" ")
}
