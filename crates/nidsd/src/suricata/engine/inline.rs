//! The exception policies and the order of actions, which count only where frames get verdicts.

use nids::Policy;
use nids::settings::choose;

use crate::suricata::translation::{Outcome, Translation};
use crate::suricata::tree::Node;

const MASTER: &str = "exception-policy";
const FLOW_TABLE: &str = "flow.memcap-policy";
const MEMORY: [&str; 3] = ["stream.memcap-policy", "stream.reassembly.memcap-policy", "defrag.memcap-policy"];
const MIDSTREAM: &str = "stream.midstream-policy";
const UNPARSED: &str = "app-layer.error-policy";
const URGENT: &str = "stream.reassembly.urgent.policy";
const TUNNELS: &str = "decoder.recursion-level.use-for-tracking";
const ORDER: &str = "action-order";

/// `None` is `auto`. A later one is stricter.
const POLICIES: [(&str, Option<Policy>); 9] = [
    ("auto", None),
    ("bypass", Some(Policy::Pass)),
    ("pass-flow", Some(Policy::Pass)),
    ("ignore", Some(Policy::Open)),
    ("pass-packet", Some(Policy::Open)),
    ("drop-packet", Some(Policy::DropPacket)),
    ("drop-flow", Some(Policy::Closed)),
    ("reject", Some(Policy::Reject)),
    ("reject-both", Some(Policy::Reject)),
];

fn policy_at(root: &Node, key: &str) -> Result<Option<Policy>, String> {
    let Some(node) = root.find(key) else { return Ok(None) };
    node.value
        .as_deref()
        .map_or(Ok(None), |word| choose(word, &POLICIES))
        .map_err(|reason| node.blame(reason))
}

fn strictness(policy: &Policy) -> Option<usize> {
    POLICIES.iter().position(|(_, other)| other.as_ref() == Some(policy))
}

impl Translation<'_> {
    /// The keys don't count as read yet, since the input is not yet known.
    pub(super) fn policies(&mut self) -> Outcome {
        let (root, inline) = (self.root, &mut self.config.inline);
        let master = policy_at(root, MASTER)?;
        let or_master = |key| Ok::<_, String>(policy_at(root, key)?.or(master).unwrap_or(Policy::Closed));
        inline.work = master.unwrap_or(Policy::Closed);
        inline.flow_table = or_master(FLOW_TABLE)?;
        let memory = MEMORY.into_iter().map(or_master).collect::<Result<Vec<_>, _>>()?;
        inline.memory = memory.into_iter().max_by_key(strictness).unwrap_or(inline.memory);
        let picks_up = root.flag_at("stream.midstream")? == Some(true);
        let by_default = if picks_up { Policy::Open } else { Policy::Closed };
        inline.midstream = policy_at(root, MIDSTREAM)?
            .or(master.filter(|it| !picks_up || !it.drops()))
            .unwrap_or(by_default);
        inline.tunnel_tracking = root.flag_at(TUNNELS)? != Some(false);
        inline.unparsed = policy_at(root, UNPARSED)?.unwrap_or(Policy::Open);
        if root.find(URGENT).is_some_and(|node| node.value.as_deref() == Some("drop")) {
            inline.urgent = Policy::DropPacket;
        }
        root.find(ORDER).filter(|node| !node.children.is_empty()).map_or(Ok(()), |node| {
            let words = node.children.iter().filter_map(|item| item.value.as_deref());
            self.set("inline.action-order", Vec::from_iter(words), node)
        })
    }

    /// Counts those keys as read, if they have an effect.
    pub fn accept_policies(&self) {
        if self.config.engine_settings().inline.is_some() {
            let urgent = (self.config.inline.urgent != Policy::Open).then_some(URGENT);
            let keys = [MASTER, FLOW_TABLE, MIDSTREAM, UNPARSED, TUNNELS, ORDER]
                .into_iter()
                .chain(MEMORY)
                .chain(urgent);
            keys.filter_map(|key| self.root.find(key)).for_each(Node::mark_all_read);
        }
    }
}
