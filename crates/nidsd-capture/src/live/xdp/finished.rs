//! The XDP program's table of the flows that it drops.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Mutex, MutexGuard, PoisonError};

use aya::Ebpf;
use aya::maps::{HashMap, MapData, PerCpuArray};
use nidsd_types::Timestamp;

use crate::live::clock::Clock;

pub const FLOW_MAP: &str = "nidsd_finished";
pub const SYN_MAP: &str = "nidsd_syn_times";
const COUNT_MAP: &str = "nidsd_dropped";
/// Two for each connection. When it is full, the flow that has been quiet for longest is inspected again.
pub const FLOW_ENTRIES: u32 = 1 << 17;
/// The program indexes it by 16 bits.
pub const SYN_ENTRIES: u32 = 1 << 16;

/// `struct flow` and `struct verdict` in `kernels/xdp_redirect.c`.
type Table = HashMap<MapData, [u8; 40], [u64; 2]>;

pub struct FinishedFlows {
    table: Mutex<Table>,
    dropped: PerCpuArray<MapData, u64>,
}

impl FinishedFlows {
    pub(super) fn take_from(object: &mut Ebpf) -> Option<Self> {
        let table = Mutex::new(object.take_map(FLOW_MAP)?.try_into().ok()?);
        Some(Self { table, dropped: object.take_map(COUNT_MAP)?.try_into().ok()? })
    }

    /// Drops a TCP connection's plain segments from now on, but for one now and then. Any other flag than
    /// ACK, PSH and those of ECN ends that.
    ///
    /// `last_frame` is the time of the latest that is known to be this connection's.
    pub fn add(&self, [a, b]: [SocketAddr; 2], last_frame: Timestamp) -> io::Result<()> {
        let verdict = [Clock::read().monotonic(last_frame), 0];
        let mut table = self.table();
        let mut insert = |key| table.insert(key, verdict, 0).map_err(io::Error::other);
        insert(key(a, b)).and_then(|()| insert(key(b, a)))
    }

    /// Lets every flow through again.
    pub fn clear(&self) -> io::Result<()> {
        let mut table = self.table();
        let keys: Vec<_> = table.keys().collect::<Result<_, _>>().map_err(io::Error::other)?;
        // The program may have removed one meanwhile.
        keys.iter().for_each(|key| drop(table.remove(key)));
        Ok(())
    }

    /// The frames dropped so far.
    pub fn dropped(&self) -> io::Result<u64> {
        Ok(self.dropped.get(&0, 0).map_err(io::Error::other)?.iter().sum())
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn key(source: SocketAddr, destination: SocketAddr) -> [u8; 40] {
    let mut key = [0; 40];
    for (side, end) in [source, destination].into_iter().enumerate() {
        let address = match end.ip() {
            IpAddr::V4(address) => address.to_ipv6_compatible(),
            IpAddr::V6(address) => address,
        };
        key[16 * side..][..16].copy_from_slice(&address.octets());
        key[32 + 2 * side..][..2].copy_from_slice(&end.port().to_be_bytes());
    }
    key[36..].copy_from_slice(&u32::from(source.is_ipv6()).to_ne_bytes());
    key
}
