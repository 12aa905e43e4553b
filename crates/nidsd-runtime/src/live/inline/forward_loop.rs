//! An inline worker's loop: takes a batch, has it inspected, and sends it on.

use std::sync::atomic::Ordering;
use std::time::Instant;

use nidsd_capture::LiveFilter;
use nidsd_capture::live::{Arrival, Batch, Mode, steady_now, wait_to_forward};
use nidsd_engine::Settings;
use nidsd_packet::{Packet, Tunnels};
use nidsd_types::{Counter, Counters, Frame, Verdict};

use super::reject::{Party, rejection};
use super::{Lane, Path, Ports};
use crate::error::SensorError;
use crate::live::homes::Homes;
use crate::live::input::Requests;
use crate::live::rx_loop::{LONGEST_DRAIN, TICK};
use crate::stats::{InterfaceCounts, RunStats, Snapshot};
use crate::worker::{Request, Sink};

/// A queue that is this full is overloaded. The rest of it is room for the frames that come meanwhile.
const OVERLOAD: f32 = 0.75;

pub(super) struct ForwardLoop<'a> {
    lanes: Vec<Lane>,
    decider: Decider<'a>,
}

/// All that a batch's verdicts take.
struct Decider<'a> {
    path: &'a Path,
    index: usize,
    sink: &'a dyn Sink,
    homes: Homes<'a>,
    filters: Vec<LiveFilter>,
    tunnels: Tunnels,
    /// Of the batch at hand: each frame's worker and its index.
    places: Vec<(usize, usize)>,
    verdicts: Vec<Verdict>,
    /// The workers that have inspected frames, each with the backlog then. Their turns end after the frames leave.
    open_turns: Vec<(usize, f32)>,
    /// Resets and ICMP errors, each with the interface that it leaves by. They follow their batch.
    rejections: Vec<(usize, Vec<u8>)>,
    counters: Counters,
}

impl<'a> ForwardLoop<'a> {
    pub fn new(
        path: &'a Path,
        index: usize,
        lanes: Vec<Lane>,
        settings: &Settings,
        sink: &'a dyn Sink,
    ) -> Self {
        let decider = Decider {
            path,
            index,
            sink,
            homes: Homes::new(path.inspectors.len(), path.pair_table.as_ref()),
            filters: path.filters.clone(),
            tunnels: Tunnels::new(&settings.tunnel_ports),
            places: Vec::new(),
            verdicts: Vec::new(),
            open_turns: Vec::new(),
            rejections: Vec::new(),
            counters: Counters::default(),
        };
        Self { lanes, decider }
    }

    pub fn run(mut self, requests: &Requests) -> RunStats {
        let (path, sink) = (self.decider.path, self.decider.sink);
        let failure = self.forward_until_stopped(requests).err();
        path.stop.set();
        self.close();
        let mut stats = RunStats { counters: self.arrivals().counters, failure, ..RunStats::default() };
        if path.running.fetch_sub(1, Ordering::SeqCst) == 1 {
            path.inspectors.iter().for_each(|inspector| stats.add(inspector.finish(sink)));
        }
        stats
    }

    fn forward_until_stopped(&mut self, requests: &Requests) -> Result<(), SensorError> {
        let Decider { path, index, sink, .. } = self.decider;
        let (mut last_tick, mut has_waited) = (Instant::now(), false);
        while !path.stop.is_set() {
            let frames = self.forward()?;
            requests.try_iter().for_each(|request| self.answer(request));
            if last_tick.elapsed() >= TICK {
                path.inspectors[index].tick(sink);
                last_tick = Instant::now();
            }
            if frames == 0 && has_waited {
                self.lanes
                    .iter()
                    .try_for_each(|lane| lane.forwarder.check().map_err(|error| lane.blame(error)))?;
            }
            has_waited = frames == 0;
            if has_waited {
                let forwarders = Vec::from_iter(self.lanes.iter().map(|lane| &*lane.forwarder));
                wait_to_forward(&forwarders, &path.handoff.queues[index].waker, TICK)
                    .map_err(SensorError::io)?;
            }
        }
        let deadline = Instant::now() + LONGEST_DRAIN;
        while self.forward()? > 0 && Instant::now() < deadline {}
        Ok(())
    }

