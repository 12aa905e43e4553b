//! Sample conversations in each protocol, with the values that they must give. Internal to nidsd.
//!
//! `nidsd-protocols` is tested on them, and the fuzzers start from them.

mod case;
pub mod dcerpc;
pub mod dns;
pub mod ftp;
pub mod http;
pub mod http2;
pub mod mail;
pub mod quic;
pub mod recognition;
pub mod sip;
pub mod smb;
pub mod ssh;
pub mod tls;

pub use case::{Case, Outcome, Step, prefixed};

/// The protocols that are made of lines.
pub fn text_cases() -> Vec<Case> {
    [ftp::cases(), http::cases(), mail::cases(), recognition::cases(), sip::cases()].concat()
}

/// The protocols that are made of records.
pub fn binary_cases() -> Vec<Case> {
    [dcerpc::cases(), dns::cases(), http2::cases(), quic::cases(), smb::cases(), ssh::cases(), tls::cases()]
        .concat()
}

pub fn all_cases() -> Vec<Case> {
    [text_cases(), binary_cases()].concat()
}
