//! Each protocol module lists conversations with the values that they must give. The same conversations
//! feed the properties: any segmentation gives the same parts, and no mutation panics.

mod case;
mod dcerpc;
mod dns;
mod ftp;
mod http;
mod http2;
mod limits;
mod mail;
mod properties;
mod quic;
mod recognition;
mod sip;
mod smb;
mod ssh;
mod tls;

use nidsd_types::Buffer;

use crate::case::Case;

macro_rules! protocols {
    ($($module:ident),*) => {
        fn all_cases() -> Vec<Case> {
            [$($module::cases()),*].into_iter().flatten().collect()
        }

        mod gives_the_right_values {
            $(#[test]
            fn $module() {
                crate::$module::cases().iter().for_each(crate::Case::check);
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
