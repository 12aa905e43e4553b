use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use nidsd_testkit::traffic::{Capture, end};
use nidsd_testkit::{demo, skip, skips_without, wire};

use super::*;
use crate::rig::{events, sids};

const PARTITIONS: usize = 3;

/// A cluster of one node, with one port that is open to all and one with TLS and passwords.
struct Kafka<'a> {
    dir: &'a Workdir,
    jars: PathBuf,
    open: String,
    secure: String,
}

impl<'a> Kafka<'a> {
    fn new(dir: &'a Workdir) -> Option<Self> {
        let usual = || Path::new(env!("CARGO_MANIFEST_DIR")).join("target/kafka");
        let jars = std::env::var_os("NIDSD_KAFKA_JARS").map_or_else(usual, PathBuf::from);
        if !jars.is_dir() {
            skip("it needs Kafka's jars in target/kafka, or in the folder that NIDSD_KAFKA_JARS names");
            return None;
        }
        if skips_without("java") || skips_without("openssl") {
            return None;
        }
        make_certificates(dir);
        dir.write("server.pem", dir.read("key.pem") + &dir.read("cert.pem"));
        let [open, secure, controller] = free_ports().map(|port| format!("127.0.0.1:{port}"));
        let (login, module) = ("listener.name.sasl_ssl", "sasl.jaas.config=org.apache.kafka.common.security");
        let settings = format!(
            "process.roles=broker,controller
            node.id=1
            controller.quorum.voters=1@{controller}
            controller.listener.names=CONTROLLER
            listeners=PLAINTEXT://{open},SASL_SSL://{secure},CONTROLLER://{controller}
            listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
            ssl.keystore.type=PEM
            ssl.keystore.location=server.pem
            sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
            {login}.plain.{module}.plain.PlainLoginModule required user_me=\"{PASSWORD}\";
            {login}.scram-sha-256.{module}.scram.ScramLoginModule required;
            {login}.scram-sha-512.{module}.scram.ScramLoginModule required;
            log.dirs=data
            log.cleaner.enable=false
            num.partitions={PARTITIONS}
            message.max.bytes=50000
            broker.heartbeat.interval.ms=500
            broker.session.timeout.ms=4000\n"
        );
        dir.write("server.properties", settings);
        let kafka = Self { dir, jars: jars.canonicalize().unwrap(), open, secure };
        let users =
            [256, 512].map(|bits| format!("--add-scram=SCRAM-SHA-{bits}=[name=me,password={PASSWORD}]"));
        output_of(
            kafka
                .java("kafka.tools.StorageTool format -t bmlkc2QgdGVzdCBub2RlcQ -c server.properties")
                .args(users),
        );
        Some(kafka)
    }

    fn java(&self, arguments: &str) -> Command {
        let mut command = Command::new("java");
        command
            .args(["-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp"])
            .arg(self.jars.join("*"));
        command.args(arguments.split(' ')).current_dir(self.dir.path("")).stderr(Stdio::piped());
        command
    }

    fn start(&self) -> Server {
        Server::start(self.java("kafka.Kafka server.properties").stderr(Stdio::null()))
    }

    fn segments(topic: &str) -> [String; PARTITIONS] {
        std::array::from_fn(|partition| format!("data/{topic}-{partition}/{:020}.log", 0))
    }

    /// By topic and partition, the values as Kafka's own tool reads them. Each one's key must be its `flow_id`.
    fn read<const N: usize>(&self, topics: [&str; N]) -> [[String; PARTITIONS]; N] {
        let files = topics.map(Self::segments).concat().join(",");
        let dump = output_of(
            &mut self.java(&format!("kafka.tools.DumpLogSegments --print-data-log --files {files}")),
        );
        let value = |line: &str| {
            let (key, value) = line.split_once(" key: ")?.1.split_once(" payload: ")?;
            assert_eq!(events(value)[0]["flow_id"].to_string(), key);
            Some(format!("{value}\n"))
        };
        let mut files = dump.split("Dumping ").skip(1).map(|file| file.lines().filter_map(value).collect());
        topics.map(|_| std::array::from_fn(|_| files.next().unwrap()))
    }
}

fn by_flow<'a>(lines: impl IntoIterator<Item = &'a str>) -> BTreeMap<u64, Vec<&'a str>> {
    let mut flows = BTreeMap::<_, Vec<_>>::new();
    for line in lines {
        flows.entry(events(line)[0]["flow_id"].as_u64().unwrap()).or_default().push(line);
    }
    flows
}

/// One test, since the broker takes seconds to start.
#[test]
fn kafka_gets_each_flow_in_order_with_tls_and_passwords_and_through_a_restart() {
    let dir = workdir();
    let Some(kafka) = Kafka::new(&dir) else { return };
    let (server, Kafka { open, secure, .. }) = (kafka.start(), &kafka);
    // It waits for the broker to start.
    dir.succeed(&format!("-r demo.pcap -o kafka://{open}/open?timeout=200"));

    let tls = "ca-file=ca.pem";
    dir.succeed(&format!("-r demo.pcap -o kafkas://me:{PASSWORD}@{secure}/secure?{tls}"));
    dir.succeed(&format!(
        "-r demo.pcap -o kafkas://me@{secure}/secure?{tls}&sasl=scram-sha-256&password-file=password"
    ));
    let url = format!("kafkas://me@{secure}/secure?{tls}&sasl=scram-sha-512&password-env=WORD");
    output_of(dir.command(&format!("-r demo.pcap -o {url}")).env("WORD", PASSWORD));
    assert_refused(
        &dir,
        &format!("kafkas://me:{PASSWORD}x@{secure}/secure?{tls}"),
        "refused the user or the password",
    );
    assert_refused(
        &dir,
        &format!("kafkas://me:{PASSWORD}@{secure}/secure?ca-file=cert.pem"),
        "unknown authority",
    );
    let run = dir.run(&format!("-r demo.pcap -o kafka://{secure}/secure?timeout=15"));
    assert!(run.status == 1 && run.err.contains("expects TLS or a password"), "{}", run.err);

    let packet = |length| wire::udp(end("10.0.0.1:1"), end("10.0.0.2:2"), &vec![b'a'; length]);
    dir.write("long.pcap", Capture::of([1, 30_000, 1].map(packet)).to_pcap());
    dir.succeed(&format!("-S all.rules -r long.pcap --payload -o kafka://{open}/long"));

    let has_some =
        || Kafka::segments("many").iter().any(|name| dir.path(name).metadata().is_ok_and(|it| it.len() > 0));
    let url = format!("kafka://{open}/many?timeout=200");
    drop(scan_through_restart(&dir, &url, server, has_some, || kafka.start()));

    let [open, secure, long, many] = kafka.read(["open", "secure", "long", "many"]);
    for (partitions, scans) in [(open, 1), (secure, 3)] {
        let (mut found, mut expected) = (sids(&partitions.concat()), demo::SIDS.repeat(scans));
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!(found, expected);
    }
    let is_shortened = |event: &serde_json::Value| event["omitted"][0] == "payload";
    assert!(events(&long.concat()).iter().map(is_shortened).eq([false, true, false]));
    let flows = many.each_ref().map(|partition| by_flow(without_repeats(partition.lines())));
    assert!(flows.iter().all(|flows| !flows.is_empty()));
    assert_eq!(flows.iter().map(BTreeMap::len).sum::<usize>(), 50);
    assert!(BTreeMap::from_iter(flows.into_iter().flatten()) == by_flow(dir.read("all.json").lines()));
}
