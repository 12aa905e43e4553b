//! Keywords that describe a rule and don't change what it matches.

use nidsd_types::Target;
use nidsd_types::grammar::{choice, split_string, unquoted, unsigned};

use super::keyword::{FindKeyword, Keyword, Role};
use crate::builder::{Builder, Lowered};
use crate::dialect::Dialects;
use crate::embedded_options::embedded_options;

pub(super) fn keywords(find: FindKeyword) -> Vec<Keyword> {
    let not_applied = |names: &'static [&'static str], what: &str| {
        Keyword::new(names, format!("{what} Accepted and reported, but not acted on."), move |rule, value| {
            rule.warnings.not_applied.push(names[0]);
            free_text(rule, value, find)
        })
    };
    let keywords = [
        Keyword::new(&["msg"], "The alert's text.", move |rule, value| message(rule, value, find)),
        Keyword::new(&["sid"], "The rule's id. Required.", |rule, value| {
            rule.signature.sid = unsigned(value)?;
            if std::mem::replace(&mut rule.has_sid, true) { Err("the rule has two".into()) } else { Ok(()) }
        }),
        Keyword::new(&["gid"], "The generator id.", |rule, value| {
            unsigned(value).map(|gid| rule.signature.gid = gid)
        }),
        Keyword::new(&["rev"], "The revision. Of two rules with one sid, the higher is kept.", revision),
        Keyword::new(&["classtype"], "The class, which gives the alert's category and severity.", class),
        Keyword::new(&["priority"], "The severity, overriding the class's.", |rule, value| {
            let stated = unsigned::<u32>(value)?;
            rule.priority = Some(stated.try_into().unwrap_or_else(|_| {
                rule.warnings.message =
                    Some(format!("the priority {stated} is read as 255, the least urgent"));
                u8::MAX
            }));
            Ok(())
        }),
        Keyword::new(&["metadata"], "Keys and values, copied into EVE alerts.", move |rule, value| {
            rule.metadata.extend([if rule.metadata.is_empty() { "" } else { "," }, value]);
            free_text(rule, value, find)
        }),
        Keyword::new(&["reference"], "Where to read more.", move |rule, value| free_text(rule, value, find)),
        Keyword::new(&["rem"], "A comment.", |_, _| Ok(())).only(Dialects::SNORT3),
        Keyword::new(&["target"], "Which end is the victim: `src_ip` or `dest_ip`.", |rule, value| {
            let ends = [
                ("src_ip", Target::Source),
                ("dest_ip", Target::Destination),
                ("dst_ip", Target::Destination),
            ];
            choice(value, &ends).map(|target| rule.signature.target = Some(target))
        }),
        Keyword::new(
            &["enable"],
            "`no` leaves the rule out. A rule with only this and its ids sets another's state.",
            |rule, value| is_enabled(value).map(|is_enabled| rule.is_disabled = is_enabled == Some(false)),
        )
        .only(Dialects::SNORT3),
        Keyword::flag(&["noalert"], "Match and update state, but raise no alert.", |rule| {
            set_alerts(rule, false)
        })
        .only(Dialects::SURICATA),
        Keyword::flag(&["alert"], "Raise an alert, even from a `pass` rule.", |rule| set_alerts(rule, true))
            .only(Dialects::SURICATA),
        Keyword::flag(&["prefilter"], "A speed hint. nidsd chooses for itself.", |_| Ok(()))
            .only(Dialects::SURICATA),
        Keyword::new(&["nfq_set_mark"], "Under `--nfqueue`, sets the packet's mark: `MARK/MASK`.", set_mark)
            .only(Dialects::SURICATA),
        not_applied(&["logto"], "Logs to a file of its own.").only(Dialects::SNORT2),
        not_applied(&["session"], "Logs a session's text."),
        not_applied(&["resp"], "Sends resets.").only(Dialects::SNORT2),
        not_applied(&["react"], "Sends a block page."),
        not_applied(&["replace"], "Rewrites the matched bytes inline."),
        not_applied(&["tls.store", "tls_store"], "Saves the certificates.").only(Dialects::SURICATA),
        not_applied(&["bypass"], "Stops inspecting the flow.").only(Dialects::SURICATA),
        not_applied(&["stream_reassemble"], "Turns reassembly on or off; nidsd always reassembles.")
            .only(Dialects::SNORT),
    ];
    keywords.into_iter().map(|keyword| keyword.role(Role::Description)).collect()
}

