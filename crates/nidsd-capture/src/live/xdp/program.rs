use std::os::fd::AsFd;

use aya::maps::XskMap;
use aya::programs::{Xdp, XdpMode};
use aya::util::KernelVersion;
use aya::{Ebpf, EbpfLoader};

use super::{XdpQueue, problem, while_busy};
use crate::live::error::Problem;
use crate::live::link::Link;

const SOCKET_MAP: &str = "nidsd_sockets";
const DAMAGED: Problem = Problem::NoXdp("the built-in XDP object is damaged");

/// The attached program. A `bpf_link` holds it, so it goes with the process even on SIGKILL.
pub struct Program {
    object: Ebpf,
    is_native: bool,
}

impl Program {
    pub fn attach(link: &Link, queues: u32, is_jumbo: bool) -> Result<Self, Problem> {
        // On older kernels aya attaches through netlink, and a crash would leave the program behind.
        if KernelVersion::current().is_ok_and(|version| version < KernelVersion::new(5, 9, 0)) {
            return Err(Problem::NoXdp("AF_XDP capture needs Linux 5.9"));
        }
        let mut object = EbpfLoader::new()
            .map_max_entries(SOCKET_MAP, queues)
            .load(aya::include_bytes_aligned!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/../../kernels/xdp_redirect.o"
            )))
            .map_err(|error| problem("load the XDP program", &error))?;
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
        Ok(Self { object, is_native })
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
