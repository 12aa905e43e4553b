//! Writes each line to a Kafka topic, in the partition of its flow.
//!
//! A partition has one request under way at a time, which keeps its order through retries.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::{join_all, try_join_all};
use rskafka::BackoffConfig;
use rskafka::chrono::DateTime;
use rskafka::client::error::{Error, ProtocolError};
use rskafka::client::partition::{Compression, PartitionClient, UnknownTopicHandling};
use rskafka::client::{ClientBuilder, Credentials, SaslConfig};
use rskafka::record::Record;
use rustls::ClientConfig;
use tokio::runtime::Runtime;

use super::Client;
use super::common::{WRONG_PASSWORD, batch, failure, refusal, silence};
use super::credentials::Tls;
use super::url::{Address, Mechanism};
use crate::output::shorten::shorten;

/// The client's own retries only cover the election of a leader. Longer absences are reported.
const BACKOFF: BackoffConfig = BackoffConfig {
    init_backoff: Duration::from_millis(50),
    max_backoff: Duration::from_millis(200),
    base: 2.0,
    deadline: Some(Duration::from_secs(1)),
};

pub(super) struct Kafka {
    cluster: Cluster,
    session: Option<Session>,
    /// By partition, the lines of the batch under way that have not been acknowledged.
    unsent: BTreeMap<usize, Vec<Vec<u8>>>,
    /// The length of that whole batch.
    batch_bytes: usize,
}

struct Cluster {
    servers: Vec<String>,
    topic: String,
    sasl: Option<SaslConfig>,
    tls: Option<Arc<ClientConfig>>,
    timeout: Duration,
}

struct Session {
    /// Never empty.
    partitions: Vec<PartitionClient>,
    runtime: Runtime,
}

impl Kafka {
    pub fn new(address: &Address, mechanism: Mechanism, password: Option<String>, tls: Option<Tls>) -> Self {
        let sasl = address.user.clone().zip(password).map(|(user, password)| match mechanism {
            Mechanism::Plain => SaslConfig::Plain,
            Mechanism::ScramSha256 => SaslConfig::ScramSha256,
            Mechanism::ScramSha512 => SaslConfig::ScramSha512,
        }(Credentials::new(user, password)));
        let server = |(host, port): &(String, u16)| match host.contains(':') {
            true => format!("[{host}]:{port}"),
            false => format!("{host}:{port}"),
        };
        let cluster = Cluster {
            servers: address.servers.iter().map(server).collect(),
            topic: address.name.clone(),
            sasl,
            tls: tls.map(|tls| tls.config),
            timeout: address.timeout,
        };
        Self { cluster, session: None, unsent: BTreeMap::new(), batch_bytes: 0 }
    }
}

impl Client for Kafka {
    fn send(&mut self, lines: &mut &[u8]) -> io::Result<()> {
        let session = self.session.take().map_or_else(|| self.cluster.connect(), Ok)?;
        let count = session.partitions.len();
        if self.batch_bytes == 0 {
            for line in batch(lines) {
                let partition = flow_id(line).map_or(0, |id| partition_of(id, count));
                self.unsent.entry(partition).or_default().push(line.into());
                self.batch_bytes += line.len();
            }
        }
        // The topic may have been made anew with fewer partitions.
        let requests =
            self.unsent.iter_mut().map(|(at, lines)| produce(&session.partitions[at % count], lines));
        self.cluster.run(&session.runtime, async {
            join_all(requests).await.into_iter().collect::<Result<(), _>>()
        })?;
        self.unsent.clear();
        *lines = &lines[std::mem::take(&mut self.batch_bytes)..];
        self.session = Some(session);
        Ok(())
    }

    fn is_connected(&self) -> bool {
        self.session.is_some()
    }

    fn disconnect(&mut self) {
        self.session = None;
    }
}

