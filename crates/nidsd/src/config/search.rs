//! What searches the fast patterns.

use std::time::Duration;

use nids::matcher::{CudaError, CudaOptions};
use nids::settings::{Setting, quoted};
use nids::{Backend, EngineBuilder, GpuSettings, Layout};
use toml::Value;

/// Each takes a thread and a pass over every batch.
const MOST_HELPERS: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    pub(super) backend: Backend,
    pub(super) layout: Layout,
    pub(super) helpers: Helpers,
    pub(super) devices: Devices,
    pub(super) wait_ms: u32,
    pub(super) min_bytes: Option<usize>,
    pub(super) regexes: bool,
    pub(super) background: bool,
    pub(super) deadline_ms: GpuNumber,
    pub(super) launch_bytes: GpuNumber,
    pub(super) chunk_bytes: GpuNumber,
    pub(super) block_threads: GpuNumber,
    pub(super) filter_bytes: GpuNumber,
}

/// A number whose limits are the GPU back end's.
#[derive(Clone, Debug)]
pub(super) struct GpuNumber {
    value: usize,
    set: fn(&mut CudaOptions, usize),
}

impl PartialEq for GpuNumber {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Helpers(usize);

/// With none, all.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Devices(Vec<u32>);

impl Default for Search {
    fn default() -> Self {
        let gpu = GpuSettings::default();
        let number = |value, set: fn(&mut CudaOptions, usize)| GpuNumber { value, set };
        Self {
            backend: Backend::Auto,
            layout: Layout::Auto,
            helpers: Helpers(0),
            devices: Devices(gpu.devices),
            wait_ms: gpu.longest_wait.as_millis() as u32,
            min_bytes: gpu.min_bytes,
            regexes: gpu.regexes,
            background: gpu.background,
            deadline_ms: number(gpu.deadline.as_millis() as usize, |it, value| it.deadline = millis(value)),
            launch_bytes: number(gpu.launch_bytes, |it, value| it.launch_bytes = value),
            chunk_bytes: number(gpu.chunk_bytes, |it, value| it.chunk_bytes = value),
            block_threads: number(gpu.block_threads, |it, value| it.block_threads = value),
            filter_bytes: number(gpu.filter_bytes, |it, value| it.filter_bytes = value),
        }
    }
}

impl Search {
    pub fn may_use_gpu(&self) -> bool {
        self.backend != Backend::Cpu
    }

    pub fn apply(&self, builder: EngineBuilder) -> EngineBuilder {
        builder.layout(self.layout).backend(self.backend).gpu(self.gpu()).helpers(self.helpers.0)
    }

    pub fn gpu(&self) -> GpuSettings {
        let mut gpu = GpuSettings::default();
        (gpu.devices, gpu.longest_wait) =
            (self.devices.0.clone(), Duration::from_millis(self.wait_ms.into()));
        (gpu.min_bytes, gpu.regexes) = (self.min_bytes, self.regexes);
        (gpu.deadline, gpu.launch_bytes) = (millis(self.deadline_ms.value), self.launch_bytes.value);
        (gpu.chunk_bytes, gpu.block_threads) = (self.chunk_bytes.value, self.block_threads.value);
        (gpu.filter_bytes, gpu.background) = (self.filter_bytes.value, self.background);
        gpu
    }
}

fn millis(count: usize) -> Duration {
    Duration::from_millis(count as u64)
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

impl Setting for GpuNumber {
    fn assign(&mut self, value: &Value) -> Result<(), String> {
        let (mut number, mut options) = (0, CudaOptions::default());
        Setting::assign(&mut number, value)?;
        (self.set)(&mut options, number);
        if let Err(CudaError::BadOption(rule)) = options.validate() {
            return Err(rule.into());
        }
        self.value = number;
        Ok(())
    }

    fn show(&self) -> Option<String> {
        self.value.show()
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
