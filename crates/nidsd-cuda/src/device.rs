//! What all threads share on one GPU: its context, the kernel and the tables.

use std::ffi::{CStr, c_int};

use cust::CudaFlags;
use cust::context::{Context, CurrentContext};
use cust::function::Function;
use cust::memory::DeviceBuffer;
use cust::module::Module;
use cust::sys::{CUresult, cuDeviceGetPCIBusId};
use nidsd_pinner::Topology;

use crate::error::failed_to;
use crate::numa::NumaNode;
use crate::{CudaError, driver, kernel};

/// Fields drop in this order, the context last.
pub(crate) struct Device {
    pub name: String,
    pub numa: NumaNode,
    pub tables: DeviceBuffer<u32>,
    kernel: Function<'static>,
    _module: Module,
    context: Context,
}

/// Loads the driver and counts the GPUs. With none, it is an error.
pub fn device_count() -> Result<u32, CudaError> {
    driver::load()?;
    cust::init(CudaFlags::empty()).map_err(failed_to("start"))?;
    let count = cust::device::Device::num_devices().map_err(failed_to("count the devices"))?;
    if count == 0 { Err(CudaError::NoDevice) } else { Ok(count) }
}

impl Device {
    pub fn open(number: u32, tables: &[u32]) -> Result<Self, CudaError> {
        let device = cust::device::Device::get_device(number).map_err(failed_to("open the device"))?;
        let name = device.name().map_err(failed_to("name the device"))?;
        let numa = pci_address(device)
            .map(|address| NumaNode::of(&address, &Topology::default()))
            .unwrap_or_default();
        let context = Context::new(device).map_err(failed_to("create a context"))?;
        // `Context::new` does this too, but ignores a failure.
        CurrentContext::set_current(&context).map_err(failed_to("enter the context"))?;
        let module = Module::from_ptx(kernel::PTX, &[]).map_err(failed_to("load the kernel"))?;
        let kernel = module.get_function("search").map_err(failed_to("find the kernel"))?;
        // SAFETY: a function is a handle that is good until its module is unloaded. The two are kept
        // together, and `kernel()` ties the handle to the life of both.
        let kernel = unsafe { std::mem::transmute::<Function<'_>, Function<'static>>(kernel) };
        let tables = DeviceBuffer::from_slice(tables).map_err(failed_to("upload the tables"))?;
        Ok(Self { name, numa, tables, kernel, _module: module, context })
    }

    pub fn kernel(&self) -> &Function<'_> {
        &self.kernel
    }

    /// Makes the context current. That is per thread, and a thread may use several devices.
    pub fn enter(&self) -> Result<(), CudaError> {
        CurrentContext::set_current(&self.context).map_err(failed_to("enter the context"))
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // Should this fail, releasing the context frees what the other fields then can't.
        let _ = self.enter();
    }
}

fn pci_address(device: cust::device::Device) -> Option<String> {
    let mut text = [0u8; 32];
    // SAFETY: the buffer is writable for the length given.
    let result =
        unsafe { cuDeviceGetPCIBusId(text.as_mut_ptr().cast(), text.len() as c_int, device.as_raw()) };
    let address = CStr::from_bytes_until_nul(&text).ok().filter(|_| result == CUresult::CUDA_SUCCESS)?;
    Some(address.to_string_lossy().into_owned())
}
