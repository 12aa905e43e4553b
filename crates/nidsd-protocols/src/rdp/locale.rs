//! The names of Windows' language identifiers (MS-LCID, 2.2), by which keyboard layouts go.

/// For each primary language from 1 on, the tags of its sublanguages from 1 on. A hyphen stands for none.
#[rustfmt::skip]
const TAGS: &[&str] = &[
    "ar-SA ar-IQ ar-EG ar-LY ar-DZ ar-MA ar-TN ar-OM ar-YE ar-SY ar-JO ar-LB ar-KW ar-AE ar-BH ar-QA", "bg-BG",
    "ca-ES ca-ES-valencia", "zh-TW zh-CN zh-HK zh-SG zh-MO", "cs-CZ", "da-DK", "de-DE de-CH de-AT de-LU de-LI",
    "el-GR",
    "en-US en-GB en-AU en-CA en-NZ en-IE en-ZA en-JM en-029 en-BZ en-TT en-ZW en-PH en-ID en-HK en-IN en-MY \
        en-SG en-AE en-BH en-EG en-JO en-KW",
    "es-ES_tradnl es-MX es-ES es-GT es-CR es-PA es-DO es-VE es-CO es-PE es-AR es-EC es-CL es-UY es-PY es-BO \
        es-SV es-HN es-NI es-PR es-US es-419 es-CU",
    "fi-FI", "fr-FR fr-BE fr-CA fr-CH fr-LU fr-MC - fr-RE fr-CD fr-SN fr-CM fr-CI fr-ML fr-MA fr-HT", "he-IL",
    "hu-HU", "is-IS", "it-IT it-CH", "ja-JP", "ko-KR", "nl-NL nl-BE", "nb-NO nn-NO", "pl-PL", "pt-BR pt-PT",
    "rm-CH", "ro-RO ro-MD", "ru-RU ru-MD",
    "hr-HR sr-Latn-CS sr-Cyrl-CS hr-BA bs-Latn-BA sr-Latn-BA sr-Cyrl-BA bs-Cyrl-BA sr-Latn-RS sr-Cyrl-RS \
        sr-Latn-ME sr-Cyrl-ME",
    "sk-SK", "sq-AL", "sv-SE sv-FI", "th-TH", "tr-TR", "ur-PK ur-IN", "id-ID", "uk-UA", "be-BY", "sl-SI", "et-EE",
    "lv-LV", "lt-LT", "tg-Cyrl-TJ", "fa-IR", "vi-VN", "hy-AM", "az-Latn-AZ az-Cyrl-AZ", "eu-ES", "hsb-DE dsb-DE",
    "mk-MK", "st-ZA", "ts-ZA", "tn-ZA tn-BW", "ve-ZA", "xh-ZA", "zu-ZA", "af-ZA", "ka-GE", "fo-FO", "hi-IN",
    "mt-MT", "se-NO se-SE se-FI smj-NO smj-SE sma-NO sma-SE sms-FI smn-FI", "- ga-IE", "yi-Hebr", "ms-MY ms-BN",
    "kk-KZ", "ky-KG", "sw-KE", "tk-TM", "uz-Latn-UZ uz-Cyrl-UZ", "tt-RU", "bn-IN bn-BD", "pa-IN pa-Arab-PK",
    "gu-IN", "or-IN", "ta-IN ta-LK", "te-IN", "kn-IN", "ml-IN", "as-IN", "mr-IN", "sa-IN",
    "mn-MN mn-Mong-CN mn-Mong-MN", "bo-CN bo-BT dz-BT", "cy-GB", "km-KH", "lo-LA", "my-MM", "gl-ES", "kok-IN",
    "mni-IN", "sd-Deva-IN sd-Arab-PK", "syr-SY", "si-LK", "chr-Cher-US", "iu-Cans-CA iu-Latn-CA", "am-ET",
    "tzm-Arab-MA tzm-Latn-DZ tzm-MA tzm-Tfng-MA", "ks-Arab ks-Deva", "ne-NP ne-IN", "fy-NL", "ps-AF", "fil-PH",
    "dv-MV", "bin-NG", "fuv-NG ff-Latn-SN", "ha-Latn-NG", "ibb-NG", "yo-NG", "quz-BO quz-EC quz-PE", "nso-ZA",
    "ba-RU", "lb-LU", "kl-GL", "ig-NG", "kr-NG", "om-ET", "ti-ET ti-ER", "gn-PY", "haw-US", "la-Latn", "so-SO",
    "ii-CN", "pap-029", "arn-CL", "", "moh-CA", "", "br-FR", "", "ug-CN", "mi-NZ", "oc-FR", "co-FR", "gsw-FR",
    "sah-RU", "qut-GT", "rw-RW", "wo-SN", "", "", "", "prs-AF", "plt-MG", "zh-yue-HK", "tdd-Tale-CN",
    "khb-Talu-CN", "gd-GB", "ku-Arab-IQ", "quc-CO",
];

/// `None` also for a variant of a layout, such as Dvorak, which has further bits set.
pub(super) fn name(identifier: usize) -> Option<&'static str> {
    let (primary, sublanguage) = (identifier & 0x3ff, identifier >> 10);
    let tag = TAGS.get(primary.checked_sub(1)?)?.split(' ').nth(sublanguage.checked_sub(1)?)?;
    Some(tag).filter(|tag| tag.len() > 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_identifier_has_its_tag() {
        let known =
            [(0x401, "ar-SA"), (0x807, "de-CH"), (0x4809, "en-SG"), (0x83c, "ga-IE"), (0x491, "gd-GB")];
        assert!(known.into_iter().all(|(identifier, tag)| name(identifier) == Some(tag)));
        assert_eq!([0, 9, 0x43c, 0x47b, 0x1_0409].map(name), [None; 5]);
    }
}
