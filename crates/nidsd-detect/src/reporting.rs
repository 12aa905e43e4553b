//! What is reported besides the fact that a rule matched.

use nidsd_types::{AppProtocol, Buffer, BufferSet, Direction};

/// What alerts carry. None of it changes which alerts are raised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reporting {
    /// The main buffers of the HTTP or TLS transaction. On by default.
    pub context: bool,
    /// The payload or stream bytes.
    pub payload: bool,
    /// The frame.
    pub packet: bool,
    /// The bytes that matched.
    pub excerpts: bool,
    #[doc(hidden)]
    pub logs: Logs,
}

/// The events that are raised besides alerts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Logs {
    pub flow: bool,
    pub http: bool,
    pub dns: bool,
    pub tls: bool,
}

impl Logs {
    pub(crate) fn includes(&self, protocol: Option<AppProtocol>) -> bool {
        match protocol {
            Some(AppProtocol::Http) => self.http,
            Some(AppProtocol::Dns) => self.dns,
            Some(AppProtocol::Tls) => self.tls,
            _ => false,
        }
    }
}

impl Default for Reporting {
    fn default() -> Self {
        Self { context: true, payload: false, packet: false, excerpts: false, logs: Logs::default() }
    }
}

impl Reporting {
    /// The buffers of one direction that describe a transaction.
    pub(crate) fn kept(&self, direction: Direction) -> BufferSet {
        use Buffer::*;
        let describing: &[Buffer] = match direction {
            Direction::ToServer => &[
                HttpHost,
                HttpRawUri,
                HttpMethod,
                HttpUserAgent,
                HttpReferer,
                HttpProtocol,
                TlsSni,
                TlsVersion,
                Ja3Hash,
                Ja4Hash,
                DnsMessage,
            ],
            Direction::ToClient => &[
                HttpStatusCode,
                HttpContentType,
                HttpContentLength,
                HttpBodyLength,
                HttpLocation,
                TlsVersion,
                TlsCertSubject,
                TlsCertIssuer,
                TlsCertSerial,
                TlsCertFingerprint,
                TlsCertNotBefore,
                TlsCertNotAfter,
                Ja3sHash,
                DnsMessage,
            ],
        };
        let is_asked_for =
            |buffer: &Buffer| self.context || self.logs.includes(buffer.protocols().first().copied());
        describing.iter().copied().filter(is_asked_for).collect()
    }

    /// The buffers that parsers must build for it. JA4 is too costly to work out just in case a flow alerts.
    #[doc(hidden)]
    pub fn wanted_buffers(&self) -> BufferSet {
        let kept = self.kept(Direction::ToServer).union(&self.kept(Direction::ToClient));
        let is_wanted =
            |buffer: &Buffer| kept.contains(*buffer) && (*buffer != Buffer::Ja4Hash || self.logs.tls);
        Buffer::ALL.iter().copied().filter(is_wanted).collect()
    }
}
