use std::process::Command;

use nidsd_testkit::veth::VethPair;
use nidsd_testkit::{demo, skips_without};

use super::*;
use crate::rig::sids;
use crate::sensor_rig::{Sensor, line_count};

/// It keeps its data through a restart, and also listens on `redis.sock`.
struct Redis<'a> {
    dir: &'a Workdir,
    port: u16,
    options: String,
}

impl<'a> Redis<'a> {
    fn new(dir: &'a Workdir) -> Option<Self> {
        (!skips_without("redis-server")).then(|| Self {
            dir,
            port: free_ports::<1>()[0],
            options: String::new(),
        })
    }

    fn start(&self) -> Server {
        let Self { port, options, .. } = self;
        let all =
            format!("--bind 127.0.0.1 --port {port} --unixsocket redis.sock --appendonly yes {options}");
        let mut command = Command::new("redis-server");
        let server = Server::start(command.args(all.split_whitespace()).current_dir(self.dir.path("")));
        assert!(eventually(|| self.client("PING").output().unwrap().stdout == b"PONG\n"));
        server
    }

    fn client(&self, words: &str) -> Command {
        let mut command = Command::new("redis-cli");
        command.args(["-s", "redis.sock"]).args(words.split(' ')).current_dir(self.dir.path(""));
        if self.options.contains("requirepass") {
            command.env("REDISCLI_AUTH", PASSWORD);
        }
        command
    }

    fn ask(&self, words: &str) -> String {
        output_of(&mut self.client(words))
    }

    fn length(&self, list: &str) -> usize {
        self.ask(&format!("LLEN {list}")).trim().parse().unwrap()
    }

    fn url(&self, rest: &str) -> String {
        format!("redis://127.0.0.1:{}/{rest}", self.port)
    }
}

fn only_events(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| line.starts_with('{')).collect()
}

