use std::path::Path;

use anyhow::Result;
use nidsd_rules::{LoadOptions, Loader, Rule};

pub fn load_rules(path: &Path) -> Result<Vec<Rule>> {
    let options =
        LoadOptions { dialect: None, variables: Vec::new(), lint: false, validate_regex: |_| Ok(()) };
    let mut loader = Loader::new(options);
    loader.add_path(path)?;
    Ok(loader.finish().rules)
}
