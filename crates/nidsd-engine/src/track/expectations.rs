//! Flows that other flows have announced, such as FTP's data channels.

use std::time::Duration;

use foldhash::HashMap;
use nidsd_protocols::{Expectation, Transport};
use nidsd_types::{Address, FlowKey, Timestamp};

const LIFETIME: Duration = Duration::from_secs(300);
const GENERATION: usize = 1 << 14;

type Table = HashMap<([Address; 2], Transport, u16), (Timestamp, Expectation)>;

/// Two generations: when the newer is full, the older is dropped.
#[derive(Default)]
pub(super) struct Expectations {
    newer: Table,
    older: Table,
}

fn hosts(flow: &FlowKey) -> [Address; 2] {
    [0, 1].map(|side| flow.endpoint(side).address)
}

impl Expectations {
    pub fn add(&mut self, announcer: &FlowKey, expectation: Expectation, now: Timestamp) {
        if self.newer.len() >= GENERATION {
            self.older = std::mem::take(&mut self.newer);
        }
        self.newer.insert(
            (hosts(announcer), expectation.transport, expectation.port),
            (now.after(LIFETIME), expectation),
        );
    }

    pub fn take(
        &mut self,
        flow: &FlowKey,
        transport: Transport,
        server_port: u16,
        now: Timestamp,
    ) -> Option<Expectation> {
        if self.newer.is_empty() && self.older.is_empty() {
            return None;
        }
        let key = (hosts(flow), transport, server_port);
        let (expiry, expectation) = self.newer.remove(&key).or(self.older.remove(&key))?;
        (now < expiry).then_some(expectation)
    }
}
