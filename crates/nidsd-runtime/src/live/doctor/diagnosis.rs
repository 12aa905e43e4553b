//! From facts to problems. What the `card.*` settings will mend at start is left out.

use nidsd_capture::live::Method;
use nidsd_pinner::SYMMETRIC_KEY;
use nidsd_pinner::card::{Effect, Steering, Tuning};

use super::facts::{Facts, IPC_LOCK, NET_RAW};
use nidsd_types::counted;

/// Longer rings only push frames out of the cache.
const AMPLE_RING: u32 = 4096;
const JUMBO_MTU: u32 = 9000;

/// What a problem does to a sensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// It would miss some or all of the traffic.
    Blind,
    /// It would keep up with less traffic.
    Slow,
    /// It may matter in some networks.
    Note,
}

impl Severity {
    /// Its name in lower case.
    pub fn label(self) -> &'static str {
        match self {
            Self::Blind => "blind",
            Self::Slow => "slow",
            Self::Note => "note",
        }
    }
}

/// Something that is wrong with an interface, its card or this process's privileges.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InterfaceProblem {
    /// How bad it is.
    pub severity: Severity,
    /// What it is, as a clause about the interface.
    pub problem: String,
    /// A line for a root shell that mends it.
    pub cure: String,
}

struct Doctor<'a> {
    facts: &'a Facts,
    method: Method,
    tuning: Tuning,
    /// The interface, as a shell reads it.
    name: String,
    findings: Vec<InterfaceProblem>,
}

/// The worst first.
pub fn diagnose(facts: &Facts, method: Method, tuning: Tuning) -> Vec<InterfaceProblem> {
    let mut doctor = Doctor { facts, method, tuning, name: shell_word(&facts.name), findings: Vec::new() };
    doctor.link();
    doctor.privileges();
    doctor.offloads();
    if facts.wants_xdp(method) {
        doctor.queues();
        doctor.steering();
    }
    doctor.placement();
    doctor.findings.sort_by_key(|finding| finding.severity);
    doctor.findings
}