impl Cluster {
    fn connect(&self) -> io::Result<Session> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let partitions = self.run(&runtime, self.partitions())?;
        match partitions.is_empty() {
            true => Err(io::Error::other("the topic has no partitions yet")),
            false => Ok(Session { partitions, runtime }),
        }
    }

    async fn partitions(&self) -> Result<Vec<PartitionClient>, Error> {
        let mut builder = ClientBuilder::new(self.servers.clone()).client_id("nidsd").backoff_config(BACKOFF);
        if let Some(sasl) = &self.sasl {
            builder = builder.sasl_config(sasl.clone());
        }
        if let Some(tls) = &self.tls {
            builder = builder.tls_config(tls.clone());
        }
        let client = builder.build().await?;
        let open = |partition| client.partition_client(&self.topic, partition, UnknownTopicHandling::Retry);
        // Asking for it makes the topic, where the cluster allows that.
        open(0).await?;
        let topics = client.list_topics().await?.into_iter().filter(|topic| topic.name == self.topic);
        try_join_all(topics.flat_map(|topic| topic.partitions).map(open)).await
    }

    fn run<T>(&self, runtime: &Runtime, work: impl Future<Output = Result<T, Error>>) -> io::Result<T> {
        let outcome = runtime.block_on(async { tokio::time::timeout(self.timeout, work).await });
        outcome.map_err(|_| silence(self.timeout))?.map_err(|error| explain(&error))
    }
}

/// Takes the lines that are acknowledged off `lines`.
async fn produce(partition: &PartitionClient, lines: &mut Vec<Vec<u8>>) -> Result<(), Error> {
    // Not the packet's time, by which a topic would at once expire the events of an old capture.
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let timestamp = DateTime::from_timestamp_millis(now.as_millis() as i64).unwrap_or_default();
    let record = |line: &Vec<u8>| Record {
        key: flow_id(line).map(Vec::from),
        value: Some(line[..line.len() - 1].into()),
        headers: BTreeMap::new(),
        timestamp,
    };
    let mut most = lines.len();
    while !lines.is_empty() {
        most = most.min(lines.len());
        match partition.produce(lines[..most].iter().map(record).collect(), Compression::NoCompression).await
        {
            Ok(_) => drop(lines.drain(..most)),
            Err(error) if !is_too_large(&error) => return Err(error),
            Err(_) if most > 1 => most /= 2,
            Err(error) => lines[0] = shorten(&lines[0]).ok_or(error)?,
        }
    }
    Ok(())
}

fn is_too_large(error: &Error) -> bool {
    use ProtocolError::{MessageTooLarge, RecordListTooLarge};
    matches!(error, Error::ServerError { protocol_error: MessageTooLarge | RecordListTooLarge, .. })
}

/// The digits of an EVE event's `flow_id`. Within a JSON string, these quotes would be escaped.
fn flow_id(line: &[u8]) -> Option<&[u8]> {
    const MEMBER: &[u8] = b"\"flow_id\":";
    let rest = &line[memchr::memmem::find(line, MEMBER)? + MEMBER.len()..];
    rest.split(|byte| !byte.is_ascii_digit()).next().filter(|digits| !digits.is_empty())
}

/// The same in every process.
fn partition_of(flow_id: &[u8], partitions: usize) -> usize {
    let mix = |hash: u64, &digit: &u8| (hash ^ u64::from(digit)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (flow_id.iter().fold(0, mix) >> 32) as usize % partitions
}

/// The client gives the cause of a failed connection only as text, after each layer that retried it.
fn explain(error: &Error) -> io::Error {
    let text = error.to_string();
    let cause = text.rsplit("Source: ").next().unwrap_or_default();
    match () {
        () if cause.contains("SaslAuthenticationFailed") => refusal(WRONG_PASSWORD),
        () if cause.contains("UnsupportedSaslMechanism") => {
            refusal("the server lacks that SASL mechanism; choose another with the option sasl")
        }
        () if cause.contains("IllegalSaslState") => refusal("the server takes no password on that port"),
        () if cause.contains("AuthorizationFailed") => refusal("the user may not write to that topic"),
        () if cause.contains("UnknownTopicOrPartition") => io::Error::other("there is no such topic"),
        () if cause.contains("Cannot read framed message") || cause.contains("poisoned") => io::Error::other(
            "the server closed the connection, as it also does if it expects TLS or a password",
        ),
        () => failure(cause),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_is_the_flows_id_and_never_text_from_the_wire() {
        assert_eq!(flow_id(br#"{"a":"\"flow_id\":1","flow_id":23,"b":{"flow_id":4}}"#), Some(&b"23"[..]));
        assert_eq!(flow_id(br#"{"event_type":"stats"}"#), None);
    }

    #[test]
    fn flows_spread_evenly() {
        let mut counts = [0; 12];
        (0..12_000).for_each(|id: u64| counts[partition_of((id << 16).to_string().as_bytes(), 12)] += 1);
        assert!(counts.iter().all(|count| (850..1150).contains(count)), "{counts:?}");
    }
}
