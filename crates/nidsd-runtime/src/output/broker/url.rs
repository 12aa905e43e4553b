//! The URL of a Kafka topic or a Redis key. No message quotes one that can't be read: any part could be a password.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;

/// What is shown in place of a secret.
const HIDDEN: &str = "***";
const SCHEMES: [&str; 4] = ["kafka", "kafkas", "redis", "rediss"];
const COMMON_OPTIONS: &str = "password-file, password-env, ca-file, cert-file, key-file, timeout";

/// A URL such as `kafka://HOST:PORT/TOPIC` or `redis://HOST:PORT/KEY`, as it was written.
///
/// `Display` and `Debug` show no password, whether or not the URL is valid.
#[derive(Clone, PartialEq, Eq)]
pub struct BrokerUrl(String);

#[derive(PartialEq)]
pub(super) struct Address {
    pub service: Service,
    /// Redis has one.
    pub servers: Vec<(String, u16)>,
    /// The topic or the key.
    pub name: String,
    pub user: Option<String>,
    pub password: Option<Password>,
    pub tls: Option<TlsFiles>,
    /// How long a scan goes on trying.
    pub timeout: Duration,
}

#[derive(PartialEq)]
pub(super) enum Service {
    Kafka(Mechanism),
    Redis(RedisOptions),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mechanism {
    Plain,
    ScramSha256,
    ScramSha512,
}

#[derive(Clone, PartialEq)]
pub(super) struct RedisOptions {
    pub command: &'static str,
    pub database: u16,
    /// A Unix socket, in place of the host.
    pub socket: Option<PathBuf>,
    /// With 0, a stream is not trimmed.
    pub stream_length: u64,
    pub trims_exactly: bool,
}

#[derive(PartialEq)]
pub(super) enum Password {
    Given(String),
    File(PathBuf),
    Variable(String),
}

#[derive(Default, PartialEq)]
pub(super) struct TlsFiles {
    pub authorities: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

impl BrokerUrl {
    /// Also takes what is merely meant as one, so that a slip makes no file with a password in its name.
    pub(in crate::output) fn recognise(text: &str) -> Option<Self> {
        let (scheme, rest) = text.trim().split_once(':')?;
        let is_url = rest.starts_with("//") && !scheme.contains('/');
        (is_url || is_known(scheme) && rest.contains(['/', '@'])).then(|| Self(text.trim().into()))
    }

    /// Says what is wrong with it, if anything is. It reads no file and makes no connection.
    pub fn check(&self) -> Result<(), String> {
        self.address().map(drop)
    }

    /// As it was written, but with `***` for its password, or for all of it if it is not valid.
    pub fn redacted(&self) -> String {
        let (scheme, login, rest) = self.parts();
        match (self.address(), login) {
            (Err(_), _) => format!("{}://{HIDDEN}", if is_known(scheme) { scheme } else { HIDDEN }),
            (Ok(Address { password: Some(Password::Given(_)), .. }), Some(login)) => {
                let user = login.split_once(':').map_or("", |(user, _)| user);
                format!("{scheme}://{user}:{HIDDEN}@{rest}")
            }
            _ => self.0.clone(),
        }
    }

    /// The scheme, what comes before the last `@`, and the rest. So a password may hold `/`, `?` and `@` as they are.
    fn parts(&self) -> (&str, Option<&str>, &str) {
        let (scheme, rest) = self.0.split_once("://").unwrap_or_default();
        rest.rsplit_once('@').map_or((scheme, None, rest), |(login, rest)| (scheme, Some(login), rest))
    }

    pub(super) fn address(&self) -> Result<Address, String> {
        let (scheme, login, rest) = self.parts();
        if !is_known(scheme) {
            return Err("a URL must start with kafka://, kafkas://, redis:// or rediss://".into());
        }
        let scheme = scheme.to_ascii_lowercase();
        let is_kafka = scheme.starts_with("kafka");
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (servers, name) = rest.split_once('/').unwrap_or((rest, ""));
        let usual_port = if is_kafka { 9092 } else { 6379 };
        let mut address = Address {
            service: if is_kafka {
                Service::Kafka(Mechanism::Plain)
            } else {
                Service::Redis(RedisOptions::new())
            },
            servers: servers.split(',').map(|it| server(it, usual_port)).collect::<Result<_, _>>()?,
            name: decode(name)?,
            user: None,
            password: None,
            tls: matches!(&*scheme, "kafkas" | "rediss").then(TlsFiles::default),
            timeout: Duration::from_secs(60),
        };
        for option in query.split('&').filter(|option| !option.is_empty()) {
            let (key, value) = option.split_once('=').ok_or("each option needs `=` and a value")?;
            address.set(key, decode(value)?)?;
        }
        login.map_or(Ok(()), |login| address.log_in(login))?;
        address.check().map(|()| address)
    }
}

impl fmt::Display for BrokerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, _, rest) = self.parts();
        match self.check() {
            Ok(()) => write!(f, "{scheme}://{}", rest.split('?').next().unwrap_or_default()),
            Err(_) => f.write_str(&self.redacted()),
        }
    }
}