fn shell_word(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

impl Doctor<'_> {
    fn find(&mut self, severity: Severity, problem: impl Into<String>, cure: String) {
        self.findings.push(InterfaceProblem { severity, problem: problem.into(), cure });
    }

    fn link(&mut self) {
        let (survey, name) = (&self.facts.survey, self.name.clone());
        if !survey.is_up {
            self.find(Severity::Blind, "it is down", format!("ip link set {name} up"));
        } else if !survey.has_carrier {
            self.find(
                Severity::Blind,
                "it has no carrier",
                format!("ethtool {name}  # check the cable and the far port"),
            );
        }
        if survey.has_xdp_program {
            let cure = format!("ip link set {name} xdp off  # or stop the process that holds it");
            self.find(
                Severity::Blind,
                "an XDP program, perhaps a running nidsd's, takes its frames first",
                cure,
            );
        }
        // The outline names the first, as the reason why `auto` passes AF_XDP over.
        let (severity, named) = match self.method {
            Method::Xdp => (Severity::Blind, 0),
            Method::Auto if survey.why_not_xdp.is_none() => (Severity::Note, 1),
            _ => (Severity::Note, usize::MAX),
        };
        for user in survey.users.iter().skip(named) {
            let cure = "# --capture auto uses AF_PACKET here, which shares them".into();
            self.find(severity, format!("{user}, and AF_XDP would take those frames away"), cure);
        }
        if survey.statistics.wrong_length > 0 && survey.mtu < JUMBO_MTU {
            let frames = counted(survey.statistics.wrong_length, "frame");
            let problem =
                format!("the card has dropped {frames} for their length, as it does those over its MTU");
            self.find(Severity::Blind, problem, format!("ip link set {name} mtu {JUMBO_MTU}"));
        }
        if let Some((size, most)) = self.facts.ring.filter(|&(size, most)| size < most.min(AMPLE_RING)) {
            let missed = counted(survey.statistics.missed, "frame");
            let problem =
                format!("its rings of {size} descriptors overflow in a burst, and have lost {missed}");
            self.find(Severity::Slow, problem, format!("ethtool -G {name} rx {}", most.min(AMPLE_RING)));
        }
    }

    fn privileges(&mut self) {
        let (facts, wants_xdp) = (self.facts, self.facts.wants_xdp(self.method));
        let wanted = if wants_xdp { "cap_net_raw,cap_net_admin,cap_bpf,cap_ipc_lock" } else { "cap_net_raw" };
        let grant = format!("setcap {wanted}+ep {}", shell_word(&facts.program));
        let without_xdp = if self.method == Method::Xdp { Severity::Blind } else { Severity::Slow };
        let needed = facts.survey.locked_bytes();
        if !facts.has(NET_RAW) {
            self.find(Severity::Blind, "this user may not capture", grant);
        } else if wants_xdp && !facts.may_load_xdp() {
            self.find(without_xdp, "this user may not use AF_XDP", grant);
        } else if wants_xdp
            && !facts.has(IPC_LOCK)
            && facts.lockable_bytes.is_some_and(|limit| limit < needed)
        {
            self.find(
                without_xdp,
                format!("this user may not lock the {} MiB that AF_XDP needs", needed >> 20),
                grant,
            );
        }
    }

    fn offloads(&mut self) {
        let wants_xdp = self.facts.wants_xdp(self.method);
        for offload in self.facts.offloads.iter().filter(|offload| offload.can_change) {
            let severity = match offload.effect {
                _ if self.tuning.disable_offloads => continue,
                // XDP runs before the kernel merges, and AF_PACKET is told of a stripped tag.
                Effect::MergesInKernel if wants_xdp => continue,
                Effect::StripsTags | Effect::Steers if !wants_xdp => continue,
                Effect::MergesInKernel | Effect::MergesInCard => Severity::Blind,
                Effect::Steers => Severity::Slow,
                Effect::StripsTags => Severity::Note,
            };
            let cure = format!(
                "ethtool -K {} {} off  # or --set card.disable-offloads=true",
                self.name, offload.name
            );
            self.find(severity, format!("{} {}", offload.name, offload.effect), cure);
        }
    }

    fn queues(&mut self) {
        let Some(channels) = self.facts.channels.filter(|_| self.tuning.queues.is_none()) else {
            return;
        };
        let (now, best) = (channels.receiving(), channels.most_receiving().min(self.facts.workers as u32));
        if now != best && best > 0 {
            let problem = format!(
                "it has {} for {}",
                counted(now, "queue"),
                counted(self.facts.workers, "worker core")
            );
            let kind = if channels.are_combined() { "combined" } else { "rx" };
            self.find(
                Severity::Slow,
                problem,
                format!("ethtool -L {} {kind} {best}  # or --set card.queues={best}", self.name),
            );
        }
    }

    fn steering(&mut self) {
        let (facts, name) = (self.facts, self.name.clone());
        if facts.rss_queues < facts.survey.queues.min(facts.workers as u32) {
            let problem = format!(
                "RSS reaches only {} of its {} queues, and only those get a worker",
                facts.rss_queues, facts.survey.queues
            );
            let cure =
                format!("# --workers {} uses every core, and copies frames between them", facts.workers);
            self.find(Severity::Note, problem, cure);
        }
        let (severity, problem) = match facts.steering {
            Steering::ToOwners => return,
            Steering::Unknown => {
                let kind = if facts.channels.is_none_or(|channels| channels.are_combined()) {
                    "combined"
                } else {
                    "rx"
                };
                let problem = "its driver doesn't say how it picks queues, so frames are copied and merged by arrival time";
                let cure = format!(
                    "ethtool -L {name} {kind} 1  # or --set reorder=never, if capture.split_flows stays 0"
                );
                return self.find(Severity::Note, problem, cure);
            }
            _ if self.tuning.symmetric_rss => return,
            Steering::Splits => (
                Severity::Slow,
                "it splits flows between its queues, so frames are copied and merged by arrival time",
            ),
            Steering::Symmetric if facts.hashed_by_port.is_empty() => (
                Severity::Note,
                "it hashes otherwise than nidsd, so each frame's worker is looked up in a table",
            ),
            Steering::Symmetric => (
                Severity::Slow,
                "it hashes ports, so two hosts' later connections are copied between workers",
            ),
        };
        let key = SYMMETRIC_KEY.iter().cycle().take(facts.hash.key_bytes).map(|byte| format!("{byte:02x}"));
        let mut cure =
            format!("ethtool -X {name} hkey {} equal {}", Vec::from_iter(key).join(":"), facts.rss_queues);
        // Only where they are needed, since an older ethtool lacks `xfrm`, and many drivers refuse `hfunc`.
        cure.extend(facts.hash.is_other.then_some(" hfunc toeplitz"));
        cure.extend(facts.hash.transforms_input.then_some(" xfrm none"));
        cure.extend(
            facts.hashed_by_port.iter().map(|kind| format!("; ethtool -N {name} rx-flow-hash {kind} sd")),
        );
        self.find(severity, problem, cure + "  # or --set card.symmetric-rss=true");
    }

    fn placement(&mut self) {
        if let Some(node) = self.facts.distant_node {
            let problem =
                format!("the card is on NUMA node {node}, and this process may use none of its cores");
            self.find(
                Severity::Slow,
                problem,
                format!("numactl --all --cpunodebind={node} nidsd --iface {}", self.name),
            );
        }
        let astray = self.facts.interrupts.iter().filter(|(interrupt, core)| interrupt.cores != [*core]);
        let cures =
            astray.map(|(interrupt, core)| format!("echo {core} > {}", interrupt.affinity_file.display()));
        let cures: Vec<_> = cures.collect();
        if !cures.is_empty() && !self.tuning.irq_affinity {
            let problem =
                format!("{} may go to another core than its worker's", counted(cures.len(), "interrupt"));
            self.find(
                Severity::Slow,
                problem,
                cures.join("; ") + "  # or --set card.irq-affinity=true; stop irqbalance first",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use nidsd_capture::live::{Statistics, Survey};
    use nidsd_pinner::Interrupt;
    use nidsd_pinner::card::HashFunction;

    use super::*;

    /// What a veth pair can't show.
    fn real_card() -> Facts {
        let interrupt = |queue, cores: &[usize]| {
            let affinity_file = format!("/proc/irq/9{queue}/smp_affinity_list").into();
            (Interrupt { queue, affinity_file, cores: cores.into() }, queue + 4)
        };
        let statistics = Statistics { missed: 7, wrong_length: 3 };
        Facts {
            name: "a;b".into(),
            program: "nidsd".into(),
            survey: Survey {
                is_up: true,
                has_carrier: true,
                mtu: 1500,
                queues: 2,
                statistics,
                ..Survey::default()
            },
            channels: None,
            steering: Steering::Splits,
            rss_queues: 2,
            hash: HashFunction { key_bytes: 4, ..HashFunction::default() },
            hashed_by_port: vec!["tcp4"],
            offloads: Vec::new(),
            ring: Some((512, 8192)),
            interrupts: vec![interrupt(0, &[4]), interrupt(1, &[0, 5])],
            distant_node: Some(1),
            workers: 2,
            capabilities: !IPC_LOCK,
            lockable_bytes: Some(8 << 20),
        }
    }

    #[test]
    fn the_cure_for_rss_undoes_a_transform_and_names_only_the_queues_in_reach() {
        let mut facts = Facts { steering: Steering::Symmetric, rss_queues: 16, workers: 32, ..real_card() };
        (facts.survey.queues, facts.hash.transforms_input) = (32, true);
        let found = diagnose(&facts, Method::Auto, Tuning::default());
        assert!(
            found.iter().any(|found| found.cure.contains("hkey 6d:5a:6d:5a equal 16 xfrm none; ")),
            "{found:?}"
        );
        assert!(found.iter().any(|found| found.problem.contains("only 16 of its 32 queues")), "{found:?}");
    }

    #[test]
    fn a_real_cards_faults_come_with_their_commands() {
        let (facts, mut tuning) = (real_card(), Tuning::default());
        let commands = |tuning| -> Vec<_> {
            diagnose(&facts, Method::Auto, tuning)
                .iter()
                .filter_map(|finding| finding.cure.split("  #").next())
                .map(String::from)
                .collect()
        };
        let mut expected = vec![
            "ip link set 'a;b' mtu 9000",
            "ethtool -G 'a;b' rx 4096",
            "setcap cap_net_raw,cap_net_admin,cap_bpf,cap_ipc_lock+ep nidsd",
            "ethtool -X 'a;b' hkey 6d:5a:6d:5a equal 2; ethtool -N 'a;b' rx-flow-hash tcp4 sd",
            "numactl --all --cpunodebind=1 nidsd --iface 'a;b'",
            "echo 5 > /proc/irq/91/smp_affinity_list",
        ];
        assert_eq!(commands(tuning), expected);
        (tuning.symmetric_rss, tuning.irq_affinity) = (true, true);
        expected.retain(|command| !command.contains("hkey") && !command.contains("echo"));
        assert_eq!(commands(tuning), expected);
    }
}
