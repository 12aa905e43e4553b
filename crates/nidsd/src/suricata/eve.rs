//! An `eve-log`: its kinds of event, and their options.

use nids::output::Format;
use nids::{LogOptions, Logs, OptionValues};

use super::translation::{Outcome, Translation};
use super::tree::Node;
use crate::config::event_types;

impl Translation<'_> {
    pub fn eve(&mut self, eve: &Node, has_stats: bool) -> Outcome {
        let Some(mut output) = self.output(eve, Format::Eve, "eve.json")? else { return Ok(()) };
        output.options = Logs::suricata_options();
        read_options(&mut output.options, "eve", eve)?;
        let (known, mut types) = (event_types(), Vec::new());
        for (name, section) in eve.items_at("types").iter().filter_map(Node::section) {
            let is_on = section.flag_at("enabled")?.unwrap_or(name != "arp");
            if !is_on || name == "stats" && !has_stats {
                section.mark_all_read();
                continue;
            }
            let kinds = match name {
                "files" => &["fileinfo"][..],
                "ftp" => &["ftp", "ftp_data"],
                "bittorrent-dht" => &["bittorrent_dht"],
                "http2" => &["http"],
                "doh2" => &["dns"],
                _ => &[name],
            };
            let Some(kind) = kinds.first().filter(|kind| known.contains(kind)) else {
                self.refuse(section, "nidsd doesn't write these events");
                continue;
            };
            types.extend(known.iter().filter(|known| kinds.contains(known)).copied());
            match name {
                // Their options would override those of `http` and `dns`, whose events they share.
                "http2" | "doh2" => continue,
                "alert" if section.flag_at("tagged-packets")? == Some(true) => types.push("packet"),
                "dns" => match section.read("version") {
                    Some(node) if node.text()? == "1" => self.refuse(node, "version 3 is written"),
                    Some(node) => output
                        .set("dns-version", &node.text()?.into())
                        .map_err(|it| node.blame_setting(&it))?,
                    None => {}
                },
                "files" => self.forced_details(section)?,
                "smtp" => {
                    let mime = self.root.find("app-layer.protocols.smtp.mime");
                    mime.map_or(Ok(()), |mime| read_options(&mut output.options, kind, mime))?;
                }
                _ => {}
            }
            read_options(&mut output.options, kind, section)?;
        }
        types.sort_unstable();
        types.dedup();
        output.types = Some(types.into_iter().map(String::from).collect());
        self.config.outputs.push(output);
        Ok(())
    }
}

/// The library's options have the names that they have in Suricata.
fn read_options(options: &mut LogOptions, kind: &str, section: &Node) -> Outcome {
    for (_, option) in Logs::options().into_iter().filter(|(of, _)| *of == kind) {
        let Some(node) = section.read(option.name) else { continue };
        // `metadata` is either a flag, or a mapping of further options.
        if option.values != OptionValues::Flag || node.children.is_empty() {
            Logs::set_option(options, kind, option.name, &node.texts()?)
                .map_err(|reason| node.blame(reason))?;
        }
    }
    Ok(())
}
