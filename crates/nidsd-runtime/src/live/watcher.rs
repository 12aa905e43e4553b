//! The thread that follows an interface while AF_XDP has it: its other users, and its new queues.

use nidsd_capture::live::{Change, QueueChange, QueueWatch, Watch};
use nidsd_pinner::with_memory_on;

use super::interfaces::Interfaces;
use crate::observer::Notice;
use nidsd_types::counted;

pub(super) struct Watcher {
    /// The interface's place in the settings.
    pub interface: usize,
    pub users: Watch,
    pub queues: QueueWatch,
    /// The card's NUMA node.
    pub node: Option<usize>,
}

impl Watcher {
    /// Returns when the run ends, or AF_XDP has made way for another user.
    pub fn run(mut self, interfaces: &Interfaces) {
        with_memory_on(self.node, || {
            while !interfaces.stop.is_set() {
                self.users.wait();
                if !self.look(interfaces) {
                    return;
                }
            }
        });
    }

    /// Looks once, and returns whether AF_XDP still has the interface.
    pub fn look(&mut self, interfaces: &Interfaces) -> bool {
        let (name, changes) = (&interfaces.names[self.interface], self.users.look());
        for change in &changes {
            interfaces.observer.notice(match change {
                Change::Moved(reason) => Notice::Info(format!("{name}: moved to AF_PACKET, since {reason}")),
                Change::Blinded(user) => Notice::Warning(format!(
                    "{name}: {user}, and AF_XDP takes those frames away; --capture auto would share them"
                )),
            });
        }
        if matches!(changes[..], [Change::Moved(_)]) {
            interfaces.note_move_to_af_packet(self.interface);
            return false;
        }
        for change in self.queues.look(|number, queue| interfaces.add_queue(self.interface, number, queue)) {
            interfaces.observer.notice(describe(name, change));
        }
        true
    }
}

fn describe(name: &str, change: QueueChange) -> Notice {
    match change {
        QueueChange::Bound { queues, small_ring_mebibytes } => {
            let news = format!("{name}: now reading {}, with the same workers", counted(queues, "queue"));
            match small_ring_mebibytes {
                None => Notice::Info(news),
                Some(size) => Notice::Warning(format!(
                    "{news}; `ulimit -l` leaves the new ones rings of {size} MiB until nidsd is restarted"
                )),
            }
        }
        QueueChange::Refused { queue, reason } => Notice::Warning(format!(
            "{name}: its new queue {queue} has no socket: {reason}; capture.unbound_frames counts its frames, and a restart mends it"
        )),
    }
}
