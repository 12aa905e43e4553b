//! Opening with too few privileges. Each case runs this test again in a child that lacks one.

use std::time::Duration;

use nidsd_capture::live::{Interface, Method, Options};
use nidsd_testkit::veth::VethPair;

const CHILD_INTERFACE: &str = "NIDSD_TEST_CHILD_INTERFACE";

#[test]
fn each_missing_privilege_is_named() {
    if let Ok(name) = std::env::var(CHILD_INTERFACE) {
        for method in [Method::Xdp, Method::Auto] {
            let drop_finished = Some(Duration::from_secs(60));
            let options = Options { hints: true, drop_finished, ..Options::new(method, 1) };
            let outcome =
                Interface::open(&name, &options).map(|(interface, _)| format!("{:?}", interface.mode()));
            println!("{method:?}: {}", outcome.unwrap_or_else(|error| error.to_string()));
        }
        return;
    }
    let Some(pair) = VethPair::new(1) else { return };
    if !pair.sensor_command("prlimit").args(["setpriv", "true"]).status().unwrap().success() {
        return nidsd_testkit::skip("it needs prlimit and setpriv");
    }
    let (refused, fell_back) = ("cannot capture on sensor0: ", "Packet { why_not_xdp: Some(\"");
    let said_without = |dropped| {
        let child = pair
            .sensor_command("prlimit")
            .args(["--memlock=65536", "setpriv", "--bounding-set", dropped])
            .arg(std::env::current_exe().unwrap())
            .args(["each_missing_privilege_is_named", "--nocapture"])
            .env(CHILD_INTERFACE, pair.sensor_interface())
            .output();
        String::from_utf8(child.unwrap().stdout).unwrap()
    };
    let said = said_without("-all,+net_raw,+net_admin,+bpf,+ipc_lock");
    assert!(said.contains("Xdp: Xdp {"), "the documented capabilities are enough: {said}");
    for (dropped, cause, automatic) in [
        ("-net_raw", "capturing needs CAP_NET_RAW", refused),
        ("-bpf,-sys_admin", "AF_XDP needs CAP_BPF and CAP_NET_ADMIN", fell_back),
        ("-net_admin,-sys_admin", "AF_XDP needs CAP_BPF and CAP_NET_ADMIN", fell_back),
        ("-ipc_lock", "AF_XDP needs 32 MiB of locked memory", fell_back),
    ] {
        let said = said_without(dropped);
        assert!(said.contains(&format!("Xdp: {refused}{cause}")), "{dropped}: {said}");
        assert!(said.contains(&format!("Auto: {automatic}{cause}")), "{dropped}: {said}");
    }
}