impl fmt::Debug for BrokerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.redacted().fmt(f)
    }
}

impl RedisOptions {
    fn new() -> Self {
        Self { command: "RPUSH", database: 0, socket: None, stream_length: 100_000, trims_exactly: false }
    }
}

impl Address {
    fn set(&mut self, key: &str, value: String) -> Result<(), String> {
        let expected = |what: &str| format!("{key}: expected {what}");
        let word = value.to_ascii_lowercase();
        match (key, &mut self.service, &mut self.tls) {
            ("password-file", ..) => self.set_password(Password::File(value.into()))?,
            ("password-env", ..) => self.set_password(Password::Variable(value))?,
            ("ca-file", _, Some(tls)) => tls.authorities = Some(value.into()),
            ("cert-file", _, Some(tls)) => tls.certificate = Some(value.into()),
            ("key-file", _, Some(tls)) => tls.key = Some(value.into()),
            ("ca-file" | "cert-file" | "key-file", _, None) => {
                return Err(format!("{key} is for TLS, whose URLs start with kafkas:// or rediss://"));
            }
            ("timeout", ..) => {
                let seconds = value.parse::<u32>().ok().filter(|&seconds| seconds > 0);
                self.timeout =
                    Duration::from_secs(seconds.ok_or_else(|| expected("seconds, from 1"))?.into());
            }
            ("sasl", Service::Kafka(mechanism), _) => {
                *mechanism = match &*word {
                    "plain" => Mechanism::Plain,
                    "scram-sha-256" => Mechanism::ScramSha256,
                    "scram-sha-512" => Mechanism::ScramSha512,
                    _ => return Err(expected("plain, scram-sha-256 or scram-sha-512")),
                }
            }
            ("mode", Service::Redis(redis), _) => {
                redis.command = match &*word {
                    "list" | "lpush" => "LPUSH",
                    "rpush" => "RPUSH",
                    "channel" | "publish" => "PUBLISH",
                    "stream" | "xadd" => "XADD",
                    _ => return Err(expected("rpush, lpush, list, publish, channel, xadd or stream")),
                }
            }
            ("db", Service::Redis(redis), _) => {
                redis.database = value.parse().map_err(|_| expected("a number"))?
            }
            ("socket", Service::Redis(redis), None) => redis.socket = Some(value.into()),
            ("socket", Service::Redis(_), _) => return Err("a Unix socket has no TLS".into()),
            ("stream-maxlen", Service::Redis(redis), _) => {
                redis.stream_length = value.parse().map_err(|_| expected("a number"))?;
            }
            ("stream-trim-exact", Service::Redis(redis), _) => {
                redis.trims_exactly = match &*word {
                    "yes" | "true" => true,
                    "no" | "false" => false,
                    _ => return Err(expected("yes or no")),
                }
            }
            (_, Service::Kafka(_), _) => return Err(format!("the options are {COMMON_OPTIONS} and sasl")),
            (_, Service::Redis(_), _) => {
                return Err(format!(
                    "the options are {COMMON_OPTIONS}, mode, db, socket, stream-maxlen and stream-trim-exact"
                ));
            }
        }
        Ok(())
    }

    fn set_password(&mut self, password: Password) -> Result<(), String> {
        self.password.replace(password).map_or(Ok(()), |_| Err("it has more than one password".into()))
    }

    fn log_in(&mut self, login: &str) -> Result<(), String> {
        let (user, password) = match login.split_once(':') {
            Some((user, password)) => (user, password),
            // As redis-cli reads it.
            None if self.password.is_none() && matches!(self.service, Service::Redis(_)) => ("", login),
            None => (login, ""),
        };
        self.user = Some(decode(user)?).filter(|user| !user.is_empty());
        match password {
            "" => Ok(()),
            HIDDEN => Err(format!("{HIDDEN} stands for a password that was left out; put it back")),
            _ => self.set_password(Password::Given(decode(password)?)),
        }
    }

