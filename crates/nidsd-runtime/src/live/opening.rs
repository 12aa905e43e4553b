//! Opens one interface, finds out how its card spreads flows, and warns of what will cost speed or alerts.

use std::time::Duration;

use nidsd_capture::live::{Interface, Mode, Options, Queue, Survey};
use nidsd_engine::Timeouts;
use nidsd_pinner::card::{Card, Effect, Steering};
use nidsd_pinner::with_memory_on;

use super::affinity::node_of;
use super::settings::LiveSettings;
use crate::error::SensorError;
use crate::observer::{Notice, Observer};
use nidsd_types::counted;

/// How an interface's frames are spread over its queues.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    /// The first this many get them.
    pub queues: usize,
    /// They arrive where a [`Pinner`](nidsd_pinner::Pinner) of as many workers would put them.
    pub follows_pinner: bool,
    /// With several queues, now or later, a flow's two directions may arrive on different ones.
    pub could_split: bool,
}

impl Spread {
    /// Whether each of `workers` gets a share of the frames, though not the one that a pinner would give it.
    pub fn needs_pair_table(self, workers: usize) -> bool {
        (2..=self.queues).contains(&workers) && !(self.follows_pinner && self.queues.is_multiple_of(workers))
    }
}

pub(super) fn open(
    live: &LiveSettings,
    timeouts: Timeouts,
    name: &str,
    sockets: usize,
    observer: &dyn Observer,
) -> Result<(Interface, Vec<Queue>, Spread), SensorError> {
    let (survey, card) =
        (Survey::of(name).map_err(SensorError::io)?, Card::open(name).map_err(SensorError::io)?);
    // A card with one queue may gain more, and the program must stamp frames from the start for them to be merged.
    let could_split = matches!(card.steering(survey.most_queues), Steering::Splits | Steering::Unknown);
    let shortest_silence =
        Duration::from_secs(timeouts.tcp_established.min(timeouts.tcp_unestablished).into());
    let options = Options {
        method: live.method,
        packet_sockets: sockets,
        promiscuous: live.promiscuous,
        zero_copy: live.zero_copy,
        // Whether another interface's card splits flows doesn't matter: with several, all are merged.
        arrival_times: live.is_reordered(could_split),
        hints: live.metadata,
        drop_finished: live.drop_finished.then_some(shortest_silence),
    };
    let (interface, queues) =
        with_memory_on(node_of(name), || Interface::open(name, &options)).map_err(SensorError::io)?;
    let warn = |text: String| observer.notice(Notice::Warning(text));

    let Mode::Xdp { why_generic, .. } = interface.mode() else {
        if live.metadata || live.drop_finished {
            warn(format!("{name} is not captured with AF_XDP, so the xdp.* settings have no effect on it"));
        }
        let spread = Spread { queues: queues.len(), follows_pinner: true, could_split: false };
        return Ok((interface, queues, spread));
    };
    let reached = card.rss_queues(queues.len() as u32);
    let steering = card.steering(reached);
    if steering == Steering::Splits {
        warn(format!(
            "{name}'s RSS key splits flows between its queues; --set card.symmetric-rss=true mends that"
        ));
    }
    if let Some(reason) = why_generic {
        warn(format!("{name} has the kernel's slower generic XDP, since {reason}"));
    }
    let offloads = card.harmful_offloads().unwrap_or_default();
    let stripping: Vec<_> = offloads.iter().filter(|offload| offload.effect == Effect::StripsTags).collect();
    if !stripping.is_empty() {
        let cure = match stripping.iter().all(|offload| offload.can_change) {
            true => "--set card.disable-offloads=true",
            false => "--capture packet",
        };
        warn(format!(
            "{name} strips VLAN tags, so events, filters and flow tracking see none; {cure} keeps them"
        ));
    }
    let spread =
        Spread { queues: reached as usize, follows_pinner: steering == Steering::ToOwners, could_split };
    Ok((interface, queues, spread))
}

pub(super) fn describe(mode: &Mode, queues: usize, spread: Spread) -> String {
    match mode {
        Mode::Xdp { is_zero_copy, why_generic } => format!(
            "AF_XDP, {}{}, {} mode{}",
            counted(queues, "queue"),
            if spread.queues < queues { format!(" with RSS over {}", spread.queues) } else { String::new() },
            if *is_zero_copy { "zero-copy" } else { "copy" },
            if why_generic.is_some() { ", generic XDP" } else { "" },
        ),
        Mode::Packet { why_not_xdp } => {
            let reason = why_not_xdp.as_ref().map(|reason| format!(" (not AF_XDP: {reason})"));
            format!("AF_PACKET, {}{}", counted(queues, "socket"), reason.unwrap_or_default())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spread(queues: usize, follows_pinner: bool) -> Spread {
        Spread { queues, follows_pinner, could_split: false }
    }

    #[test]
    fn a_description_has_the_method_its_queues_and_what_slows_it() {
        let generic = Mode::Xdp { is_zero_copy: false, why_generic: Some(String::new()) };
        assert_eq!(describe(&generic, 1, spread(1, true)), "AF_XDP, 1 queue, copy mode, generic XDP");
        let native = Mode::Xdp { is_zero_copy: true, why_generic: None };
        assert_eq!(
            describe(&native, 32, spread(16, true)),
            "AF_XDP, 32 queues with RSS over 16, zero-copy mode"
        );
        let packet = Mode::Packet { why_not_xdp: Some("it is in use".into()) };
        assert_eq!(describe(&packet, 2, spread(2, true)), "AF_PACKET, 2 sockets (not AF_XDP: it is in use)");
    }

    #[test]
    fn the_card_picks_workers_only_where_it_reaches_all_and_the_hash_cannot_follow_it() {
        let needs = |follows| [1, 2, 3, 4, 5].map(|workers| spread(4, follows).needs_pair_table(workers));
        assert_eq!(needs(true), [false, false, true, false, false]);
        assert_eq!(needs(false), [false, true, true, true, false]);
    }
}
