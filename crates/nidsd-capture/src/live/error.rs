use std::{fmt, io};

/// Why an interface can't be captured on. The message is one line that names it, the cause and the cure.
#[derive(Debug, thiserror::Error)]
#[error("cannot capture on {}: {problem}; {}", interface.escape_debug(), problem.cure(interface))]
pub struct LiveError {
    pub(super) interface: String,
    pub(super) problem: Problem,
}

/// The error of an interface that is removed while it is open.
pub(super) fn removed() -> io::Error {
    io::Error::new(io::ErrorKind::NetworkDown, "the interface was removed; start nidsd again when it is back")
}

#[derive(Debug)]
pub(super) enum Problem {
    Missing,
    Down,
    NoRawPrivilege,
    NoXdpPrivilege,
    MemoryLock { mebibytes: usize },
    Taken,
    NoXdp(&'static str),
    InUse(String),
    Unsuited { reason: String, cure: String },
    XdpFailed { step: &'static str, cause: String },
    Failed { step: &'static str, cause: io::Error },
}

impl Problem {
    /// For `map_err`. `step` follows "could not".
    pub fn during(step: &'static str) -> impl Fn(io::Error) -> Self {
        move |cause| match cause.raw_os_error() {
            Some(libc::ENODEV | libc::ENXIO) => Self::Missing,
            Some(libc::ENETDOWN) => Self::Down,
            Some(libc::EPERM | libc::EACCES) => Self::NoRawPrivilege,
            _ => Self::Failed { step, cause },
        }
    }

    fn cure(&self, interface: &str) -> String {
        let grant = |capabilities| format!("run as root, or `setcap {capabilities}+ep` the nidsd binary");
        match self {
            Self::Missing => "`ip -brief link` lists the interfaces".into(),
            Self::Down => format!("bring it up with `ip link set {} up`", interface.escape_debug()),
            Self::NoRawPrivilege => grant("cap_net_raw"),
            Self::NoXdpPrivilege => grant("cap_net_raw,cap_net_admin,cap_bpf,cap_ipc_lock"),
            Self::MemoryLock { .. } => {
                "raise `ulimit -l`, grant CAP_IPC_LOCK, or use --capture packet".into()
            }
            Self::Taken => "stop that program, or use --capture packet to see the frames it lets by".into(),
            Self::NoXdp(_) | Self::InUse(_) | Self::XdpFailed { .. } => "use --capture packet".into(),
            Self::Unsuited { cure, .. } => cure.clone(),
            Self::Failed { .. } => "check free memory, `ulimit -n` and any sandbox around nidsd".into(),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => write!(f, "there is no such interface"),
            Self::Down => write!(f, "it is down"),
            Self::NoRawPrivilege => write!(f, "capturing needs CAP_NET_RAW"),
            Self::NoXdpPrivilege => write!(f, "AF_XDP needs CAP_BPF and CAP_NET_ADMIN"),
            Self::MemoryLock { mebibytes } => {
                write!(f, "AF_XDP needs {mebibytes} MiB of locked memory, more than the memlock limit allows")
            }
            Self::Taken => write!(f, "another XDP program holds it, perhaps a second nidsd"),
            Self::NoXdp(reason) => write!(f, "{reason}"),
            Self::InUse(reason) | Self::Unsuited { reason, .. } => write!(f, "{reason}"),
            Self::XdpFailed { step, cause } => write!(f, "could not {step}: {cause}"),
            Self::Failed { step, cause } => write!(f, "could not {step}: {cause}"),
        }
    }
}
