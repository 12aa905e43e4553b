//! Which UDP ports carry which tunnel.

/// The UDP ports on which each kind of tunnel is opened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TunnelPorts {
    /// VXLAN and VXLAN-GPE, as the destination port.
    pub vxlan: Vec<u16>,
    /// Geneve, as the destination port.
    pub geneve: Vec<u16>,
    /// GRE in UDP, as the destination port.
    pub gre: Vec<u16>,
    /// MPLS in UDP, as the destination port.
    pub mpls: Vec<u16>,
    /// TZSP, as the destination port.
    pub tzsp: Vec<u16>,
    /// GTP-U, as either port.
    pub gtp: Vec<u16>,
    /// Teredo, as either port.
    pub teredo: Vec<u16>,
    /// Teredo is also opened from relays, which use any port, and behind an authentication header.
    pub all_teredo: bool,
    /// CAPWAP's data channel, as either port.
    pub capwap: Vec<u16>,
    /// L2TP version 2, as either port.
    pub l2tp: Vec<u16>,
}

impl Default for TunnelPorts {
    fn default() -> Self {
        Self {
            // The last is the default of Linux and of flannel, and Cisco's for OTV.
            vxlan: vec![4789, 4790, 8472],
            geneve: vec![6081],
            gre: vec![4754],
            mpls: vec![6635],
            tzsp: vec![37008],
            gtp: vec![2152],
            teredo: vec![3544],
            all_teredo: true,
            capwap: vec![5247],
            l2tp: vec![1701],
        }
    }
}

/// From `Gtp` on, replies come from the tunnel's port too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Vxlan,
    Geneve,
    Gre,
    Mpls,
    Tzsp,
    Gtp,
    Teredo,
    Capwap,
    L2tp,
}

/// [`TunnelPorts`], in the form that each datagram consults.
#[derive(Clone, Debug)]
pub struct Tunnels {
    /// For each low byte, whether some port has it.
    low_bytes: [bool; 256],
    sorted: Box<[(u16, Kind)]>,
    pub(crate) all_teredo: bool,
}

impl Tunnels {
    pub fn new(
        TunnelPorts { vxlan, geneve, gre, mpls, tzsp, gtp, teredo, all_teredo, capwap, l2tp }: &TunnelPorts,
    ) -> Self {
        use Kind::*;
        let lists = [vxlan, geneve, gre, mpls, tzsp, gtp, teredo, capwap, l2tp].into_iter();
        let kinds = lists.zip([Vxlan, Geneve, Gre, Mpls, Tzsp, Gtp, Teredo, Capwap, L2tp]);
        let mut sorted: Box<[_]> =
            kinds.flat_map(|(ports, kind)| ports.iter().map(move |&port| (port, kind))).collect();
        sorted.sort_unstable();
        let mut low_bytes = [false; _];
        sorted.iter().for_each(|&(port, _)| low_bytes[usize::from(port as u8)] = true);
        Self { low_bytes, sorted, all_teredo: *all_teredo }
    }

    #[inline(always)]
    pub(crate) fn may_have(&self, port: u16) -> bool {
        self.low_bytes[usize::from(port as u8)]
    }

    #[inline]
    pub(crate) fn kind(&self, (source, destination): (u16, u16)) -> Option<Kind> {
        let on = |port: u16| {
            let search = || self.sorted.binary_search_by_key(&port, |row| row.0).ok();
            self.may_have(port).then(search).flatten().map(|at| self.sorted[at].1)
        };
        on(destination).or_else(|| on(source).filter(|&kind| kind >= Kind::Gtp))
    }
}

impl Default for Tunnels {
    fn default() -> Self {
        Self::new(&TunnelPorts::default())
    }
}
