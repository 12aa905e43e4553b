//! `requires`, by which a feed keeps a rule from engines that can't run it.

use nidsd_types::grammar::{list, word_and_rest};

use super::keyword::{FindKeyword, Keyword};
use crate::builder::Lowered;
use crate::check::Comparison;
use crate::dialect::Dialects;

/// The Suricata release whose rule language nidsd follows.
const VERSION: [u64; 3] = [8, 0, 8];
const FEATURES: [&str; 2] = ["ja3", "ja4"];

pub(super) fn keywords(find: FindKeyword) -> Vec<Keyword> {
    let help = "Loads the rule only if the `version`, `feature` and `keyword` needs are met. The version is Suricata 8's.";
    vec![
        Keyword::new(&["requires"], help, move |_, value| {
            list(value).try_for_each(|need| require(need, find))
        })
        .only(Dialects::SURICATA),
    ]
}

fn require(need: &str, find: FindKeyword) -> Lowered {
    let is_met = match (need.strip_prefix("version"), word_and_rest(need)) {
        (Some(versions), _) => {
            versions.split('|').try_fold(false, |met, bounds| version_fits(bounds).map(|fits| met | fits))?
        }
        (_, ("feature", feature)) => FEATURES.contains(&feature.to_ascii_lowercase().as_str()),
        (_, ("keyword", keyword)) => find(keyword).is_some(),
        _ => false,
    };
    if is_met { Ok(()) } else { Err(format!("the rule asks to be left out unless there is `{need}`")) }
}

/// Whether all of bounds such as `>= 7.0.3 < 8` hold.
fn version_fits(bounds: &str) -> Lowered<bool> {
    let invalid = || format!("`{}` is no version test", bounds.trim());
    let (mut rest, mut fits) = (bounds.trim(), true);
    while !rest.is_empty() {
        let (sign, after) = rest.split_at(rest.find(|c: char| c.is_ascii_digit()).ok_or_else(invalid)?);
        let (number, after) =
            after.split_at(after.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(after.len()));
        let mut version = [0; 3];
        for (part, text) in version.iter_mut().zip(number.split('.')) {
            *part = text.parse().map_err(|_| invalid())?;
        }
        let rank = |parts: [u64; 3]| parts.iter().fold(0, |rank, part| rank << 16 | part & 0xffff);
        fits &= Comparison::from_symbol(sign.trim()).ok_or_else(invalid)?.holds(rank(VERSION), rank(version));
        rest = after.trim_start();
    }
    Ok(fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_need_is_met_by_a_version_a_feature_or_a_keyword() {
        for (need, is_met) in [
            ("version >= 7.0.3", true),
            ("version >= 7 < 8", false),
            ("version < 7 | >= 8", true),
            ("feature JA3", true),
            ("feature geoip", false),
            ("keyword content", true),
            ("keyword lua", false),
        ] {
            assert_eq!(require(need, crate::keywords::find).is_ok(), is_met, "{need}");
        }
    }
}