#[test]
fn redis_gets_every_event_in_a_list_a_stream_or_a_channel() {
    let dir = workdir();
    let Some(redis) = Redis::new(&dir) else { return };
    let _server = redis.start();
    let mut subscriber = Server(redis.client("SUBSCRIBE channel").stdout(Stdio::piped()).spawn().unwrap());
    assert!(eventually(|| redis.ask("PUBSUB NUMSUB channel") == "channel\n1\n"));
    let keys = ["list", "other?db=2&mode=lpush", "stream?mode=xadd", "channel?mode=publish"];
    let outputs = keys.map(|key| format!("-o {}", redis.url(key))).join(" ");
    let all = dir.succeed(&format!("-r demo.pcap --log all -o - {outputs}")).out;

    assert_eq!(redis.ask("LRANGE list 0 -1"), all);
    assert!(redis.ask("-n 2 LRANGE other 0 -1").lines().eq(all.lines().rev()));
    assert_eq!(only_events(&redis.ask("XRANGE stream - +")), all);
    let heard = BufReader::new(subscriber.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(heard.filter(|line| line.starts_with('{')).take(all.lines().count()).eq(all.lines()));
    assert_refused(&dir, &redis.url("stream"), "WRONGTYPE");
}

#[test]
fn suricatas_filetype_redis_has_its_defaults_and_modes() {
    let dir = workdir();
    let Some(mut redis) = Redis::new(&dir) else { return };
    redis.options = format!("--requirepass {PASSWORD}");
    let (_server, port) = (redis.start(), redis.port);
    let output = |own: &str| {
        format!(
            "  - eve-log: {{enabled: yes, filetype: redis, types: [alert], redis: {{password: {PASSWORD}, {own}}}}}\n"
        )
    };
    let outputs = [
        output(&format!("port: {port}, async: true, pipelining: {{enabled: yes, batch-size: 10}}")),
        output("server: ./redis.sock, key: 'a@b?', mode: stream, stream-maxlen: 2, stream-trim-exact: true"),
    ];
    dir.write("s.yaml", format!("outputs:\n{}", outputs.concat()));
    dir.write("starter.rules", include_str!("../../../../rules/starter.rules"));
    let run = dir.succeed("suricata -c s.yaml -S starter.rules -r demo.pcap");
    assert!(!run.err.contains("redis"), "{}", run.err);
    assert!(sids(&redis.ask("LRANGE suricata 0 -1")).into_iter().rev().eq(demo::SIDS));
    let stream = redis.ask("XRANGE a@b? - +");
    assert_eq!(stream.lines().nth(1), Some("eve"));
    assert_eq!(sids(&only_events(&stream)), demo::SIDS[demo::SIDS.len() - 2..]);
}

#[test]
fn redis_is_reached_with_tls_certificates_and_passwords() {
    let dir = workdir();
    let Some(mut redis) = Redis::new(&dir).filter(|_| !skips_without("openssl")) else { return };
    make_certificates(&dir);
    let [port] = free_ports();
    redis.options = format!(
        "--tls-port {port} --tls-cert-file cert.pem --tls-key-file key.pem --tls-ca-cert-file ca.pem --requirepass {PASSWORD}"
    );
    let _server = redis.start();
    redis.ask(&format!("ACL SETUSER me on >{PASSWORD}/?@ ~list +rpush"));
    let place = format!("127.0.0.1:{port}/list?cert-file=cert.pem&key-file=key.pem");
    dir.succeed(&format!("-r demo.pcap -o rediss://{place}&ca-file=ca.pem&password-file=password"));
    let url = format!("rediss://me:{PASSWORD}/?@@{place}");
    output_of(dir.command(&format!("-r demo.pcap -o {url}")).env("SSL_CERT_FILE", "ca.pem"));
    assert_eq!(sids(&redis.ask("LRANGE list 0 -1")), demo::SIDS.repeat(2));

    assert_refused(&dir, &format!("{url}&ca-file=cert.pem"), "unknown authority");
    assert_refused(
        &dir,
        &format!("{url}&ca-file=ca.pem").replace("127.0.0.1", "localhost"),
        "not valid for name",
    );
    assert_refused(
        &dir,
        &format!("rediss://:{PASSWORD}x@{place}&ca-file=ca.pem"),
        "refused the user or the password",
    );
    assert_refused(&dir, &redis.url("list"), "wants a password");
}

#[test]
fn a_scan_waits_for_redis_to_restart_and_fails_if_it_stays_away() {
    let dir = workdir();
    let Some(redis) = Redis::new(&dir) else { return };
    let url = redis.url("list");
    let _server =
        scan_through_restart(&dir, &url, redis.start(), || redis.length("list") > 0, || redis.start());
    assert!(
        without_repeats(redis.ask("LRANGE list 0 -1").lines()).into_iter().eq(dir.read("all.json").lines())
    );

    redis.ask("CLIENT PAUSE 600000 WRITE");
    let run = dir.run(&format!("-r demo.pcap --stats stats.json -o {url}?timeout=1"));
    assert!(run.status == 1 && run.err.contains("no answer in 1 s"), "{}", run.err);
    assert_eq!(counts(&dir), [0, demo::SIDS.len()]);
}

#[test]
fn while_redis_is_away_a_sensor_goes_on_and_counts_what_its_queue_cant_hold() {
    const RULES: usize = 10;
    let dir = workdir();
    let Some(redis) = Redis::new(&dir) else { return };
    let Some(pair) = VethPair::new(1) else { return };
    let rule =
        |sid| format!("alert udp any any -> any 9 (msg:\"{}\"; dsize:>0; sid:{sid};)\n", "m".repeat(40_000));
    dir.write("long.rules", String::from_iter((1..=RULES).map(rule)));
    let frame = wire::ethernet(&wire::udp(end("10.0.0.1:1"), end("10.0.0.2:9"), b"data"));
    let mut written = 0;
    let mut send = |packets: usize| {
        pair.send((0..packets).map(|_| (0, &frame[..])));
        written += packets * RULES;
        assert!(eventually(|| line_count(&dir, "live.json") == written));
    };
    let server = redis.start();
    // The socket, unlike loopback, reaches into the sensor's namespace.
    let mut sensor = Sensor::start(&pair, &dir, "-S long.rules -o redis://localhost/list?socket=redis.sock");
    send(1);
    assert!(eventually(|| redis.length("list") == RULES));
    drop(server);
    (0..5).for_each(|_| send(20));
    sensor.read_until("for redis://localhost/list lost so far");
    let _server = redis.start();
    sensor.read_until("the output works again");
    sensor.signal("TERM");
    sensor.read_until("not written");

    let (delivered, [in_both, lost]) = (redis.length("list"), counts(&dir));
    assert!(delivered > 800 && lost > 0, "{delivered} and {lost}");
    assert_eq!([delivered + lost, in_both - delivered], [written; 2]);
}
