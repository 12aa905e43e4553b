//! The places that lines can go: a file, standard output, a Unix socket, syslog or a broker.

use std::fmt;
use std::fs::{File, OpenOptions};
use std::io::{self, IsTerminal, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt, fchown};
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::io::Errno;

use super::broker::{Broker, BrokerUrl};
use super::settings::OutputSettings;
use super::shorten::shorten;
use super::unread::Unread;
use crate::error::SensorError;

const SYSTEM_LOG: &str = "/dev/log";
/// How often a scan looks whether a named pipe has a reader yet.
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// `PIPE_BUF`: a pipe takes a write of up to this size whole or not at all.
const ATOMIC_BYTES: usize = 4096;

/// Where an output's lines go.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Destination {
    /// The process's standard output.
    StandardOutput,
    /// A file, which is appended to.
    File(PathBuf),
    /// A Unix stream socket.
    Stream(PathBuf),
    /// A Unix datagram socket, with one event in each datagram.
    Datagrams(PathBuf),
    /// The Unix datagram socket of a syslog daemon.
    Syslog(PathBuf),
    /// A Kafka topic or a Redis key. To open it takes the feature `brokers`.
    Broker(BrokerUrl),
}

impl Destination {
    /// Reads `unix:PATH`, `unix-dgram:PATH`, `syslog:` with or without a path, a URL, `-`, or else a file's path.
    pub fn parse(path: &Path) -> Self {
        match path.to_str().and_then(|text| text.split_once(':')) {
            Some(("unix", socket)) => Self::Stream(socket.into()),
            Some(("unix-dgram", socket)) => Self::Datagrams(socket.into()),
            Some(("syslog", "")) => Self::Syslog(SYSTEM_LOG.into()),
            Some(("syslog", socket)) => Self::Syslog(socket.into()),
            _ if let Some(url) = BrokerUrl::recognise(&path.to_string_lossy()) => Self::Broker(url),
            _ if path.as_os_str() == "-" => Self::StandardOutput,
            _ => Self::File(path.into()),
        }
    }

    /// Whether it is a socket of any kind, or a broker.
    pub fn is_socket(&self) -> bool {
        !matches!(self, Self::StandardOutput | Self::File(_))
    }

    pub(super) fn is_broker(&self) -> bool {
        matches!(self, Self::Broker(_))
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StandardOutput => f.write_str("standard output"),
            Self::File(path) => path.display().fmt(f),
            Self::Broker(url) => url.fmt(f),
            Self::Stream(path) | Self::Datagrams(path) | Self::Syslog(path) => {
                write!(f, "the socket {}", path.display())
            }
        }
    }
}

enum Link {
    Disk(File),
    /// A pipe or a terminal.
    Stream(File),
    Socket(UnixStream),
    /// With what goes before each line.
    Datagrams(UnixDatagram, String),
    /// It connects by itself, whenever it is written to.
    Broker(Broker),
}

/// A destination, with its open file or socket if it has one now.
pub(super) struct Connection {
    pub destination: Destination,
    link: Option<Link>,
    /// That of a file which it makes.
    mode: u32,
    syslog_header: String,
    /// The file was not there at the start.
    is_new: bool,
    unread: Unread,
    /// Lines that were written, but that their reader left without.
    undelivered: Vec<u8>,
}

impl Connection {
    pub fn new(settings: &OutputSettings) -> Self {
        Self {
            destination: settings.destination.clone(),
            link: None,
            mode: settings.mode,
            syslog_header: settings.syslog.header(),
            is_new: matches!(&settings.destination, Destination::File(path) if !path.exists()),
            unread: Unread::default(),
            undelivered: Vec::new(),
        }
    }

    /// Gives a file that it has made to its new owners, who could otherwise neither read nor reopen it.
    pub fn chown_new_file(&self, user: Option<u32>, group: Option<u32>) -> io::Result<()> {
        match &self.link {
            Some(Link::Disk(file)) if self.is_new => fchown(file, user, group),
            _ => Ok(()),
        }
    }

