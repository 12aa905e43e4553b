//! Which dialects a rule's own syntax allows.

use nidsd_types::grammar::split_string;

use crate::dialect::Dialects;
use crate::keywords::Role;
use crate::report::ParseError;
use crate::syntax::{RuleOption, RuleSyntax};

/// The dialects that a rule's text allows. Each word that only some dialects have is a *marker*.
pub(crate) fn possible_dialects(rule: &RuleSyntax<'_>) -> Result<Dialects, ParseError> {
    let (mut left, mut cause) = (Dialects::ANY, "");
    let mut narrow = |marker, allowed: Dialects| {
        let remaining = left.intersection(allowed);
        if remaining == Dialects::NONE {
            let reason = format!(
                "the rule mixes dialects: `{cause}` is written as in {left}, `{marker}` as in {allowed}"
            );
            return Err(ParseError::at(rule.text, marker, reason));
        }
        if remaining != left {
            (left, cause) = (remaining, marker);
        }
        Ok(())
    };
    if let Some(&protocol) = rule.header.get(1) {
        narrow(protocol, header_marker(&rule.header))?;
    }
    let mut has_content = false;
    for (at, option) in rule.options.iter().enumerate() {
        let Some(keyword) = option.keyword else { continue };
        let is_followed_by_test = || {
            rule.options[at + 1..].iter().filter_map(|later| later.keyword).any(|later| later.role.is_test())
        };
        let allowed = match keyword.role {
            Role::Content if has_comma_options(option) => Dialects::SNORT3,
            Role::Regex if regex_flags(option).contains(['V', 'W', 'Z', 'Q']) => Dialects::SURICATA,
            Role::Regex
                if regex_flags(option).contains(['B', 'U', 'I', 'P', 'H', 'D', 'M', 'C', 'K', 'S', 'Y']) =>
            {
                Dialects::NOT_SNORT3
            }
            Role::HttpSelector if !option.value.is_empty() || !has_content => Dialects::SNORT3,
            Role::HttpSelector if !is_followed_by_test() => Dialects::NOT_SNORT3,
            _ if option.name.bytes().any(|byte| byte == b'.') => Dialects::SURICATA,
            _ => keyword.dialects,
        };
        has_content |= keyword.role == Role::Content;
        narrow(option.name, allowed)?;
    }
    Ok(left)
}

fn header_marker(header: &[&str]) -> Dialects {
    match header {
        [_, _, _, _, "=>", _, _] | [_, "tls" | "tcp-pkt" | "tcp-stream" | "pkthdr", _, _, _, _, _] => {
            Dialects::SURICATA
        }
        [_, protocol, _, _, _, _, _]
            if ["tcp", "udp", "icmp", "ip"].iter().any(|p| p.eq_ignore_ascii_case(protocol)) =>
        {
            Dialects::ANY
        }
        [_, protocol, _, _, _, _, _] if protocol.contains(':') => Dialects::SURICATA,
        [_, _] => Dialects::SNORT3,
        [_, _, _, _, _, _, _] => Dialects::NOT_SNORT2,
        _ => Dialects::ANY,
    }
}

fn has_comma_options(content: &RuleOption<'_>) -> bool {
    !content.value.ends_with('"')
        && split_string(content.value.trim_start_matches(['!', ' ']))
            .is_some_and(|(_, rest)| rest.trim_start().starts_with(','))
}

fn regex_flags<'a>(regex: &RuleOption<'a>) -> &'a str {
    regex.value.strip_suffix('"').and_then(|value| value.rsplit_once('/')).map_or("", |(_, flags)| flags)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_rules::tcp_rule;

    fn of(text: &str) -> Result<Dialects, String> {
        possible_dialects(&RuleSyntax::parse(text).unwrap()).map_err(|error| error.reason)
    }

    #[test]
    fn options_narrow_the_dialects() {
        for (options, dialects) in [
            (r#"content:"a, b";"#, Dialects::ANY),
            (r#"content:"a"; nocase;"#, Dialects::NOT_SNORT3),
            (r#"content:"a", nocase;"#, Dialects::SNORT3),
            (r#"http.uri; content:"a";"#, Dialects::SURICATA),
            (r#"http_uri; content:"a";"#, Dialects::SNORT3),
            (r#"content:"a"; http_uri;"#, Dialects::NOT_SNORT3),
            (r#"content:"a"; http_uri; content:"b";"#, Dialects::ANY),
            (r#"pcre:"/U/i";"#, Dialects::ANY),
            (r#"pcre:"/a/U";"#, Dialects::NOT_SNORT3),
            (r#"pcre:"/a/UV";"#, Dialects::SURICATA),
            ("stream_reassemble:enable,both; priority:1; logto:a;", Dialects::SNORT2),
        ] {
            assert_eq!(of(&tcp_rule(options)), Ok(dialects), "{options}");
        }
    }

    #[test]
    fn the_header_narrows_the_dialects() {
        for (header, dialects) in [
            ("alert UDP any any -> any any", Dialects::ANY),
            ("alert http any any -> any any", Dialects::NOT_SNORT2),
            ("alert http any any => any any", Dialects::SURICATA),
            ("alert tls any any -> any any", Dialects::SURICATA),
            ("alert http", Dialects::SNORT3),
        ] {
            assert_eq!(of(&format!("{header} (sid:1;)")), Ok(dialects), "{header}");
        }
    }

    #[test]
    fn a_rule_that_no_dialect_reads_names_both_markers() {
        let reason = "the rule mixes dialects: `content` is written as in Snort 3, `endswith` as in Suricata";
        assert_eq!(of(&tcp_rule(r#"content:"a", nocase; endswith;"#)), Err(reason.into()));
    }
}