    /// Takes a batch from each port, and returns how many frames that was.
    fn forward(&mut self) -> Result<usize, SensorError> {
        let mut frames = 0;
        for lane in &mut self.lanes {
            let forwarded =
                lane.forwarder.forward(&mut |batch| self.decider.decide(batch, lane.first_interface));
            frames += forwarded.map_err(|error| lane.blame(error))?;
            self.decider.send_rejections();
            self.decider.end_turns();
        }
        Ok(frames)
    }

    /// What there was no time to inspect is lost.
    fn close(&mut self) {
        let (deadline, counters) = (Instant::now() + LONGEST_DRAIN, &mut self.decider.counters);
        let mut discard = |batch: Batch<'_>| {
            counters[Counter::KernelDrops] += batch.frames.len() as u64;
            counters[Counter::Lost] += batch.frames.len() as u64;
        };
        for Lane { forwarder, .. } in &mut self.lanes {
            while forwarder.forward(&mut discard).is_ok_and(|frames| frames > 0 || forwarder.is_sending())
                && Instant::now() < deadline
            {}
            forwarder.close();
        }
    }

    /// Whoever asked may have given up, so an answer that can't be sent is no error.
    fn answer(&mut self, request: Request) {
        let inspector = &self.decider.path.inspectors[self.decider.index];
        match request {
            Request::Snapshot(reply) => {
                let mut snapshot = self.arrivals();
                inspector.add_counts(&mut snapshot);
                let _ = reply.send(snapshot);
            }
            Request::Reload(detect_engine, reply) => {
                inspector.reload(detect_engine);
                let _ = reply.send(());
            }
        }
    }

    /// What has become of the frames on its lanes. The first worker adds those that reached no lane.
    fn arrivals(&mut self) -> Snapshot {
        let (mut counters, mut interfaces) = (self.decider.counters.clone(), Vec::new());
        if let Ports::Bridges(bridges) = &self.decider.path.ports {
            for (bridge, port) in bridges.iter().flat_map(|bridge| [(bridge, 0), (bridge, 1)]) {
                let drops = if self.decider.index == 0 { bridge.unbound_frames(port) } else { 0 };
                for counter in
                    [Counter::UnboundFrames, Counter::KernelPackets, Counter::KernelDrops, Counter::Lost]
                {
                    counters[counter] += drops;
                }
                let is_xdp = matches!(bridge.mode, Mode::Xdp { .. });
                interfaces.push(InterfaceCounts {
                    frames: drops,
                    drops,
                    is_xdp,
                    ..InterfaceCounts::default()
                });
            }
        }
        for lane in &mut self.lanes {
            for (interface, counts) in (usize::from(lane.first_interface)..).zip(lane.forwarder.counts()) {
                let frames = counts.read + counts.missed + counts.overflowed;
                counters[Counter::KernelPackets] += frames;
                counters[Counter::KernelDrops] += counts.missed;
                counters[Counter::Frames] += counts.overflowed;
                counters[Counter::Overloaded] += counts.overflowed;
                counters[Counter::Accepted] += counts.sent + counts.overflowed;
                counters[Counter::Lost] += counts.missed + counts.unsent;
                if let Some(total) = interfaces.get_mut(interface) {
                    (total.frames, total.drops) = (total.frames + frames, total.drops + counts.missed);
                }
            }
        }
        Snapshot { counters, interfaces, ..Snapshot::default() }
    }
}

impl Lane {
    fn blame(&self, error: std::io::Error) -> SensorError {
        SensorError::Io(format!("{}: {error}", self.name))
    }
}

