//! A client of the control socket.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};

use crate::rig::Workdir;

pub struct Control(BufReader<UnixStream>);

impl Control {
    /// Connects to the socket `control`, and says nothing yet.
    pub fn open(dir: &Workdir) -> Self {
        Self(BufReader::new(UnixStream::connect(dir.path("control")).unwrap()))
    }

    pub fn connect(dir: &Workdir) -> Self {
        let mut control = Self::open(dir);
        assert_eq!(control.exchange(r#"{"version": "0.1"}"#), json!({"return": "OK"}));
        control
    }

    pub fn exchange(&mut self, message: &str) -> Value {
        let mut line = String::new();
        self.0.get_mut().write_all(message.as_bytes()).and_then(|()| self.0.read_line(&mut line)).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// The answer to a command that must succeed.
    #[track_caller]
    pub fn ask(&mut self, command: &str) -> Value {
        let mut reply = self.exchange(&format!("{}\n", json!({"command": command})));
        assert_eq!(reply["return"], "OK", "{reply}");
        reply["message"].take()
    }
}
