//! How a live run fits into its host: its user, its pid file, and the ways to talk to it.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use clap::Args;
use toml::Value;

use super::Config;
use super::table::settings;
use super::value::{Setting, quoted};
use crate::failure::Failure;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Service {
    pub user: Option<String>,
    pub group: Option<String>,
    pub pid_file: Option<PathBuf>,
    pub control_socket: Option<PathBuf>,
    pub metrics: Option<SocketAddr>,
}

settings! {
    "user" service.user "The user to become once the interfaces are open.";
    "group" service.group "The group to become. With none, the user's.";
    "pid-file" service.pid_file "The file that holds a live run's process id.";
    "control-socket" service.control_socket "The Unix socket that takes suricatasc's commands.";
    "metrics" service.metrics "Where to serve Prometheus metrics: a port on loopback, or an address and a port.";
}

impl Setting for Option<SocketAddr> {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let text = value.as_integer().map(|port| port.to_string()).or(value.as_str().map(String::from));
        let parse =
            |text: &str| text.parse().ok().or_else(|| Some((Ipv4Addr::LOCALHOST, text.parse().ok()?).into()));
        *self = match text.as_deref() {
            Some("") => None,
            text => Some(
                text.and_then(parse)
                    .ok_or("expected a port, or an address and a port as in 10.0.0.2:9917")?,
            ),
        };
        Ok(())
    }

    fn show(&self) -> Option<String> {
        self.map(|address| quoted(&address.to_string()))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Running as a service")]
pub struct ServiceOptions {
    /// Become this user once the interfaces are open
    #[arg(long, value_name = "NAME", global = true)]
    user: Option<String>,
    /// Become this group [default: the user's]
    #[arg(long, value_name = "NAME", global = true)]
    group: Option<String>,
    /// Write the process id here
    #[arg(long, value_name = "PATH", global = true)]
    pid_file: Option<PathBuf>,
    /// Take suricatasc's commands on this Unix socket
    #[arg(long, value_name = "PATH", global = true)]
    control_socket: Option<PathBuf>,
    /// Serve Prometheus metrics, on loopback unless an address is given [default port: 9917]
    #[arg(long, value_name = "[ADDRESS:]PORT", num_args = 0..=1, default_missing_value = "9917", global = true)]
    metrics: Option<String>,
}

impl ServiceOptions {
    pub fn apply(self, config: &mut Config) -> Result<(), Failure> {
        config.service.pid_file = self.pid_file.or(config.service.pid_file.take());
        config.service.control_socket = self.control_socket.or(config.service.control_socket.take());
        config.set_option("user", self.user)?;
        config.set_option("group", self.group)?;
        config.set_option("metrics", self.metrics)
    }
}
