//! Text as the page shows it.

const MOST_CHARACTERS: usize = 300;

/// Cut to fit a cell, and with the characters that would hide or reorder others written as escapes.
pub fn shown(text: &str) -> String {
    let mut out = String::with_capacity(text.len().min(MOST_CHARACTERS));
    let mut characters = text.chars();
    for character in characters.by_ref().take(MOST_CHARACTERS) {
        let is_formatting = matches!(character, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}');
        if character.is_control() || is_formatting {
            out.extend(character.escape_unicode());
        } else {
            out.push(character);
        }
    }
    out.extend(characters.next().map(|_| '…'));
    out
}
