//! A GPU's place in the machine.

use nidsd_pinner::Topology;

/// The NUMA node that a GPU is wired to, and the cores there that this process may use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct NumaNode {
    node: Option<usize>,
    cores: Vec<usize>,
}

impl NumaNode {
    pub fn of(pci_address: &str, topology: &Topology) -> Self {
        // The driver writes capitals, and Linux doesn't.
        let node = topology.node_of(&pci_address.to_ascii_lowercase());
        Self { node, cores: topology.cores_on(node.as_slice(), &nidsd_pinner::allowed_cores()) }
    }

    /// Keeps the calling thread there, if that is known and allowed.
    pub fn pin_current_thread(&self) {
        if !self.cores.is_empty() {
            let _ = nidsd_pinner::confine_current_thread(&self.cores);
        }
    }

    pub fn has_current_thread(&self) -> bool {
        nidsd_pinner::current_core().is_some_and(|core| self.cores.contains(&core))
    }

    /// Runs `work` with the memory that it pins taken from there.
    pub fn allocate<T>(&self, work: impl FnOnce() -> T) -> T {
        cfg_select! {
            target_os = "linux" => nidsd_pinner::with_memory_on(self.node, work),
            _ => work(),
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_thread_settles_on_the_cores_of_its_gpus_node() {
        let (root, allowed) = (tempfile::tempdir().unwrap(), nidsd_pinner::allowed_cores());
        let last = allowed[allowed.len() - 1];
        for (folder, name, text) in [
            ("sys/bus/pci/devices/0000:af:00.0", "numa_node", "1\n".into()),
            ("sys/devices/system/node/node1", "cpulist", format!("{last},9000\n")),
        ] {
            fs::create_dir_all(root.path().join(folder)).unwrap();
            fs::write(root.path().join(folder).join(name), text).unwrap();
        }
        let settled = |address| {
            let numa = NumaNode::of(address, &Topology::under(root.path()));
            let settle = move || {
                numa.pin_current_thread();
                (nidsd_pinner::allowed_cores(), numa.has_current_thread())
            };
            std::thread::spawn(settle).join().unwrap()
        };
        assert_eq!(settled("0000:AF:00.0"), (vec![last], true));
        assert_eq!(settled("0000:01:00.0"), (allowed, false));
    }
}
