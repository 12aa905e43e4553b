use std::io;

use super::error::Problem;
use super::link::Link;
use super::options::{Method, Options};
use super::queue::Kind;
use super::standby::Standby;
use super::sys::Socket;
use super::xdp::{self, FinishedFlows, Program};
use super::{LiveError, Queue, Watch, packet, users};

/// How an open interface is captured.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    /// `is_native` is false where the driver lacks XDP, and the kernel's slower generic XDP stands in.
    Xdp { is_zero_copy: bool, is_native: bool },
    /// With the reason, if [`Method::Auto`] passed AF_XDP over.
    Packet { why_not_xdp: Option<String> },
}

/// Keeps an interface promiscuous, and its XDP program attached, until it is dropped or the process ends.
pub struct Interface {
    /// As it was when capture began.
    link: Link,
    mode: Mode,
    program: Option<Program>,
    watch: Option<Watch>,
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

    /// With AF_XDP, the first time. Whoever takes it has to keep looking, or else [`Method::Auto`] notices only
    /// the host's own traffic.
    pub fn take_watch(&mut self) -> Option<Watch> {
        self.watch.take()
    }

    /// With AF_XDP, if they were asked for.
    pub fn finished_flows(&self) -> Option<&FinishedFlows> {
        self.program.as_ref()?.finished.as_ref()
    }

    /// The frames that the card has dropped since capture began, which no queue's count includes.
    pub fn card_drops(&self) -> io::Result<u64> {
        Ok(Link::numbered(self.link.index)?.statistics.missed.saturating_sub(self.link.statistics.missed))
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
        let mode = Mode::Packet { why_not_xdp };
        Ok((
            Self { link, mode, program: None, watch: None, _promiscuous },
            queues.into_iter().map(|queue| Queue::new(Kind::Packet(queue), None)).collect(),
        ))
    }

    fn open_xdp(link: &Link, options: &Options) -> Result<(Self, Vec<Queue>), Problem> {
        if options.method == Method::Auto {
            link.why_not_xdp().map_or(Ok(()), |reason| Err(Problem::NoXdp(reason)))?;
            users::all(link, &[]).first().map_or(Ok(()), |user| Err(Problem::InUse(user.to_string())))?;
        }
        let (mut program, queues) = xdp::open(link, options)?;
        let mut standbys = Vec::new();
        if let Some(switch) = &program.switch {
            let rings =
                packet::open(link, queues.len()).map_err(Problem::during("set up an AF_PACKET ring"))?;
            standbys.extend(rings.into_iter().map(|ring| Standby::new(ring, switch.clone())));
        }
        let own_sockets =
            standbys.iter().map(|standby| standby.queue.socket.inode()).collect::<io::Result<_>>();
        let watch = own_sockets.and_then(|own| Watch::new(link.clone(), program.switch.clone(), own));
        let watch = Some(watch.map_err(Problem::during("watch for its other users"))?);
        program.redirect_to(&queues)?;

        let is_zero_copy = queues.iter().all(|queue| queue.is_zero_copy());
        let mode = Mode::Xdp { is_zero_copy, is_native: program.is_native() };
        let mut standbys = standbys.into_iter();
        let queues = queues.into_iter().map(|queue| Queue::new(Kind::Xdp(queue), standbys.next())).collect();
        Ok((Self { link: link.clone(), mode, program: Some(program), watch, _promiscuous: None }, queues))
    }
}
