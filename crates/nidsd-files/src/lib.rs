//! A transferred file's bytes in; its hashes, type, scripts, macros and a stored copy out. Internal: embedders use the
//! `nids` crate.
//!
//! It knows no protocol. An [`Examination`] takes one file's bytes in order, in constant memory.
//!
//! ```
//! use nidsd_files::{Examination, Needs};
//!
//! let mut examination = Examination::new(Needs { md5: true, ..Needs::default() }, 0, None);
//! examination.push(b"hel");
//! examination.push(b"lo");
//! assert_eq!(examination.finish().md5.unwrap()[..2], [0x5d, 0x41]);
//! ```

mod early;
mod examination;
mod info;
mod kind;
mod macros;
mod ranges;
mod scripts;
mod settings;
mod spool;
mod store;

pub use early::Early;
pub use examination::{Contents, Examination, Needs};
pub use info::{Ending, FileInfo};
pub use kind::{Kind, snort_types};
pub use macros::Macros;
pub use ranges::Ranges;
pub use scripts::Scripts;
pub use settings::{FileSettings, StoreSettings};
pub use store::FileStore;
