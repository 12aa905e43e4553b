//! What searches the fast patterns.

use std::time::Duration;

use nids::{Backend, EngineBuilder, GpuSettings, Layout};
use toml::Value;

use super::table::settings;
use super::value::{Setting, choices, quoted};

/// Each takes a thread and a pass over every batch.
const MOST_HELPERS: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    backend: Backend,
    layout: Layout,
    helpers: Helpers,
    devices: Devices,
    wait_ms: u32,
    min_bytes: Option<usize>,
    regexes: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Helpers(usize);

/// With none, all.
#[derive(Clone, Debug, PartialEq)]
struct Devices(Vec<u32>);

impl Default for Search {
    fn default() -> Self {
        let GpuSettings { devices, longest_wait, min_bytes, regexes, .. } = GpuSettings::default();
        Self {
            backend: Backend::Auto,
            layout: Layout::Auto,
            helpers: Helpers(0),
            devices: Devices(devices),
            wait_ms: longest_wait.as_millis() as u32,
            min_bytes,
            regexes,
        }
    }
}

impl Search {
    pub fn apply(&self, builder: EngineBuilder) -> EngineBuilder {
        builder.layout(self.layout).backend(self.backend).gpu(self.gpu()).helpers(self.helpers.0)
    }

    pub fn gpu(&self) -> GpuSettings {
        let mut gpu = GpuSettings::default();
        (gpu.devices, gpu.longest_wait) =
            (self.devices.0.clone(), Duration::from_millis(self.wait_ms.into()));
        (gpu.min_bytes, gpu.regexes) = (self.min_bytes, self.regexes);
        gpu
    }
}

settings! {
    "backend" search.backend "What searches the fast patterns: auto, cpu or cuda.";
    "layout" search.layout "The layout of the Aho-Corasick tables: auto, full or compact.";
    "batch-bytes" engine.batch_bytes "Bytes in a batch; auto leaves it to the back end. It changes no alert.";
    "pipeline.helpers" search.helpers "Threads that search for all workers, each for a part of the patterns. With 0, or a GPU, there are none.";
    "gpu.devices" search.devices "The GPUs to use: all, or their numbers, such as [0, 2].";
    "gpu.batch-wait-ms" search.wait_ms "Milliseconds that a part-filled batch may wait for more.";
    "gpu.min-bytes" search.min_bytes "With backend auto, shorter buffers stay on the CPU; auto measures it at start-up.";
    "gpu.regexes" search.regexes "Run regexes on the GPU, ahead of the exact check. Start-up takes longer.";
}

choices! {
    Backend { "auto" Backend::Auto, "cpu" Backend::Cpu, "cuda" Backend::Cuda }
    Layout { "auto" Layout::Auto, "full" Layout::Full, "compact" Layout::Compact }
}

impl Setting for Helpers {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let count =
            value.as_integer().and_then(|count| count.try_into().ok()).filter(|&count| count <= MOST_HELPERS);
        self.0 = count.ok_or(format!("expected a number from 0 to {MOST_HELPERS}"))?;
        Ok(())
    }

    fn show(&self) -> Option<String> {
        self.0.show()
    }
}

impl Setting for Devices {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let numbers: Option<Vec<u32>> = items.iter().map(|item| item.as_integer()?.try_into().ok()).collect();
        let all = (value.as_str() == Some("all")).then(Vec::new);
        let numbers = numbers.filter(|numbers| !numbers.is_empty()).or(all);
        self.0 = numbers.ok_or("expected all, a GPU's number, or a list such as [0, 2]")?;
        Ok(())
    }

    fn show(&self) -> Option<String> {
        Some(if self.0.is_empty() { quoted("all") } else { format!("{:?}", self.0) })
    }
}
