//! Writes each line to a Redis list, stream or channel.

use std::io;
use std::time::Duration;

use redis::{
    ClientTlsConfig, Cmd, Connection, ConnectionAddr, ErrorKind, IntoConnectionInfo, RedisConnectionInfo,
    RedisError, RedisResult, TlsCertificates,
};

use super::Client;
use super::common::{WRONG_PASSWORD, batch, failure, refusal, silence};
use super::credentials::Tls;
use super::url::{Address, RedisOptions};

/// The field of a stream's entry that holds the event, as in Suricata.
const STREAM_FIELD: &str = "eve";

pub(super) struct Redis {
    client: redis::Client,
    connection: Option<Connection>,
    /// All but its last argument, which is the line.
    command: Cmd,
    timeout: Duration,
}

impl Redis {
    pub fn new(
        address: &Address,
        options: &RedisOptions,
        password: Option<String>,
        tls: Option<Tls>,
    ) -> Result<Self, String> {
        let mut login = RedisConnectionInfo::default().set_db(options.database.into());
        if let Some(user) = &address.user {
            login = login.set_username(user);
        }
        if let Some(password) = password {
            login = login.set_password(password);
        }
        let (host, port) = address.servers[0].clone();
        let place = match (&options.socket, &tls) {
            (Some(socket), _) => ConnectionAddr::Unix(socket.clone()),
            (None, Some(_)) => ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None },
            (None, None) => ConnectionAddr::Tcp(host, port),
        };
        let client =
            place.into_connection_info().and_then(|info| match (info.set_redis_settings(login), tls) {
                (info, Some(Tls { authorities, identity, .. })) => {
                    let client_tls =
                        identity.map(|(client_cert, client_key)| ClientTlsConfig { client_cert, client_key });
                    redis::Client::build_with_tls(
                        info,
                        TlsCertificates { client_tls, root_cert: authorities },
                    )
                }
                (info, None) => redis::Client::open(info),
            });
        let mut command = redis::cmd(options.command);
        command.arg(&address.name);
        if options.command == "XADD" {
            if options.stream_length > 0 {
                command
                    .arg("MAXLEN")
                    .arg(if options.trims_exactly { "=" } else { "~" })
                    .arg(options.stream_length);
            }
            command.arg("*").arg(STREAM_FIELD);
        }
        let client = client.map_err(|error| error.to_string())?;
        Ok(Self { client, connection: None, command, timeout: address.timeout })
    }

    fn connect(&self) -> RedisResult<Connection> {
        let connection = self.client.get_connection_with_timeout(self.timeout)?;
        connection.set_read_timeout(Some(self.timeout))?;
        connection.set_write_timeout(Some(self.timeout))?;
        Ok(connection)
    }

    /// The replies are read one by one, so that only lines without one are sent again.
    fn exchange(&mut self, lines: &mut &[u8]) -> RedisResult<()> {
        let mut connection = self.connection.take().map_or_else(|| self.connect(), Ok)?;
        let mut commands = Vec::new();
        for line in batch(lines) {
            self.command.clone().arg(&line[..line.len() - 1]).write_packed_command(&mut commands);
        }
        if !commands.is_empty() {
            connection.send_packed_command(&commands)?;
        }
        for line in batch(lines) {
            connection.recv_response()?.extract_error()?;
            *lines = &lines[line.len()..];
        }
        self.connection = Some(connection);
        Ok(())
    }

    fn explain(&self, error: &RedisError) -> io::Error {
        let reply = || format!("{} {}", error.code().unwrap_or_default(), error.detail().unwrap_or_default());
        match error.code() {
            // The server's own words can quote the password.
            _ if error.kind() == ErrorKind::AuthenticationFailed => refusal(WRONG_PASSWORD),
            _ if error.is_timeout() => silence(self.timeout),
            Some("NOAUTH") => refusal("the server wants a password"),
            Some("NOPERM" | "WRONGTYPE" | "MOVED" | "DENIED") => refusal(reply()),
            Some(_) => io::Error::other(reply()),
            None => failure(&error.to_string()),
        }
    }
}

impl Client for Redis {
    fn send(&mut self, lines: &mut &[u8]) -> io::Result<()> {
        self.exchange(lines).map_err(|error| self.explain(&error))
    }

    fn is_connected(&self) -> bool {
        self.connection.is_some()
    }

    fn disconnect(&mut self) {
        self.connection = None;
    }
}
