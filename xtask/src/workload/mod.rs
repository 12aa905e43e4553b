//! Synthetic traffic, after the Kargus paper: TCP flows of random bytes in frames of one size, a share of which
//! open with an attack that is built from the rules.

mod attack;

use std::fs::File;
use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use fastrand::Rng;
use nidsd_testkit::traffic::{Capture, Connection};
use nidsd_types::Direction::ToServer;

use attack::Attack;

const HEADER_BYTES: usize = 54;
const PCAP_HEADER_BYTES: usize = 24;
const OPEN_FLOWS: usize = 1000;
const SEGMENTS_A_FLOW: usize = 50;

#[derive(Clone, clap::Args)]
pub struct Workload {
    /// The rules that attacks are built from
    #[arg(long)]
    pub rules: PathBuf,
    #[arg(long, value_parser = clap::value_parser!(u16).range(55..=9000))]
    pub frame_bytes: u16,
    /// The share of flows that are attacks
    #[arg(long, default_value_t = 0, value_parser = clap::value_parser!(u8).range(0..=100))]
    pub attack_percent: u8,
    /// In thousands. Each has 50 segments
    #[arg(long, default_value_t = 20)]
    pub kiloflows: usize,
    #[arg(long)]
    pub output: PathBuf,
}

impl Workload {
    pub fn write(&self) -> Result<()> {
        let attacks = attack::from_rules(&self.rules)?;
        ensure!(self.attack_percent == 0 || !attacks.is_empty(), "no attack can be built from these rules");
        let (mut file, mut random, mut capture) =
            (File::create(&self.output)?, Rng::with_seed(1), Capture::default());
        file.write_all(&capture.to_pcap())?;
        for first in (0..self.kiloflows).map(|wave| wave * OPEN_FLOWS) {
            let flow = |number: usize| {
                let is_attack = number % 100 < self.attack_percent.into();
                let attack = is_attack.then(|| &attacks[random.usize(..attacks.len())]);
                self.flow(number, attack, &mut random).into_iter()
            };
            let mut flows: Vec<_> = (first..first + OPEN_FLOWS).map(flow).collect();
            while flows.iter().any(|flow| flow.len() > 0) {
                capture.add(flows.iter_mut().filter_map(Iterator::next));
            }
            file.write_all(&capture.to_pcap()[PCAP_HEADER_BYTES..])?;
            capture.frames.clear();
        }
        Ok(())
    }

    fn flow(&self, number: usize, attack: Option<&Attack>, random: &mut Rng) -> Vec<Vec<u8>> {
        let [.., high, low] = number.to_be_bytes();
        let port = 20_000 + (number >> 16) as u16;
        let (inside, outside) = ([10, 1, high, low], [198, 18, high, low.wrapping_mul(37)]);
        let (client, server) = if attack.is_some_and(|attack| attack.is_outbound) {
            (inside, outside)
        } else {
            (outside, inside)
        };
        let server = SocketAddr::from((server, attack.map_or(80, |attack| attack.port)));
        let mut connection = Connection::new((client, port).into(), server);
        connection.segment_size = usize::from(self.frame_bytes) - HEADER_BYTES;

        let mut bytes = attack.map_or(Vec::new(), |attack| attack.bytes.clone());
        let opening = bytes.len();
        bytes.resize(opening.max(SEGMENTS_A_FLOW * connection.segment_size), 0);
        random.fill(&mut bytes[opening..]);
        [connection.handshake(), connection.send(ToServer, &bytes), connection.close()].concat()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use nids::{Engine, Frame, LinkType, RulesBuilder, Timestamp};

    use super::*;

    const RULES: &str = r#"
alert tcp $EXTERNAL_NET any -> $HOME_NET 21 (content:"SITE"; offset:2; depth:9; content:"EXEC"; distance:3; within:5; sid:1;)
alert http $HOME_NET any -> $EXTERNAL_NET any (http.method; content:"PUT"; http.uri; content:"gate.php"; content:"id="; distance:1; sid:2;)
alert udp any any -> any any (content:"not over TCP"; sid:3;)
"#;

    #[test]
    fn the_stated_share_of_flows_sets_off_the_rules() {
        let folder = tempfile::tempdir().unwrap();
        let (rules, output) = (folder.path().join("a.rules"), folder.path().join("out.pcap"));
        std::fs::write(&rules, RULES).unwrap();
        let engine = Engine::builder().build(RulesBuilder::new().path(&rules).load().unwrap()).unwrap();
        Workload { rules, frame_bytes: 64, attack_percent: 25, kiloflows: 1, output: output.clone() }
            .write()
            .unwrap();

        let (file, mut scanner) = (std::fs::read(output).unwrap(), engine.scanner().unwrap());
        let mut rest = &file[PCAP_HEADER_BYTES..];
        while let Some((header, after)) = rest.split_first_chunk::<16>() {
            let frame;
            (frame, rest) = after.split_at(header[8].into());
            assert!(frame.len() <= 64);
            scanner.push(Frame::new(LinkType::ETHERNET, Timestamp::default(), frame));
        }
        scanner.finish();
        let sids: Vec<_> = scanner.alerts().map(|alert| alert.signature.sid).collect();
        assert_eq!((sids.len(), BTreeSet::from_iter(sids)), (250, [1, 2].into()));
    }
}
