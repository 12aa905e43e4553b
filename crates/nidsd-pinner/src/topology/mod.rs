//! What `/sys` and `/proc` say of a card's place in the machine.
//!
//! A card is named by its PCI address, since an interface's name means different things in different
//! network namespaces.

#[cfg(test)]
pub(crate) mod fake;

use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Topology {
    root: PathBuf,
}

/// The interrupt of one receive queue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interrupt {
    pub queue: usize,
    /// The file that lists the cores that may take it.
    pub affinity_file: PathBuf,
    pub cores: Vec<usize>,
}

impl Default for Topology {
    fn default() -> Self {
        Self::under(Path::new("/"))
    }
}

impl Topology {
    /// `root` holds `sys` and `proc`.
    pub fn under(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }

    /// The NUMA node that a device is wired to, if the firmware says.
    pub fn node_of(&self, device: &str) -> Option<usize> {
        self.read(&format!("sys/bus/pci/devices/{device}/numa_node"))?.trim().parse().ok()
    }

    /// Those of `cores` that are on one of `nodes`.
    pub fn cores_on(&self, nodes: &[usize], cores: &[usize]) -> Vec<usize> {
        let lists =
            nodes.iter().filter_map(|node| self.read(&format!("sys/devices/system/node/node{node}/cpulist")));
        let near: Vec<_> = lists.flat_map(|list| core_list(&list)).collect();
        cores.iter().copied().filter(|core| near.contains(core)).collect()
    }

    /// The interrupts of a device's first `queues` receive queues, in their order.
    pub fn interrupts(&self, device: &str, queues: usize) -> Vec<Interrupt> {
        let numbers = fs::read_dir(self.root.join(format!("sys/bus/pci/devices/{device}/msi_irqs")));
        let interrupt = |number: fs::DirEntry| {
            let number = number.file_name().into_string().ok()?;
            let queue = receive_queue(&self.read(&format!("sys/kernel/irq/{number}/actions"))?)?;
            let affinity_file = self.root.join(format!("proc/irq/{number}/smp_affinity_list"));
            let cores = core_list(&fs::read_to_string(&affinity_file).ok()?);
            Some(Interrupt { queue, affinity_file, cores })
        };
        let mut interrupts: Vec<_> = numbers.into_iter().flatten().flatten().filter_map(interrupt).collect();
        interrupts.sort_by_key(|interrupt| interrupt.queue);
        // A few drivers count from 1.
        let first = interrupts.first().map_or(0, |interrupt| interrupt.queue);
        interrupts.iter_mut().for_each(|interrupt| interrupt.queue -= first);
        interrupts.retain(|interrupt| interrupt.queue < queues);
        interrupts
    }

    fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.root.join(path)).ok()
    }
}

/// Reads a list such as `0-3,8`.
fn core_list(text: &str) -> Vec<usize> {
    let range = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(first.parse::<u16>().ok()?..=last.parse().ok()?)
    };
    text.trim().split(',').filter_map(range).flatten().map(usize::from).collect()
}

/// The queue that an interrupt's name ends in, unless it serves only sending or the card's management.
fn receive_queue(name: &str) -> Option<usize> {
    let name = name.trim().split('@').next()?.to_ascii_lowercase();
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = name[stem.len()..].parse().ok()?;
    let is_other = stem.ends_with("-tx-") && !stem.ends_with("-rx-tx-") || stem.ends_with("-output.");
    (!is_other && (stem.ends_with(['-', '.']) || stem.ends_with("_comp"))).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::fake::{DEVICE, machine};
    use super::*;

    #[test]
    fn a_card_leads_to_its_node_and_its_cores() {
        let (_root, topology) = machine();
        assert_eq!(
            [DEVICE, "0000:00:03.0", ""].map(|device| topology.node_of(device)),
            [Some(1), None, None]
        );
        assert_eq!(topology.cores_on(&[1], &[0, 1, 2, 3, 4, 5, 6]), [2, 3, 6]);
        assert_eq!(topology.cores_on(&[1, 0], &[1, 2]), [1, 2]);
        assert_eq!(topology.cores_on(&[1, 9], &[0, 1]), []);
    }

    #[test]
    fn interrupts_are_matched_to_queues_by_name() {
        for name in
            ["i40e-eth2-TxRx-12", "mlx5_comp12@pci:0000:81:00.0", "virtio0-input.12", "eth2-rx-12", "eth2-12"]
        {
            assert_eq!(receive_queue(name), Some(12), "{name}");
        }
        for name in [
            "eth2",
            "eth2-tx-1",
            "virtio0-output.1",
            "mlx5_async0@pci:0000:81:00.0",
            "i40e-0000:81:00.0:misc",
        ] {
            assert_eq!(receive_queue(name), None, "{name}");
        }
        let (_root, topology) = machine();
        let interrupts = topology.interrupts(DEVICE, 3);
        assert_eq!(Vec::from_iter(interrupts.iter().map(|interrupt| interrupt.queue)), [0, 1, 2]);
        assert!(
            interrupts[2].affinity_file.ends_with("100/smp_affinity_list") && interrupts[2].cores.len() == 8
        );
    }
}
