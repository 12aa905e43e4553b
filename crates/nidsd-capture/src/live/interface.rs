use super::error::Problem;
use super::link::Link;
use super::sys::Socket;
use super::xdp::{self, Program};
use super::{LiveError, Queue, packet};

/// How frames are taken from the kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// AF_XDP where it works and the host has no use for the interface, and AF_PACKET elsewhere.
    #[default]
    Auto,
    /// AF_XDP, which takes frames away from the host.
    Xdp,
    /// AF_PACKET, which copies them.
    Packet,
}

/// Keeps an interface promiscuous, and its XDP program attached, until it is dropped or the process ends.
pub struct Interface {
    description: String,
    program: Option<Program>,
    _promiscuous: Socket,
}

impl Interface {
    /// Starts capturing. AF_XDP gives a queue for each of the card's, and AF_PACKET `packet_sockets`.
    pub fn open(name: &str, method: Method, packet_sockets: usize) -> Result<(Self, Vec<Queue>), LiveError> {
        Link::find(name)
            .and_then(|link| Self::open_link(&link, method, packet_sockets))
            .map_err(|problem| LiveError { interface: name.to_owned(), problem })
    }

    /// Such as "AF_XDP, 2 queues, copy mode". It gives the reason when `Auto` passed AF_XDP over.
    pub fn description(&self) -> String {
        self.description.clone()
    }

    pub fn is_xdp(&self) -> bool {
        self.program.is_some()
    }

    fn open_link(link: &Link, method: Method, sockets: usize) -> Result<(Self, Vec<Queue>), Problem> {
        let _promiscuous = packet::promiscuous(link).map_err(Problem::during("enter promiscuous mode"))?;
        let mut why_not_xdp = String::new();
        if method != Method::Packet {
            match open_xdp(link, method) {
                Ok((program, queues)) => {
                    let copies = queues.iter().any(|queue| !queue.is_zero_copy());
                    let description = format!(
                        "AF_XDP, {}, {} mode{}",
                        counted(queues.len(), "queue"),
                        if copies { "copy" } else { "zero-copy" },
                        if program.is_native() { "" } else { ", generic XDP" },
                    );
                    let interface = Self { description, program: Some(program), _promiscuous };
                    return Ok((interface, queues.into_iter().map(Queue::xdp).collect()));
                }
                // Behind another sensor's program, AF_PACKET would see nothing and seem to work.
                Err(problem) if method == Method::Xdp || matches!(problem, Problem::Taken) => {
                    return Err(problem);
                }
                Err(problem) => why_not_xdp = format!(" (not AF_XDP: {problem})"),
            }
        }
        let queues = packet::open(link, sockets).map_err(Problem::during("set up an AF_PACKET ring"))?;
        let description = format!("AF_PACKET, {}{why_not_xdp}", counted(queues.len(), "socket"));
        Ok((
            Self { description, program: None, _promiscuous },
            queues.into_iter().map(Queue::packet).collect(),
        ))
    }
}

fn open_xdp(link: &Link, method: Method) -> Result<(Program, Vec<xdp::XdpQueue>), Problem> {
    if method == Method::Auto
        && let Some(reason) = link.use_by_host().map_err(Problem::during("list its addresses"))?
    {
        return Err(Problem::NoXdp(reason));
    }
    xdp::open(link)
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
