//! Holds the GPU path's output against the CPU's, on a flow for each of thousands of real rules.

use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use nidsd_testkit::stand_in_driver::{self, Effect};
use serde_json::Value;

/// Each capture and its rules. Failures are injected on the first, whose rules load the fastest.
const SETS: [(&str, &str); 3] =
    [("snort3", "snort3-community"), ("suricata", "et-open-suricata"), ("snort2", "et-open-snort2")];

struct Trial {
    set: usize,
    devices: usize,
    /// The call that fails, as the stand-in spells it, and what should come of that.
    failure: Option<(String, Effect)>,
}

struct Scan {
    alerts: Vec<u8>,
    remarks: String,
    counters: Value,
}

pub fn run(nidsd: &Path) -> Result<()> {
    let driver = stand_in_driver::directory().context("the stand-in driver needs cc")?;
    let expected = (0..SETS.len()).map(|set| scan(Command::new(nidsd).args(["--backend", "cpu"]), set));
    let expected = expected.collect::<Result<Vec<_>>>()?;

    let sound = (0..SETS.len()).flat_map(|set| [1, 2].map(|devices| Trial { set, devices, failure: None }));
    // The kinds of call take turns on one device and on two.
    let failing = [1, 2].into_iter().flat_map(|devices| {
        let failures = stand_in_driver::failures(devices).into_iter().skip(devices - 1).step_by(2);
        failures.map(move |failure| Trial { set: 0, devices, failure: Some(failure) })
    });
    let trials = Mutex::new(sound.chain(failing));
    let work = || -> Result<()> {
        let next = || trials.lock().ok()?.next();
        std::iter::from_fn(next).try_for_each(|trial| trial.run(nidsd, &driver, &expected[trial.set]))
    };
    thread::scope(|scope| {
        let other = scope.spawn(work);
        work().and(other.join().expect("a trial doesn't panic"))
    })
}

impl Trial {
    fn run(&self, nidsd: &Path, driver: &Path, expected: &Scan) -> Result<()> {
        let (call, effect) = self.failure.clone().unwrap_or(("nothing".into(), Effect::None));
        let label = format!("{}, {} device(s), failing {call}", SETS[self.set].0, self.devices);
        let mut command = Command::new(nidsd);
        command.env("LD_LIBRARY_PATH", driver).env("NIDSD_STAND_IN_FAIL", &call);
        command.env("NIDSD_STAND_IN_DEVICES", self.devices.to_string());
        command.args(["--workers", "2", "--layout", if self.devices == 1 { "compact" } else { "auto" }]);
        match effect {
            // Under `cuda`, a GPU that can't be opened is an error. And `auto` closes one that is too slow.
            Effect::NoStart | Effect::Leak => {
                command.args(["--backend", "auto", "--set", "gpu.regexes=false"])
            }
            _ => command.args(["--backend", "cuda", "--set", "batch-bytes=64KiB"]),
        };
        let found = scan(&mut command, self.set).context(label.clone())?;

        ensure!(found.alerts == expected.alerts, "{label}: the alerts differ from the CPU's");
        ensure!(self.failure.is_none() || found.remarks.contains(&call), "{label}: the call was not made");
        let warnings = found.remarks.matches("the CPU takes over").count();
        let is_warned_of = matches!(effect, Effect::NoStart | Effect::LostBatch);
        ensure!(warnings == usize::from(is_warned_of), "{label}: {warnings} warnings\n{}", found.remarks);
        let count = |name: &str| found.counters["detect"][name].as_u64().unwrap_or(0);
        let (on_gpu, dropped) = (count("gpu_searched_bytes"), count("gpu_regex_filtered"));
        let is_all_on_gpu = on_gpu == count("searched_bytes") && dropped > 0;
        ensure!(is_all_on_gpu == (effect == Effect::None), "{label}: {}", found.counters["detect"]);
        let alerts = count("alert");
        println!(
            "{label}: the same {alerts} alerts; the GPU searched {on_gpu} bytes and dropped {dropped} matches"
        );
        Ok(())
    }
}

fn scan(command: &mut Command, set: usize) -> Result<Scan> {
    let ((capture, rules), stats) = (SETS[set], tempfile::NamedTempFile::new()?);
    command.args(["--rules", &format!("../shared/data/rules/{rules}")]);
    command.args(["--pcap", &format!("../shared/signatures/{capture}.pcap.gz")]);
    let output = command.arg("--stats").arg(stats.path()).output().context("can't run nidsd")?;
    let remarks = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.success() && !output.stdout.is_empty(), "nidsd failed or was silent:\n{remarks}");
    Ok(Scan { alerts: output.stdout, remarks, counters: serde_json::from_slice(&fs::read(stats.path())?)? })
}