    /// Empties a file that was named. Standard output stays as the shell opened it.
    pub fn truncate(&self) -> io::Result<()> {
        match (&self.link, &self.destination) {
            (Some(Link::Disk(file)), Destination::File(_)) => file.set_len(0),
            _ => Ok(()),
        }
    }

    pub fn is_file(&self) -> bool {
        matches!(self.link, Some(Link::Disk(_)))
    }

    pub fn is_terminal(&self) -> bool {
        matches!(&self.link, Some(Link::Stream(stream)) if stream.is_terminal())
    }

    pub fn broker(&self) -> Option<&Broker> {
        if let Some(Link::Broker(broker)) = &self.link { Some(broker) } else { None }
    }

    /// Opens it anew. After an error, any earlier link still stands. A named pipe with no reader gives
    /// [`io::ErrorKind::NotConnected`].
    pub fn connect(&mut self) -> io::Result<()> {
        if let Some(Link::Broker(broker)) = &mut self.link {
            broker.disconnect();
            return Ok(());
        }
        let of_file =
            |file: File| Ok(if file.metadata()?.is_file() { Link::Disk(file) } else { Link::Stream(file) });
        let datagrams = |path, prefix| {
            let socket = UnixDatagram::unbound()?;
            socket.connect(path).map(|()| Link::Datagrams(socket, prefix))
        };
        self.link = Some(match &self.destination {
            Destination::StandardOutput => of_file(io::stdout().as_fd().try_clone_to_owned()?.into()),
            Destination::File(path) => of_file(open_to_append(path, self.mode)?),
            Destination::Stream(path) => UnixStream::connect(path).map(Link::Socket),
            Destination::Datagrams(path) => datagrams(path, String::new()),
            Destination::Syslog(path) => datagrams(path, self.syslog_header.clone()),
            Destination::Broker(url) => Broker::new(url).map(Link::Broker).map_err(io::Error::other),
        }?);
        // A reader that is still there can take the rest from the old connection.
        self.unread = Unread::default();
        Ok(())
    }

    pub fn blame(&self, error: &io::Error) -> SensorError {
        match self.destination.is_socket() {
            true => SensorError::Io(format!("can't write to {}: {error}", self.destination)),
            false => SensorError::of_write(&self.destination.to_string(), error),
        }
    }

    /// Lets go of a named pipe whose reader has left, so that the next write looks for another.
    pub fn release_named_pipe(&mut self) -> bool {
        // `/dev/stdout` and its like can't get another reader.
        let is_named = matches!(&self.destination, Destination::File(path) if path.canonicalize().is_ok());
        self.link.take_if(|_| is_named).is_some()
    }

    /// Waits until a named pipe has a reader.
    pub fn await_reader(&mut self) -> io::Result<()> {
        while self.link.is_none() && !self.destination.is_socket() {
            match self.connect() {
                Err(error) if error.kind() == io::ErrorKind::NotConnected => std::thread::sleep(LOOK_EVERY),
                outcome => outcome?,
            }
        }
        Ok(())
    }

    pub fn write_all(&mut self, lines: &mut &[u8]) -> io::Result<()> {
        self.await_reader()?;
        while !lines.is_empty() {
            self.write(lines)?;
        }
        Ok(())
    }

    /// Writes one or more lines, and takes them off `lines`. Those that are left can be tried again.
    pub fn write(&mut self, lines: &mut &[u8]) -> io::Result<()> {
        let Some(link) = &mut self.link else { return self.connect() };
        let first = memchr::memchr(b'\n', lines).map_or(lines.len(), |at| at + 1);
        let piece = &lines[..whole_lines(&lines[..lines.len().min(ATOMIC_BYTES)]).max(first)];
        let sent = match link {
            Link::Broker(broker) => return broker.write(lines),
            Link::Disk(file) => append(file, lines),
            Link::Stream(stream) => stream.write_all(piece).map(|()| piece.len()),
            Link::Socket(socket) => {
                self.unread.confirm(socket).and_then(|()| socket.write_all(piece)).map(|()| {
                    self.unread.add(piece);
                    piece.len()
                })
            }
            Link::Datagrams(socket, prefix) => send_datagram(socket, prefix, &lines[..first]).map(|()| first),
        };
        sent.map(|length| *lines = &lines[length..]).inspect_err(|error| self.disconnect(error))
    }

