//! A made-up `/sys` and `/proc` for tests.

use std::fs;

use super::Topology;

pub const DEVICE: &str = "0000:81:00.0";

/// Two nodes, and on the second a card with four queues and one other interrupt.
pub fn machine() -> (tempfile::TempDir, Topology) {
    let root = tempfile::tempdir().unwrap();
    let write = |path: String, text: &str| {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    };
    write("sys/devices/system/node/node0/cpulist".into(), "0-1,4-5");
    write("sys/devices/system/node/node1/cpulist".into(), "2-3,6,7");
    write(format!("sys/bus/pci/devices/{DEVICE}/numa_node"), "1");
    write("sys/bus/pci/devices/0000:00:03.0/numa_node".into(), "-1");
    for (number, name) in (98..).zip(["eth2-TxRx-0", "eth2-TxRx-1", "eth2-TxRx-2", "eth2-TxRx-3", "eth2"]) {
        write(format!("sys/bus/pci/devices/{DEVICE}/msi_irqs/{number}"), "msix");
        write(format!("sys/kernel/irq/{number}/actions"), name);
        write(format!("proc/irq/{number}/smp_affinity_list"), "0-7");
    }
    let topology = Topology::under(root.path());
    (root, topology)
}
