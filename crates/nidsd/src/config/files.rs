//! Where transferred files are stored.

use std::path::PathBuf;

use nids::StoreSettings;

#[derive(Clone, Debug, PartialEq)]
pub struct Extract {
    /// With none, no file is stored.
    pub folder: Option<PathBuf>,
    /// All but its folder.
    pub store: StoreSettings,
}

impl Default for Extract {
    fn default() -> Self {
        Self { folder: None, store: StoreSettings::new("") }
    }
}
