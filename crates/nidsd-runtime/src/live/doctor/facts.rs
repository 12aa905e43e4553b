//! What the doctor reads of an interface, its card and this process.

use nidsd_capture::live::{Method, Survey};
use nidsd_pinner::card::{Card, Channels, HashFunction, Offload, Steering};
use nidsd_pinner::{Interrupt, Topology};

use crate::error::SensorError;
use crate::live::affinity::{CpuAffinity, node_of};
use nidsd_types::counted;

pub const NET_ADMIN: u64 = 1 << 12;
pub const NET_RAW: u64 = 1 << 13;
pub const IPC_LOCK: u64 = 1 << 14;
const SYS_ADMIN: u64 = 1 << 21;
const BPF: u64 = 1 << 39;

#[derive(Clone)]
pub struct Facts {
    pub name: String,
    pub program: String,
    pub survey: Survey,
    pub channels: Option<Channels>,
    pub steering: Steering,
    /// The queues that RSS can lead to.
    pub rss_queues: u32,
    pub hash: HashFunction,
    pub hashed_by_port: Vec<&'static str>,
    pub offloads: Vec<Offload>,
    /// Descriptors, and the most that there could be.
    pub ring: Option<(u32, u32)>,
    /// Each with its worker's core.
    pub interrupts: Vec<(Interrupt, usize)>,
    /// The card's node, if none of its cores is allowed.
    pub distant_node: Option<usize>,
    /// As many as are set, or else as there are cores for near the card.
    pub workers: usize,
    pub capabilities: u64,
    /// `None` for no limit.
    pub lockable_bytes: Option<u64>,
}

impl Facts {
    pub fn gather(
        name: &str,
        all: &[String],
        workers: Option<usize>,
        program: &str,
    ) -> Result<Self, SensorError> {
        let survey = Survey::of(name).map_err(SensorError::io)?;
        let card = Card::open(name).map_err(|error| SensorError::Io(format!("{name}: {error}")))?;
        let (topology, affinity) = (Topology::default(), CpuAffinity::for_interfaces(all));
        let interrupts = card.device().map(|device| topology.interrupts(&device, survey.queues as usize));
        let rss_queues = card.rss_queues(survey.queues);
        let with_core = |interrupt: Interrupt| {
            (interrupt.clone(), affinity.core_of_queue(interrupt.queue, rss_queues as usize, workers))
        };
        let is_distant =
            |node: &usize| topology.cores_on(&[*node], &nidsd_pinner::allowed_cores()).is_empty();
        let capabilities = own("status", "CapEff:").and_then(|mask| u64::from_str_radix(&mask, 16).ok());
        Ok(Self {
            name: name.into(),
            program: program.into(),
            channels: card.channels().ok(),
            steering: card.steering(rss_queues),
            rss_queues,
            hash: card.hash_function().unwrap_or_default(),
            hashed_by_port: card.flow_types_hashed_by_port(),
            offloads: card.harmful_offloads().unwrap_or_default(),
            ring: card.ring_size().ok(),
            interrupts: interrupts.into_iter().flatten().map(with_core).collect(),
            distant_node: node_of(name).filter(is_distant),
            workers: workers.unwrap_or(affinity.near),
            capabilities: capabilities.unwrap_or(u64::MAX),
            lockable_bytes: own("limits", "Max locked memory").and_then(|bytes| bytes.parse().ok()),
            survey,
        })
    }

    pub fn has(&self, capability: u64) -> bool {
        self.capabilities & capability != 0
    }

    pub fn may_load_xdp(&self) -> bool {
        self.has(SYS_ADMIN) || self.has(BPF) && self.has(NET_ADMIN)
    }

    /// Whether AF_XDP is the method to aim for, given the privileges.
    pub fn wants_xdp(&self, method: Method) -> bool {
        method == Method::Xdp || method == Method::Auto && self.why_not_xdp().is_none()
    }

    fn why_not_xdp(&self) -> Option<&str> {
        self.survey.why_not_xdp.or(self.survey.users.first().map(String::as_str))
    }

    pub fn outline(&self, method: Method) -> String {
        let method = match (self.wants_xdp(method), self.why_not_xdp()) {
            (true, _) => "AF_XDP".into(),
            (false, Some(reason)) if method == Method::Auto => format!("AF_PACKET, since {reason}"),
            (false, _) => "AF_PACKET".into(),
        };
        format!("{}, MTU {}, checked for {method}", counted(self.survey.queues, "queue"), self.survey.mtu)
    }
}

/// The word after `label` in one of this process's files in `/proc`.
fn own(file: &str, label: &str) -> Option<String> {
    let text = std::fs::read_to_string(format!("/proc/self/{file}")).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next()).map(String::from)
}