    /// The lines that a socket's reader has left without, since the last call. Some may have reached it.
    pub fn take_undelivered(&mut self) -> Vec<u8> {
        if let Some(Link::Socket(socket)) = &self.link
            && let Err(error) = self.unread.confirm(socket)
        {
            self.disconnect(&error);
        }
        std::mem::take(&mut self.undelivered)
    }

    fn disconnect(&mut self, error: &io::Error) {
        if let Some(Link::Socket(socket)) = self.link.take_if(|_| self.destination.is_socket())
            && (error.kind() == io::ErrorKind::ConnectionReset || self.unread.confirm(&socket).is_err())
        {
            self.undelivered.append(&mut self.unread.take());
        }
    }
}

/// Unlike a plain `open`, it doesn't wait for a named pipe's reader.
fn open_to_append(path: &Path, mode: u32) -> io::Result<File> {
    let at_once = OFlags::NONBLOCK.bits().cast_signed();
    let is_pipe = || path.metadata().is_ok_and(|found| found.file_type().is_fifo());
    match OpenOptions::new().create(true).append(true).mode(mode).custom_flags(at_once).open(path) {
        Err(error) if Errno::from_io_error(&error) == Some(Errno::NXIO) && is_pipe() => {
            Err(io::Error::new(io::ErrorKind::NotConnected, "nothing reads it"))
        }
        opened => opened.and_then(|file| Ok(fcntl_setfl(&file, OFlags::APPEND).map(|()| file)?)),
    }
}

fn send_datagram(socket: &UnixDatagram, prefix: &str, line: &[u8]) -> io::Result<()> {
    match socket.send(&[prefix.as_bytes(), line].concat()) {
        Err(error) if Errno::from_io_error(&error) == Some(Errno::MSGSIZE) => {
            send_datagram(socket, prefix, &shorten(line).ok_or(error)?)
        }
        outcome => outcome.map(drop),
    }
}

pub(super) fn count_lines(lines: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', lines).count() as u64
}

/// The length of the lines that end within `bytes`.
fn whole_lines(bytes: &[u8]) -> usize {
    memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1)
}

/// Returns the length written. If the disk fills within a line, that line is cut off the file again.
fn append(file: &mut File, lines: &[u8]) -> io::Result<usize> {
    let mut written = 0;
    let error = loop {
        match file.write(&lines[written..]) {
            Ok(length) if written + length == lines.len() => return Ok(lines.len()),
            Ok(0) => break io::ErrorKind::WriteZero.into(),
            Ok(length) => written += length,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => break error,
        }
    };
    let whole = whole_lines(&lines[..written]);
    if whole < written {
        let end = file.seek(io::SeekFrom::Current(whole as i64 - written as i64))?;
        file.set_len(end)?;
    }
    if whole > 0 { Ok(whole) } else { Err(error) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_names_the_kind_of_destination() {
        for (text, expected) in [
            ("-", Destination::StandardOutput),
            ("logs/a:b.json", Destination::File("logs/a:b.json".into())),
            ("unix:/run/eve", Destination::Stream("/run/eve".into())),
            ("unix-dgram:eve", Destination::Datagrams("eve".into())),
            ("unix:///run/eve", Destination::Stream("///run/eve".into())),
            ("redis:1.json", Destination::File("redis:1.json".into())),
            ("syslog:", Destination::Syslog("/dev/log".into())),
        ] {
            assert_eq!(Destination::parse(Path::new(text)), expected);
        }
    }
}