impl Decider<'_> {
    fn decide(&mut self, Batch { frames, backlog, decisions }: Batch<'_>, first_interface: u16) {
        if backlog > OVERLOAD && self.path.fails_open {
            self.counters[Counter::Frames] += frames.len() as u64;
            self.counters[Counter::Bytes] += frames.iter().map(|frame| frame.bytes.len() as u64).sum::<u64>();
            self.counters[Counter::Overloaded] += frames.len() as u64;
            return decisions.iter_mut().for_each(|decision| decision.forwards = true);
        }
        if self.path.pair_table.is_some() {
            self.homes.keep_time(steady_now().1);
        }
        let mut places = std::mem::take(&mut self.places);
        places.clear();
        places.extend(frames.iter().enumerate().map(|(at, frame)| (self.home_of(frame), at)));
        // The end of a packet that netfilter has cut could hold anything.
        places
            .retain(|&(_, at)| self.path.is_tap || frames[at].wire_length as usize <= frames[at].bytes.len());
        for counter in [Counter::Frames, Counter::Blocked, Counter::DroppedByPolicy, Counter::DropsForMemory]
        {
            self.counters[counter] += (frames.len() - places.len()) as u64;
        }
        // The sort is stable, so each flow keeps its order.
        places.sort_by_key(|&(home, _)| home);
        for group in places.chunk_by(|a, b| a.0 == b.0) {
            let own = group.iter().map(|&(_, at)| frames[at].with_input(first_interface + frames[at].input));
            let (own, home) = (Vec::from_iter(own.map(|frame| (frame, self.is_kept(frame)))), group[0].0);
            self.counters[Counter::HandedOver] += if home == self.index { 0 } else { own.len() as u64 };
            self.verdicts.clear();
            self.path.inspectors[home].inspect(&own, &mut self.verdicts);
            self.open_turns.push((home, backlog));
            for (nth, (&(_, at), (frame, _))) in group.iter().zip(&own).enumerate() {
                let verdict = self.verdicts[nth];
                (decisions[at].forwards, decisions[at].mark) = (verdict.forwards(), verdict.mark);
                if let Some(reject) = verdict.reject {
                    let parties =
                        [(reject.to_sender(), Party::Sender), (reject.to_receiver(), Party::Receiver)];
                    parties
                        .into_iter()
                        .filter(|(is_meant, _)| *is_meant)
                        .for_each(|(_, party)| self.reject(frame, party));
                }
            }
        }
        self.places = places;
    }

    fn end_turns(&mut self) {
        for (home, backlog) in self.open_turns.drain(..) {
            self.path.inspectors[home].end_turn(backlog, self.sink);
        }
    }

    /// A tunnel goes by its outer addresses, since its fragments show no others and must meet it at one worker.
    fn home_of(&self, &Frame { link, bytes, .. }: &Frame<'_>) -> usize {
        let parse = || Packet::parse_common(link, bytes).or_else(|| Packet::parse(link, bytes).ok());
        let Some(packet) = (self.path.inspectors.len() > 1).then(parse).flatten() else { return self.index };
        // An ICMP error goes with the flow that it quotes.
        let quoted = packet.quoted().map(|(_, sender, receiver)| (sender.address, receiver.address));
        self.homes
            .of(quoted.unwrap_or((packet.ip.source(), packet.ip.destination())), None, || Some(self.index))
    }

    fn is_kept(&mut self, frame: Frame<'_>) -> bool {
        self.filters
            .get_mut(usize::from(frame.input))
            .is_none_or(|filter| filter.matches(&Arrival::new(frame)))
    }

    #[cold]
    fn reject(&mut self, frame: &Frame<'_>, party: Party) {
        match rejection(frame, party, &self.tunnels) {
            Some(bytes) => self
                .rejections
                .push((usize::from(frame.input) ^ usize::from(party == Party::Receiver), bytes)),
            None => self.counters[Counter::RejectsUnsent] += 1,
        }
    }

    fn send_rejections(&mut self) {
        for (interface, bytes) in self.rejections.drain(..) {
            let injector = match &self.path.ports {
                Ports::Bridges(bridges) => &bridges[interface / 2].injectors[interface % 2],
                Ports::Nfqueues(injector) => injector,
            };
            self.counters[if injector.send(&bytes).is_ok() {
                Counter::RejectsSent
            } else {
                Counter::RejectsUnsent
            }] += 1;
        }
    }
}
