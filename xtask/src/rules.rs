use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nidsd_rules::{LoadOptions, Loader, Rule};

/// In the folder of the measuring tools.
pub const ET_OPEN: &str = "data/rules/et-open-suricata";

/// Writes the rules of a folder to one file in `destination`, which is all that Suricata's `-S` takes.
pub fn joined(source: &Path, destination: &Path) -> Result<PathBuf> {
    let entries = fs::read_dir(source).with_context(|| format!("can't read {}", source.display()))?;
    let mut files: Vec<_> = entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rules"));
    files.sort();
    let texts: Vec<_> = files.iter().map(fs::read).collect::<Result<_, _>>()?;
    let path = destination.join("all.rules");
    fs::write(&path, texts.join(&b'\n'))?;
    Ok(path)
}

pub fn load_rules(path: &Path) -> Result<Vec<Rule>> {
    let options =
        LoadOptions { dialect: None, variables: Vec::new(), lint: false, validate_regex: |_| Ok(()) };
    let mut loader = Loader::new(options);
    loader.add_path(path)?;
    Ok(loader.finish().rules)
}
