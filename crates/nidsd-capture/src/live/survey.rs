use nidsd_pinner::card::Card;

use super::LiveError;
use super::error::Problem;
use super::link::{Link, Statistics};
use super::sys::XdpRings;

/// How an interface stands. Taking one changes nothing and needs no privilege.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub is_up: bool,
    pub has_carrier: bool,
    pub mtu: u32,
    /// Its receive queues, or, if the driver doesn't say, the most that it could have.
    pub queues: u32,
    pub has_xdp_program: bool,
    /// Why [`Method::Auto`](super::Method::Auto) would pass AF_XDP over.
    pub why_not_xdp: Option<&'static str>,
    pub statistics: Statistics,
}

impl Survey {
    pub fn of(name: &str) -> Result<Self, LiveError> {
        let survey = |link: Link| {
            Ok(Self {
                is_up: link.is_up,
                has_carrier: link.has_carrier,
                mtu: link.mtu,
                queues: stated_queues(&link).unwrap_or(link.max_queues),
                has_xdp_program: link.has_xdp_program,
                why_not_xdp: link.why_not_xdp().map_err(Problem::during("list its addresses"))?,
                statistics: link.statistics,
            })
        };
        Link::find(name).and_then(survey).map_err(|problem| LiveError { interface: name.to_owned(), problem })
    }

    /// The memory that AF_XDP would lock.
    pub fn locked_bytes(&self) -> u64 {
        u64::from(self.queues) * XdpRings::BYTES as u64
    }
}

pub(super) fn stated_queues(link: &Link) -> Option<u32> {
    let channels = Card::open(&link.name).and_then(|card| card.channels());
    channels.ok().map(|channels| channels.receiving()).filter(|&count| count > 0)
}
