//! Keeps looking for other users of an interface while AF_XDP takes its frames.

use std::collections::HashSet;
use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::link::Link;
use super::sys::{self, Cause, Switch};
use super::users::{self, User};

/// How often it looks for those that the kernel doesn't announce.
const PERIOD: Duration = Duration::from_millis(25);
/// Where routes change all the time, it rests this many times as long as listing them took.
const REST: u32 = 20;
/// Users that were named already. With more, some are named again.
const MOST_REMEMBERED: usize = 1024;

/// What has happened to an interface's capture.
#[derive(Debug, PartialEq, Eq)]
pub enum Change {
    /// It has moved to AF_PACKET for good, for this reason.
    Moved(String),
    /// AF_XDP was asked for by name, so it stays, and this user sees no frames.
    Blinded(String),
}

pub struct Watch {
    link: Link,
    /// `None` if AF_XDP was asked for by name.
    switch: Option<Arc<Switch>>,
    own_sockets: Vec<u64>,
    notifications: netlink_sys::Socket,
    /// When to list the links, addresses and routes again, if any has changed.
    listing_due: Option<Instant>,
    rests_until: Instant,
    named: HashSet<User>,
}

impl Watch {
    pub(super) fn new(link: Link, switch: Option<Arc<Switch>>, own_sockets: Vec<u64>) -> io::Result<Self> {
        let (notifications, now) = (super::netlink::notifications()?, Instant::now());
        Ok(Self {
            link,
            switch,
            own_sockets,
            notifications,
            listing_due: Some(now),
            rests_until: now,
            named: HashSet::new(),
        })
    }

    /// Looks once. After [`Change::Moved`] there is nothing left to watch.
    pub fn look(&mut self) -> Vec<Change> {
        let mut found = users::unannounced(&self.link, &self.own_sockets);
        let has_moved = self.switch.as_ref().is_some_and(|switch| switch.cause().is_some());
        if self.listing_due.take_if(|due| has_moved || *due <= Instant::now()).is_some() {
            let started = Instant::now();
            // Its own queues report an interface that is gone.
            let Ok(link) = Link::numbered(self.link.index) else { return Vec::new() };
            self.switch.iter().for_each(|switch| switch.set_address(link.address));
            found.splice(..0, users::announced(&link));
            (self.link, self.rests_until) = (link, started + REST * started.elapsed());
        }
        let Some(switch) = &self.switch else {
            if self.named.len() > MOST_REMEMBERED {
                self.named.clear();
            }
            found.retain(|user| self.named.insert(user.clone()));
            return found.iter().map(|user| Change::Blinded(user.to_string())).collect();
        };
        if !found.is_empty() {
            switch.set(Cause::OtherUser);
        }
        let reason = switch.cause().map(|cause| match (found.first(), cause) {
            (Some(user), _) => user.to_string(),
            (None, Cause::FrameForHost) => "frames arrive on it that are addressed to this host".into(),
            (None, _) => "this host sends frames on it".into(),
        });
        reason.map(Change::Moved).into_iter().collect()
    }

    /// Sleeps until it is time to look again.
    pub fn wait(&mut self) {
        if self.listing_due.is_some() {
            std::thread::sleep(PERIOD.min(self.rests_until.saturating_duration_since(Instant::now())));
        } else if sys::poll_readable([self.notifications.as_fd()].into_iter(), PERIOD).is_err() {
            std::thread::sleep(PERIOD);
        }
        // What they say doesn't matter, and an overflow is a notification too.
        let is_news = |outcome: io::Result<usize>| {
            !outcome.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
        };
        if (0..1024).take_while(|_| is_news(self.notifications.recv(&mut &mut [0; 64][..], 0))).count() > 0 {
            self.listing_due = Some(self.rests_until);
        }
    }
}
