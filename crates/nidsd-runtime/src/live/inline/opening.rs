//! Opens the bridges or the netfilter queues, and deals their forwarders out to the workers.

use std::sync::Arc;

use nidsd_capture::LiveFilter;
use nidsd_capture::live::{Bridge, Injector, LiveError, Mode, Options, open_nfqueue};
use nidsd_engine::Settings;
use nidsd_pinner::{PairTable, with_memory_on};
use nidsd_types::LinkType;

use super::{Inline, Lane, Path, Ports};
use crate::error::SensorError;
use crate::live::RING_BYTES;
use crate::live::affinity::{CpuAffinity, node_of};
use crate::live::handoff::HandoffQueues;
use crate::live::input::Opened;
use crate::live::interfaces::pair_lifetime;
use crate::live::opening::{Spread, describe};
use crate::live::settings::LiveSettings;
use crate::live::stop::StopSignal;
use crate::observer::{Notice, Observer};
use crate::setup::Setup;
use nidsd_types::counted;

/// What is open so far.
#[derive(Default)]
struct Lanes {
    /// A bridge's, or those of all netfilter queues.
    groups: Vec<Vec<Lane>>,
    descriptions: Vec<String>,
    ring_bytes: usize,
    /// Some frames arrive where the kernel or a card puts them, whatever our own hash says.
    is_steered_elsewhere: bool,
}

pub(in crate::live) fn open(
    live: &LiveSettings,
    setup: &Setup,
    settings: &Settings,
) -> Result<Opened, SensorError> {
    let (names, mut lanes) = (live.interface_names(), Lanes::default());
    let affinity = CpuAffinity::for_interfaces(&names);
    let fails_open = settings.inline.as_ref().is_none_or(|it| !it.overload.drops());
    let ports = match live.bridges.is_empty() {
        true => lanes.open_nfqueues(&live.nfqueues, fails_open),
        false => lanes.open_bridges(live, setup.workers.unwrap_or(affinity.near), &*setup.observer),
    };
    let ports = ports.map_err(SensorError::io)?;

    // A worker with no forwarder would have nothing to do.
    let most = lanes.groups.iter().map(Vec::len).max().unwrap_or(1);
    let workers = setup.workers.map_or(most, |wanted| wanted.min(most));
    let mut dealt = Vec::from_iter((0..workers).map(|_| Vec::new()));
    for (number, lane) in lanes.groups.into_iter().flat_map(|group| group.into_iter().enumerate()) {
        dealt[number % workers].push(lane);
    }
    let handoff = Arc::new(HandoffQueues::new(workers).map_err(SensorError::io)?.0);
    let stop = Arc::new(StopSignal::new(handoff.clone()).map_err(SensorError::io)?);
    let has_table = lanes.is_steered_elsewhere && workers > 1;
    let path = Path {
        description: lanes.descriptions.join(", ") + if live.tap { ", blocking nothing" } else { ", inline" },
        ports,
        filters: filters(setup, &names)?,
        inspectors: Vec::new(),
        pair_table: has_table.then(|| PairTable::new(pair_lifetime(settings.timeouts))),
        fails_open,
        is_tap: live.tap,
        handoff,
        stop: stop.clone(),
        running: workers.into(),
    };
    let queue_bytes = lanes.ring_bytes + if has_table { PairTable::BYTES } else { 0 };
    Ok(Opened { input: Box::new(Inline { path, lanes: dealt, affinity }), workers, queue_bytes, stop })
}

fn filters(setup: &Setup, names: &[String]) -> Result<Vec<LiveFilter>, SensorError> {
    let Some(filter) = &setup.filter else { return Ok(Vec::new()) };
    let filters = match names {
        // A queue's packets have no link header, so the interface plays no part.
        [] => LiveFilter::new(filter, "lo", LinkType::RAW).map(|filter| vec![filter]),
        _ => names.iter().map(|name| LiveFilter::new(filter, name, LinkType::ETHERNET)).collect(),
    };
    filters.map_err(|error| SensorError::Settings(error.to_string()))
}

impl Lanes {
    fn open_bridges(
        &mut self,
        live: &LiveSettings,
        sockets: usize,
        observer: &dyn Observer,
    ) -> Result<Ports, LiveError> {
        let (options, mut bridges) =
            (Options { zero_copy: live.zero_copy, ..Options::new(live.method, sockets) }, Vec::new());
        for (first_interface, [first, second]) in (0..).step_by(2).zip(&live.bridges) {
            let (bridge, forwarders) =
                with_memory_on(node_of(first), || Bridge::open([first, second], &options))?;
            bridge.warnings.iter().for_each(|warning| observer.notice(Notice::Warning(warning.clone())));
            let (name, queues, is_xdp) =
                (format!("{first}:{second}"), forwarders.len(), matches!(bridge.mode, Mode::Xdp { .. }));
            let spread = Spread { queues, follows_pinner: !is_xdp, could_split: is_xdp };
            self.descriptions.push(format!("{name} ({})", describe(&bridge.mode, queues, spread)));
            self.is_steered_elsewhere |= is_xdp;
            self.ring_bytes += 2 * queues * RING_BYTES;
            let lane = |forwarder| Lane { forwarder, first_interface, name: name.clone() };
            self.groups.push(forwarders.into_iter().map(lane).collect());
            bridges.push(bridge);
        }
        Ok(Ports::Bridges(bridges))
    }

    fn open_nfqueues(&mut self, numbers: &[u16], fails_open: bool) -> Result<Ports, LiveError> {
        let lane = |&number| {
            let name = format!("netfilter queue {number}");
            open_nfqueue(number, fails_open).map(|forwarder| Lane { forwarder, first_interface: 0, name })
        };
        self.groups.push(numbers.iter().map(lane).collect::<Result<_, _>>()?);
        let listed = Vec::from_iter(numbers.iter().map(u16::to_string)).join(", ");
        self.descriptions.push(format!("{} ({listed})", counted(numbers.len(), "netfilter queue")));
        (self.ring_bytes, self.is_steered_elsewhere) = (numbers.len() * RING_BYTES, true);
        Injector::routed().map(Ports::Nfqueues)
    }
}
