//! Gives up what opening the interfaces took.

use std::ffi::CString;

use nids::sensor::Destination;
use nix::unistd::{self, AccessFlags, Gid, Group, Uid, User};
use rustix::thread::{
    CapabilitySet, CapabilitySets, capabilities, set_capabilities, set_keep_capabilities, set_no_new_privs,
};

use crate::config::Config;
use crate::console;
use crate::failure::Failure;

/// Who to become. What is `None` stays as it is.
pub struct Identity {
    user: Option<User>,
    pub group: Option<Gid>,
    /// The kernel checks `CAP_NET_ADMIN` at each verdict on a netfilter queue.
    gives_verdicts: bool,
}

impl Identity {
    /// Takes names or numbers.
    pub fn find(config: &Config) -> Result<Self, Failure> {
        let unknown =
            |kind: &str, name: &str| Failure::Usage(format!("--{kind}: there is no {kind} `{name}`"));
        let user = |name: &str| {
            let found =
                name.parse().map_or_else(|_| User::from_name(name), |id| User::from_uid(Uid::from_raw(id)));
            found.ok().flatten().ok_or_else(|| unknown("user", name))
        };
        let group = |name: &str| {
            let by_name = || Some(Group::from_name(name).ok()??.gid);
            name.parse().map(Gid::from_raw).ok().or_else(by_name).ok_or_else(|| unknown("group", name))
        };
        let user = config.service.user.as_deref().map(user).transpose()?;
        let group = config.service.group.as_deref().map(group).transpose()?;
        let gives_verdicts = !config.capture.nfqueues.is_empty();
        Ok(Self { group: group.or(user.as_ref().map(|user| user.gid)), user, gives_verdicts })
    }

    pub fn uid(&self) -> Option<Uid> {
        self.user.as_ref().map(|user| user.uid)
    }

    /// Threads that start later inherit the loss. One that stays root keeps only its access to files.
    pub fn assume(&self) -> Result<(), Failure> {
        self.change()
            .map_err(|error| Failure::Run(format!("can't drop privileges: {error}; --user needs root")))
    }

    fn change(&self) -> std::io::Result<()> {
        if let Some(group) =
            self.group.filter(|&group| Uid::effective().is_root() || group != Gid::effective())
        {
            match &self.user {
                Some(user) => unistd::initgroups(&CString::new(user.name.as_str())?, group)?,
                None => unistd::setgroups(&[group])?,
            }
            unistd::setresgid(group, group, group)?;
        }
        if let Some(user) = self.uid() {
            set_keep_capabilities(self.gives_verdicts)?;
            unistd::setresuid(user, user, user)?;
        }
        let mut needed =
            if Uid::effective().is_root() { CapabilitySet::DAC_OVERRIDE } else { CapabilitySet::empty() };
        needed.set(CapabilitySet::NET_ADMIN, self.gives_verdicts);
        let kept = capabilities(None)?.permitted & needed;
        set_capabilities(
            None,
            CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() },
        )?;
        Ok(set_no_new_privs(true)?)
    }

    /// Says now what would otherwise fail at the first reload or rotation.
    pub fn warn_of_lost_access(&self, config: &Config) {
        let Some(User { name, .. }) = &self.user else { return };
        for path in config.rules.iter().filter(|path| unistd::access(*path, AccessFlags::R_OK).is_err()) {
            console::warn(format_args!("{name} can't read {}, so rules can't be reloaded", path.display()));
        }
        for destination in config.destinations().into_iter().filter(|_| config.is_live()) {
            if let Destination::File(path) = destination
                && path.is_file()
                && unistd::access(&path.with_file_name("."), AccessFlags::W_OK).is_err()
            {
                console::warn(format_args!(
                    "{name} can't make files beside {}, so it can't be rotated",
                    path.display()
                ));
            }
        }
    }
}