fn set_mark(rule: &mut Builder<'_>, text: &str) -> Lowered {
    let (value, mask) = text.split_once('/').ok_or("expected `MARK/MASK`, such as `0x10/0xff`")?;
    let number = |text: &str| match text.trim().strip_prefix("0x") {
        Some(digits) => {
            u32::from_str_radix(digits, 16).map_err(|_| format!("`{text}` is no number of 32 bits"))
        }
        None => unsigned(text.trim()),
    };
    rule.rule.mark = Some(nidsd_types::Mark { value: number(value)?, mask: number(mask)? });
    Ok(())
}

pub(super) fn set_alerts(rule: &mut Builder<'_>, alerts: bool) -> Lowered {
    rule.rule.alerts = alerts;
    Ok(())
}

/// `None` leaves the state as it is.
pub(crate) fn is_enabled(value: &str) -> Lowered<Option<bool>> {
    let states = [("yes", Some(true)), ("no", Some(false)), ("inherit", None)];
    if value.is_empty() { Ok(Some(true)) } else { choice(value, &states) }
}

/// Accepts any text, as Snort and Suricata do, unless a missing `;` has made a condition part of it. Without
/// that condition the rule would match too much.
fn free_text(rule: &mut Builder<'_>, value: &str, find: FindKeyword) -> Lowered {
    for (_, name) in embedded_options(value) {
        let Some(keyword) = find(name) else { continue };
        if name == "sid" || keyword.role != Role::Description {
            return Err(format!("expected `;` before `{name}`"));
        }
        let warning = || format!("`{name}:` is read as text; if it is an option, put a `;` before it");
        rule.warnings.message.get_or_insert_with(warning);
    }
    Ok(())
}

fn message(rule: &mut Builder<'_>, value: &str, find: FindKeyword) -> Lowered {
    let text = unquoted(value);
    if text.len() == value.len() {
        return Err("expected text in double quotes".into());
    }
    if text.contains('"') {
        let first = split_string(value).map_or("", |(first, _)| first);
        if first.contains(';') && first.trim_end().ends_with([':', '!']) {
            return Err("this string has no closing `\"`".into());
        }
        free_text(rule, value, find)?;
    }
    let mut message = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        message.push_str(before);
        let is_escape = after.starts_with(['"', ';', ':', '\\']);
        message.push_str(if is_escape { &after[..1] } else { "\\" });
        rest = &after[usize::from(is_escape)..];
    }
    message.push_str(rest);
    rule.signature.message = message;
    Ok(())
}

fn revision(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let whole =
        value.split_once('.').filter(|(_, rest)| unsigned::<u32>(rest).is_ok()).map(|(whole, _)| whole);
    if let Some(whole) = whole {
        rule.warnings.message = Some(format!("the revision {value} is read as {whole}"));
    }
    unsigned(whole.unwrap_or(value)).map(|rev| rule.signature.rev = rev)
}

fn class(rule: &mut Builder<'_>, name: &str) -> Lowered {
    match rule.context.classes.get(name) {
        Some((description, priority)) => {
            (rule.signature.category, rule.signature.severity) = (description.clone(), *priority)
        }
        None if name.is_empty() || name.contains(char::is_whitespace) => {
            return Err("expected one word".into());
        }
        None => (rule.signature.category, rule.warnings.unknown_class) = (name.into(), Some(name.to_owned())),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::dialect::Dialect::Suricata;
    use crate::test_rules::{load, rule, tcp_rule};

    #[test]
    fn free_text_may_not_hide_a_condition() {
        let error = rule(Suricata, "reference:url,a dsize:5;").err();
        assert_eq!(error.as_deref(), Some("expected `;` before `dsize`"));

        let warnings = |options| load(Suricata, &tcp_rule(options)).report.warnings;
        assert_eq!(warnings("metadata:see also:this;"), []);
        assert_eq!(
            warnings("metadata:a b rev:2;")[0].reason,
            "`rev:` is read as text; if it is an option, put a `;` before it"
        );
    }
}
