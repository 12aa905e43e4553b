//! TFTP.

#[cfg(feature = "samples")]
pub mod samples;

use crate::spec::ProtocolSpec;

pub const SPEC: ProtocolSpec = ProtocolSpec::new("tftp");