    fn check(&self) -> Result<(), String> {
        let is_kafka = matches!(self.service, Service::Kafka(_));
        let is_topic = self.name.len() < 250 && is_made_of(&self.name, "._-");
        let has_scram = is_kafka && self.service != Service::Kafka(Mechanism::Plain);
        let refusal = match () {
            () if self.name.is_empty() && is_kafka => "it names no topic, as kafka://HOST:PORT/TOPIC does",
            () if self.name.is_empty() => "it names no key, as redis://HOST:PORT/KEY does",
            () if is_kafka && !is_topic => "a topic's name is up to 249 letters, digits, `.`, `_` and `-`",
            () if !is_kafka && self.servers.len() > 1 => "Redis takes one server",
            () if self.user.is_some() && self.password.is_none() => "its user has no password",
            () if is_kafka && self.user.is_none() && (self.password.is_some() || has_scram) => {
                "it needs a user, as in kafka://USER@HOST:PORT/TOPIC"
            }
            () if self.tls.as_ref().is_some_and(|tls| tls.certificate.is_some() != tls.key.is_some()) => {
                "cert-file and key-file go together"
            }
            () => return Ok(()),
        };
        Err(refusal.into())
    }
}

fn is_known(scheme: &str) -> bool {
    SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme))
}

fn is_made_of(text: &str, signs: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || signs.contains(it))
}

fn decode(text: &str) -> Result<String, String> {
    percent_decode_str(text).decode_utf8().map(String::from).map_err(|_| "write a `%` as %25".into())
}

fn server(text: &str, usual_port: u16) -> Result<(String, u16), String> {
    let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok().filter(|&port| port != 0)),
        None => (text, Some(usual_port)),
    };
    let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(ipv6) => Some(ipv6).filter(|ipv6| ipv6.parse::<std::net::Ipv6Addr>().is_ok()),
        None => Some(host).filter(|host| is_made_of(host, "._-")),
    };
    let host = host.ok_or("expected a host's name or address, with an IPv6 address in brackets")?;
    Ok((host.into(), port.ok_or("expected a port from 1 to 65535")?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> BrokerUrl {
        BrokerUrl::recognise(text).unwrap()
    }

    #[test]
    fn servers_have_their_usual_ports_and_a_password_any_character() {
        let address =
            url("KAFKAS://me:a/b?c@d%25@one,[::1]:7,[::2]/eve.1?sasl=SCRAM-SHA-512").address().unwrap();
        assert_eq!(address.servers, [("one".into(), 9092), ("::1".into(), 7), ("::2".into(), 9092)]);
        assert_eq!((address.user.as_deref(), &*address.name), (Some("me"), "eve.1"));
        assert!(address.password == Some(Password::Given("a/b?c@d%".into())) && address.tls.is_some());
        assert!(address.service == Service::Kafka(Mechanism::ScramSha512));

        let address = url("redis://word@host/a:b%40c").address().unwrap();
        assert_eq!((address.servers[0].1, address.user, &*address.name), (6379, None, "a:b@c"));
        assert!(address.password == Some(Password::Given("word".into())) && address.tls.is_none());
    }

    #[test]
    fn a_password_is_never_shown() {
        let valid = url("rediss://me:hunter2@host:1/key?db=2");
        assert_eq!(valid.to_string(), "rediss://host:1/key");
        assert_eq!(valid.redacted(), "rediss://me:***@host:1/key?db=2");
        assert_eq!(url("redis://hunter2@host/key").redacted(), "redis://:***@host/key");
        for (text, reason) in [
            ("kafak://me:hunter2@host/eve", "a URL must start with"),
            ("kafka:/me:hunter2@host/eve", "a URL must start with"),
            ("kafka://me:hunter2/eve", "expected a port"),
            ("kafka://hunter2@host/eve", "its user has no password"),
            ("kafka://:hunter2@host/eve", "it needs a user"),
            ("kafka://me:hunter2@host", "it names no topic"),
            ("kafka://me:hunter2@host/a b", "a topic's name"),
            ("kafka://me:hunter2%ff@host/eve", "write a `%` as"),
            ("kafka://me:hunter2@host/eve?ca-file=ca.pem", "ca-file is for TLS"),
            ("kafka://host/eve?sasl=hunter2", "sasl: expected"),
            ("redis://host/eve?password=hunter2", "the options are"),
            ("redis://host/eve?password=a@hunter2", "it names no key"),
            ("redis://host/eve?hunter2", "each option needs"),
            ("redis://:hunter2@host/eve?password-env=A", "it has more than one"),
            ("redis://:***@host/eve", "*** stands for"),
        ] {
            let (url, error) = (url(text), url(text).check().unwrap_err());
            assert!(error.starts_with(reason), "{text}: {error}");
            assert!(!format!("{url} {url:?} {error}").contains("hunter2"), "{text}");
        }
    }
}
