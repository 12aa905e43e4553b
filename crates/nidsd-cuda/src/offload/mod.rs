//! A back end that hands work to a device only when that pays: under load, and for buffers that are long
//! enough.

mod offloader;
mod policy;
mod threshold;

pub use offloader::Offloader;
pub use threshold::measure_threshold;
