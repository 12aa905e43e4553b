//! Kafka and Redis. A line counts as written once the server has acknowledged it.

#[cfg(feature = "brokers")]
mod common;
#[cfg(feature = "brokers")]
mod credentials;
#[cfg(feature = "brokers")]
mod kafka;
#[cfg(feature = "brokers")]
mod redis;
mod url;

use std::io;
use std::time::Duration;

use self::url::Address;
pub use self::url::BrokerUrl;

/// Lines that are waiting go out together, up to about this many bytes. Kafka takes 1 MiB by default.
pub(super) const BATCH_BYTES: usize = 512 << 10;

/// Its errors hold no secret. [`io::ErrorKind::PermissionDenied`] is a refusal that waiting will hardly cure.
trait Client: Send {
    /// Connects if need be, and takes the lines that the server acknowledges off `lines`. After an error it is
    /// disconnected, and must be given the rest again.
    fn send(&mut self, lines: &mut &[u8]) -> io::Result<()>;
    fn is_connected(&self) -> bool;
    fn disconnect(&mut self);
}

pub(super) struct Broker {
    client: Box<dyn Client>,
    timeout: Duration,
    has_delivered: bool,
}

impl Broker {
    /// Reads the files that the URL names, but doesn't connect yet.
    pub fn new(url: &BrokerUrl) -> Result<Self, String> {
        let address = url.address()?;
        Ok(Self { timeout: address.timeout, client: client(address)?, has_delivered: false })
    }

    /// With no lines, it only connects.
    pub fn write(&mut self, lines: &mut &[u8]) -> io::Result<()> {
        let (before, was_connected) = (lines.len(), self.client.is_connected());
        let outcome = match self.client.send(lines) {
            // Servers close idle connections, which is not worth a warning.
            Err(error) if was_connected && error.kind() != io::ErrorKind::TimedOut => self.client.send(lines),
            outcome => outcome,
        };
        self.has_delivered |= lines.len() < before;
        outcome
    }

    pub fn is_connected(&self) -> bool {
        self.client.is_connected()
    }

    pub fn disconnect(&mut self) {
        self.client.disconnect();
    }

    /// How long a scan should go on trying after this error. A server that restarts may refuse for a moment.
    pub fn patience(&self, error: &io::Error) -> Option<Duration> {
        (self.has_delivered || error.kind() != io::ErrorKind::PermissionDenied).then_some(self.timeout)
    }
}

#[cfg(feature = "brokers")]
fn client(mut address: Address) -> Result<Box<dyn Client>, String> {
    /// A server that is silent for this long has gone.
    const LONGEST_SILENCE: Duration = Duration::from_secs(30);

    let password = address.password.as_ref().map(url::Password::read).transpose()?;
    let tls = address.tls.as_ref().map(url::TlsFiles::read).transpose()?;
    address.timeout = address.timeout.min(LONGEST_SILENCE);
    Ok(match &address.service {
        url::Service::Kafka(mechanism) => Box::new(kafka::Kafka::new(&address, *mechanism, password, tls)),
        url::Service::Redis(options) => Box::new(redis::Redis::new(&address, options, password, tls)?),
    })
}

#[cfg(not(feature = "brokers"))]
fn client(_: Address) -> Result<Box<dyn Client>, String> {
    Err("this program was built without the feature `brokers`".into())
}
