//! The list under `outputs`, and where the program's own messages go.

use std::path::{Path, PathBuf};

use nids::output::Format;
use nids::sensor::Destination;

use super::translation::Kind::Text;
use super::translation::{Outcome, Translation};
use super::tree::Node;
use crate::config::OutputConfig;

const LOG_FOLDER: &str = "/var/log/suricata";
const SYSLOG: &str = "syslog:";

impl Translation<'_> {
    /// `folder` takes the place of `default-log-dir`.
    pub fn outputs(&mut self, folder: Option<PathBuf>) -> Outcome {
        let root = self.root;
        let named = root.text_at("default-log-dir")?.unwrap_or(LOG_FOLDER);
        self.config.log_folder = Some(folder.unwrap_or(named.into()));
        self.copy(root, &[("stats.interval", Text, "eve.stats-interval")])?;
        let has_stats = root.flag_at("stats.enabled")?.unwrap_or(true);
        if !has_stats {
            self.config.events.stats_interval = 0;
        }
        self.file_defaults();
        for (name, section) in root.items_at("outputs").iter().filter_map(Node::section) {
            match name {
                _ if section.flag_at("enabled")? != Some(true) => section.mark_all_read(),
                "eve-log" => self.eve(section, has_stats)?,
                "fast" => self.plain_output(section, Format::Fast, "fast.log", "alert")?,
                "file-store" => self.file_store(section)?,
                "syslog" => self.plain_output(section, Format::Fast, SYSLOG, "alert")?,
                "stats" if has_stats => self.plain_output(section, Format::Stats, "stats.log", "stats")?,
                "stats" => section.mark_all_read(),
                _ => self.refuse(section, "nidsd has no such output"),
            }
        }
        if self.config.outputs.is_empty() {
            self.config.warnings.push("no output is enabled, so events go to standard output".into());
        }
        self.messages()
    }

    /// `None` if it goes to a kind of destination that nidsd lacks.
    pub fn output(
        &mut self,
        section: &Node,
        format: Format,
        name: &str,
    ) -> Result<Option<OutputConfig>, String> {
        let name = section.text_at("filename")?.unwrap_or(name);
        let filetype = section.read("filetype").or_else(|| section.read("type"));
        let path: String = match filetype.map(Node::text).transpose()?.unwrap_or("regular") {
            "regular" | "file" => name.into(),
            "unix_stream" => format!("unix:{name}"),
            "unix_dgram" => format!("unix-dgram:{name}"),
            "syslog" => SYSLOG.into(),
            "redis" => redis_url(section)?,
            other => {
                self.refuse(section, format_args!("nidsd can't write to {other}"));
                return Ok(None);
            }
        };
        let mut output = OutputConfig::new((&path).into(), Some(format));
        output.append = section.flag_at("append")?.unwrap_or(true);
        // A log shipper that could read Suricata's files must be able to read ours.
        let umask = self.root.read("umask").map(|node| {
            u32::from_str_radix(node.text()?, 8).map_err(|_| node.blame("expected octal digits, such as 022"))
        });
        output.mode.0 = Some(
            0o666 & !umask.transpose()?.unwrap_or(if self.config.service.daemon { 0o027 } else { 0o022 }),
        );
        if path == SYSLOG {
            output.set("identity", &"suricata".into())?;
            output.set("facility", &"local0".into())?;
        }
        let same = ["prefix", "identity", "facility", "level"].map(|key| (key, key));
        for (theirs, ours) in same.into_iter().chain([("filemode", "mode")]) {
            if let Some(node) = section.read(theirs) {
                output.set(ours, &node.text()?.into()).map_err(|reason| node.blame_setting(&reason))?;
            }
        }
        Ok(Some(output))
    }

    /// Adds an output that has one kind of event.
    fn plain_output(&mut self, section: &Node, format: Format, name: &str, kind: &str) -> Outcome {
        if let Some(mut output) = self.output(section, format, name)? {
            output.types = Some(vec![kind.into()]);
            self.config.outputs.push(output);
        }
        Ok(())
    }

    fn messages(&mut self) -> Outcome {
        for (name, section) in self.root.items_at("logging.outputs").iter().filter_map(Node::section) {
            match (name, section.flag_at("enabled")?.unwrap_or(true)) {
                ("console", true) => {}
                ("file", true) => self.copy(section, &[("filename", Text, "message-file")])?,
                (_, true) => self.refuse(section, "messages go to standard error, and to a file"),
                (_, false) => section.mark_all_read(),
            }
        }
        Ok(())
    }
}

/// The URL that `--output` would take for a section with `filetype: redis`.
fn redis_url(output: &Node) -> Result<String, String> {
    let text =
        |key: &str, default| output.text_at(&format!("redis.{key}")).map(|text| text.unwrap_or(default));
    // Events always go in batches, from a thread of their own.
    ["redis.async", "redis.pipelining"]
        .iter()
        .filter_map(|key| output.find(key))
        .for_each(Node::mark_all_read);

    let mut options = format!("mode={}", escaped(text("mode", "list")?));
    if let Some(length) = output.text_at("redis.stream-maxlen")? {
        options += &format!("&stream-maxlen={}", escaped(length));
    }
    if output.flag_at("redis.stream-trim-exact")? == Some(true) {
        options += "&stream-trim-exact=yes";
    }
    let host = match text("server", "127.0.0.1")? {
        socket if socket.contains('/') => {
            options += &format!("&socket={}", escaped(socket));
            "localhost".into()
        }
        ipv6 if ipv6.contains(':') => format!("[{ipv6}]"),
        host => escaped(host),
    };
    let login = match (text("username", "")?, text("password", "")?) {
        ("", "") => String::new(),
        (user, password) => format!("{}:{}@", escaped(user), escaped(password)),
    };
    let (port, key) = (escaped(text("port", "6379")?), escaped(text("key", "suricata")?));
    let url = format!("redis://{login}{host}:{port}/{key}?{options}");
    if let Destination::Broker(url) = Destination::parse(Path::new(&url)) {
        url.check().map_err(|reason| output.find("redis").unwrap_or(output).blame(reason))?;
    }
    Ok(url)
}

/// Percent-encodes all but what can have no meaning in a part of a URL.
fn escaped(text: &str) -> String {
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"._-/".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(escape).collect()
}
