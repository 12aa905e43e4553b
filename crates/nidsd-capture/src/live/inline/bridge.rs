//! Chooses how two interfaces are bridged, and opens them.

use nidsd_pinner::card::{Card, Effect};

use super::{Forwarder, Injector};
use crate::live::error::Problem;
use crate::live::link::Link;
use crate::live::options::{Method, Options};
use crate::live::survey::stated_queues;
use crate::live::sys::Socket;
use crate::live::xdp::Program;
use crate::live::{LiveError, Mode, packet, users, xdp};

/// Keeps two interfaces promiscuous, and their XDP programs attached, until it is dropped or the process ends.
pub struct Bridge {
    pub mode: Mode,
    /// For each port.
    pub injectors: [Injector; 2],
    /// What may cost frames, or change them.
    pub warnings: Vec<String>,
    /// With AF_XDP, each port's program, and what it had counted before the sockets were ready.
    programs: Vec<(Program, u64)>,
    _promiscuous: [Socket; 2],
}

impl Bridge {
    /// AF_XDP gives a forwarder for each of the cards' queues, and AF_PACKET `packet_sockets`.
    pub fn open(names: [&str; 2], options: &Options) -> Result<(Self, Vec<Box<dyn Forwarder>>), LiveError> {
        let [first, second] = names
            .map(|name| find_port(name).map_err(|problem| LiveError { interface: name.into(), problem }));
        Self::open_links(&[first?, second?], options)
            .map_err(|problem| LiveError { interface: names.join(":"), problem })
    }

    /// By port, the frames that arrived on a queue that its card has gained since the start. They are lost.
    pub fn unbound_frames(&self, port: usize) -> u64 {
        self.programs.get(port).map_or(0, |(program, at_start)| program.unbound.frames() - at_start)
    }

    fn open_links(links: &[Link; 2], options: &Options) -> Result<(Self, Vec<Box<dyn Forwarder>>), Problem> {
        let [first, second] = links
            .each_ref()
            .map(|link| packet::promiscuous(link).map_err(Problem::during("enter promiscuous mode")));
        let _promiscuous = [first?, second?];
        // Only XDP gets the frames before a kernel bridge does.
        let is_joined = links[0].master.is_some() && links[0].master == links[1].master;
        let outcome = match options.method {
            Method::Packet if is_joined => {
                let cure = "take them out of it, or use --capture xdp".into();
                return Err(Problem::Unsuited {
                    reason: "the kernel bridges them already, past the rules".into(),
                    cure,
                });
            }
            Method::Packet => None,
            Method::Auto if !is_joined && let Some(reason) = why_not_xdp(links) => {
                Some(Err(Problem::InUse(reason)))
            }
            _ => Some(xdp::open_bridge(links, options.zero_copy)),
        };
        let (mode, programs, forwarders) = match outcome.transpose() {
            Ok(Some(opened)) => opened,
            Err(problem)
                if options.method == Method::Xdp || is_joined || matches!(problem, Problem::Taken) =>
            {
                return Err(problem);
            }
            passed_over => {
                let forwarders = packet::open_bridge(links, options.packet_sockets);
                let mode = Mode::Packet { why_not_xdp: passed_over.err().map(|problem| problem.to_string()) };
                (mode, Vec::new(), forwarders.map_err(Problem::during("set up an AF_PACKET ring"))?)
            }
        };
        let [first, second] =
            links.each_ref().map(|link| Injector::on_link(link).map_err(Problem::during("open a socket")));
        let with_count = |program: Program| {
            let frames = program.unbound.frames();
            (program, frames)
        };
        let (programs, warnings) = (programs.into_iter().map(with_count).collect(), warnings(links, &mode));
        Ok((Self { mode, injectors: [first?, second?], warnings, programs, _promiscuous }, forwarders))
    }
}

fn find_port(name: &str) -> Result<Link, Problem> {
    match Link::find(name)? {
        link if !link.is_up => Err(Problem::Down),
        link if link.why_not_xdp().is_some() => Err(Problem::Unsuited {
            reason: "a bridge needs Ethernet interfaces".into(),
            cure: "--nfqueue serves any that the host routes through".into(),
        }),
        link => Ok(link),
    }
}

fn has_offload(link: &Link, is_meant: impl Fn(Effect, &str) -> bool) -> bool {
    let offloads = Card::open(&link.name).and_then(|card| card.harmful_offloads()).unwrap_or_default();
    offloads.iter().any(|offload| is_meant(offload.effect, offload.name))
}

fn strips_tags(link: &Link) -> bool {
    has_offload(link, |effect, _| effect == Effect::StripsTags)
}

/// Why [`Method::Auto`] passes AF_XDP over.
fn why_not_xdp(links: &[Link; 2]) -> Option<String> {
    let of_port = |link: &Link| match users::all(link, &[]).first() {
        Some(user) => Some(format!("{}: {user}", link.name)),
        None => strips_tags(link).then(|| format!("{} strips VLAN tags", link.name)),
    };
    let is_uneven = stated_queues(&links[0]) != stated_queues(&links[1]);
    links.iter().find_map(of_port).or(is_uneven.then(|| "their numbers of queues differ".into()))
}

fn warnings(links: &[Link; 2], mode: &Mode) -> Vec<String> {
    let ([first, second], mut warnings) = (links, Vec::new());
    if first.mtu != second.mtu {
        warnings.push(format!(
            "{} has an MTU of {} and {} of {}, so frames that fit only one may be lost",
            first.name, first.mtu, second.name, second.mtu
        ));
    }
    for link @ Link { name, .. } in links {
        let (is_harmed, harm) = match mode {
            Mode::Xdp { .. } => {
                (strips_tags(link), "strips VLAN tags, so tagged frames would leave without them")
            }
            Mode::Packet { .. } => (
                has_offload(link, |_, offload| offload == "rx-lro"),
                "merges segments by LRO, and those can't be sent on",
            ),
        };
        warnings
            .extend(is_harmed.then(|| format!("{name} {harm}; --set card.disable-offloads=true mends that")));
    }
    if let Mode::Xdp { why_generic: Some(reason), .. } = mode {
        warnings.push(format!("an interface has the kernel's slower generic XDP, since {reason}"));
    }
    warnings
}
