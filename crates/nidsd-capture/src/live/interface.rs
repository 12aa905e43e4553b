use std::io;
use std::sync::Mutex;

use super::error::Problem;
use super::link::Link;
use super::options::{Method, Options};
use super::queue::Kind;
use super::standby::Standby;
use super::sys::Socket;
use super::xdp::{self, FinishedFlows, Program, QueueWatch};
use super::{LiveError, Queue, Watch, packet, users};

/// How an open interface is captured.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    /// With the reason and a cure, if the kernel's slower generic XDP stands in for the driver's.
    Xdp { is_zero_copy: bool, why_generic: Option<String> },
    /// With the reason, if [`Method::Auto`] passed AF_XDP over.
    Packet { why_not_xdp: Option<String> },
}

/// Keeps an interface promiscuous, and its XDP program attached, until it is dropped or the process ends.
pub struct Interface {
    index: u32,
    mode: Mode,
    program: Option<Program>,
    /// The lock only lets threads share the rest.
    watches: Option<Mutex<(Watch, QueueWatch)>>,
    /// The card's drops and the frames on queues with no socket, as they stood when capture began.
    at_start: (u64, u64),
    _promiscuous: Option<Socket>,
}

impl Interface {
    /// Starts capturing. AF_XDP gives a queue for each of the card's, and AF_PACKET `packet_sockets`.
    pub fn open(name: &str, options: &Options) -> Result<(Self, Vec<Queue>), LiveError> {
        Link::find(name)
            .and_then(|link| Self::open_link(link, options))
            .map_err(|problem| LiveError { interface: name.to_owned(), problem })
    }

    pub fn mode(&self) -> &Mode {
        &self.mode
    }

    pub fn is_xdp(&self) -> bool {
        self.program.is_some()
    }

    /// With AF_XDP, the first time. Whoever takes them has to keep looking, or else [`Method::Auto`] notices only
    /// the host's own traffic, and new queues get no socket.
    pub fn take_watches(&mut self) -> Option<(Watch, QueueWatch)> {
        self.watches.take()?.into_inner().ok()
    }

    /// With AF_XDP, if they were asked for.
    pub fn finished_flows(&self) -> Option<&FinishedFlows> {
        self.program.as_ref()?.finished.as_ref()
    }

    /// The frames that the card has dropped since capture began, which no queue's count includes.
    pub fn card_drops(&self) -> io::Result<u64> {
        Ok(Link::numbered(self.index)?.card_drops()?.saturating_sub(self.at_start.0))
    }

    /// The frames that have arrived on a queue with no socket since capture began.
    pub fn unbound_frames(&self) -> u64 {
        self.program.as_ref().map_or(0, |program| program.unbound.frames() - self.at_start.1)
    }

    /// Whether those frames are lost. Under [`Method::Auto`] they reach an AF_PACKET ring.
    pub fn loses_unbound_frames(&self) -> bool {
        self.program.as_ref().is_some_and(|program| program.switch.is_none())
    }

    fn open_link(link: Link, options: &Options) -> Result<(Self, Vec<Queue>), Problem> {
        if !link.is_up {
            return Err(Problem::Down);
        }
        let promiscuous = options.promiscuous.then(|| packet::promiscuous(&link)).transpose();
        let _promiscuous = promiscuous.map_err(Problem::during("enter promiscuous mode"))?;
        let mut why_not_xdp = None;
        if options.method != Method::Packet {
            match Self::open_xdp(&link, options) {
                Ok((interface, queues)) => return Ok((Self { _promiscuous, ..interface }, queues)),
                // Behind another sensor's program, AF_PACKET would see nothing and seem to work.
                Err(problem) if options.method == Method::Xdp || matches!(problem, Problem::Taken) => {
                    return Err(problem);
                }
                Err(problem) => why_not_xdp = Some(problem.to_string()),
            }
        }
        let queues = packet::open(&link, options.packet_sockets)
            .map_err(Problem::during("set up an AF_PACKET ring"))?;
        let (mode, at_start) = (Mode::Packet { why_not_xdp }, (link.card_drops().unwrap_or(0), 0));
        Ok((
            Self { index: link.index, mode, program: None, watches: None, at_start, _promiscuous },
            queues.into_iter().map(|queue| Queue::new(Kind::Packet(queue), None)).collect(),
        ))
    }

    fn open_xdp(link: &Link, options: &Options) -> Result<(Self, Vec<Queue>), Problem> {
        if options.method == Method::Auto {
            link.why_not_xdp().map_or(Ok(()), |reason| Err(Problem::NoXdp(reason)))?;
            users::all(link, &[]).first().map_or(Ok(()), |user| Err(Problem::InUse(user.to_string())))?;
        }
        let (program, queues, mut queue_watch) = xdp::open(link, options)?;
        let mut standbys = Vec::new();
        if let Some(switch) = &program.switch {
            let rings =
                packet::open(link, queues.len()).map_err(Problem::during("set up an AF_PACKET ring"))?;
            standbys.extend(rings.into_iter().map(|ring| Standby::new(ring, switch.clone())));
        }
        let own_sockets =
            standbys.iter().map(|standby| standby.queue.socket.inode()).collect::<io::Result<_>>();
        let watch = own_sockets.and_then(|own| Watch::new(link.clone(), program.switch.clone(), own));
        let watch = watch.map_err(Problem::during("watch for its other users"))?;
        queue_watch.redirect_to(&queues)?;
        // Attaching and binding reset many cards, and some of their counters.
        let card_drops = Link::numbered(link.index).and_then(|link| link.card_drops()).unwrap_or(0);
        let (at_start, watches) =
            ((card_drops, program.unbound.frames()), Some(Mutex::new((watch, queue_watch))));

        let is_zero_copy = queues.iter().all(|queue| xdp::is_zero_copy(&queue.socket));
        let mode = Mode::Xdp { is_zero_copy, why_generic: program.why_generic.clone() };
        let mut standbys = standbys.into_iter();
        let queues = queues.into_iter().map(|queue| Queue::new(Kind::Xdp(queue), standbys.next())).collect();
        Ok((
            Self { index: link.index, mode, program: Some(program), watches, at_start, _promiscuous: None },
            queues,
        ))
    }
}
