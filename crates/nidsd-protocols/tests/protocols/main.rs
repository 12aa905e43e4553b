//! Each protocol's sample conversations give their values, whatever the segmentation, and no mutation panics.

mod flows;
mod limits;
mod properties;

use nidsd_conversations::all_cases;
use nidsd_types::Buffer;

macro_rules! protocols {
    ($($module:ident),*) => {
        mod gives_the_right_values {
            $(#[test]
            fn $module() {
                nidsd_conversations::$module::cases().iter().for_each(nidsd_conversations::Case::check);
            })*
        }
    };
}

protocols!(dcerpc, dns, ftp, http, http2, mail, quic, recognition, sip, smb, ssh, tls);

#[test]
fn every_buffer_and_event_has_a_case() {
    let expected: Vec<_> = all_cases().into_iter().flat_map(|case| case.expected).collect();
    for &buffer in Buffer::ALL {
        assert!(
            expected.iter().any(|(tested, values)| *tested == buffer && !values.is_empty()),
            "{buffer:?}"
        );
    }
    for event in Buffer::AppEvent.words() {
        assert!(expected.iter().any(|(_, values)| values.contains(&event.as_bytes().to_vec())), "{event}");
    }
}
