use std::os::fd::AsFd;
use std::sync::Arc;

use aya::maps::{Map, XskMap};
use aya::programs::{Xdp, XdpMode};
use aya::util::KernelVersion;
use aya::{Ebpf, EbpfLoader};

use super::errors::{problem, while_busy};
use super::finished::{FLOW_ENTRIES, FLOW_MAP, FinishedFlows, SYN_ENTRIES, SYN_MAP};
use super::queue::XdpQueue;
use crate::live::error::Problem;
use crate::live::link::Link;
use crate::live::options::{Method, Options};
use crate::live::sys::Switch;

const SOCKET_MAP: &str = "nidsd_sockets";
const SWITCH_MAP: &str = "nidsd_switch";
const DAMAGED: Problem = Problem::NoXdp("the built-in XDP object is damaged");

/// The attached program. A `bpf_link` holds it, so it goes with the process even on SIGKILL.
pub struct Program {
    object: Ebpf,
    is_native: bool,
    pub finished: Option<FinishedFlows>,
    /// Under [`Method::Auto`].
    pub switch: Option<Arc<Switch>>,
}

impl Program {
    pub fn attach(link: &Link, queues: u32, is_jumbo: bool, options: &Options) -> Result<Self, Problem> {
        // On older kernels aya attaches through netlink, and a crash would leave the program behind.
        if KernelVersion::current().is_ok_and(|version| version < KernelVersion::new(5, 9, 0)) {
            return Err(Problem::NoXdp("AF_XDP capture needs Linux 5.9"));
        }
        let is_auto = options.method == Method::Auto;
        let [times, hints, spares_host] = [options.writes_times(), options.hints, is_auto].map(u32::from);
        let lifetime = options.drop_finished.map_or(0, |lifetime| lifetime.as_nanos() as u64);
        let if_dropping = |entries| if lifetime > 0 { entries } else { 1 };
        let mut object = EbpfLoader::new()
            .override_global("writes_times", &times, true)
            .override_global("writes_hints", &hints, true)
            .override_global("spares_host", &spares_host, true)
            .override_global("lifetime_nanos", &lifetime, true)
            .map_max_entries(FLOW_MAP, if_dropping(FLOW_ENTRIES))
            .map_max_entries(SYN_MAP, if_dropping(SYN_ENTRIES))
            .map_max_entries(SOCKET_MAP, queues)
            .load(aya::include_bytes_aligned!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/../../kernels/xdp_redirect.o"
            )))
            .map_err(|error| problem("load the XDP program", &error))?;
        let Some(Map::Array(array)) = object.map(SWITCH_MAP) else { return Err(DAMAGED) };
        let switch = is_auto.then(|| Switch::map(array.fd())).transpose();
        let switch =
            switch.map_err(|error| problem("share memory with the XDP program", &error))?.map(Arc::new);
        switch.iter().for_each(|switch| switch.set_address(link.address));
        let name = if is_jumbo { "nidsd_jumbo" } else { "nidsd_redirect" };
        let program: &mut Xdp =
            object.program_mut(name).and_then(|any| any.try_into().ok()).ok_or(DAMAGED)?;
        program.load().map_err(|error| problem("load the XDP program", &error))?;

        let mut attach = |mode| {
            while_busy(|| program.attach_to_if_index(link.index, mode))
                .map_err(|error| problem("attach the XDP program", &error))
        };
        let is_native = match attach(XdpMode::Driver) {
            Err(Problem::XdpFailed { .. }) => attach(XdpMode::Skb).map(|_| false)?,
            native => native.map(|_| true)?,
        };
        let finished =
            (lifetime > 0).then(|| FinishedFlows::take_from(&mut object).ok_or(DAMAGED)).transpose()?;
        Ok(Self { object, is_native, finished, switch })
    }

    /// Whether the driver runs it, rather than the kernel's slower generic hook.
    pub fn is_native(&self) -> bool {
        self.is_native
    }

    /// Starts the flow of frames to `queues`, which are in the card's order.
    pub fn redirect_to(&mut self, queues: &[XdpQueue]) -> Result<(), Problem> {
        let map = self.object.map_mut(SOCKET_MAP).and_then(|any| XskMap::try_from(any).ok());
        let mut sockets = map.ok_or(DAMAGED)?;
        (0..)
            .zip(queues)
            .try_for_each(|(index, queue)| sockets.set(index, queue.socket.as_fd(), 0))
            .map_err(|error| problem("register an AF_XDP socket", &error))
    }
}
