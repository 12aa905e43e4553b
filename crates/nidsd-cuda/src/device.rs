//! What all threads share on the GPU: its context, the kernel and the tables.

use cust::CudaFlags;
use cust::context::{Context, CurrentContext};
use cust::function::Function;
use cust::memory::DeviceBuffer;
use cust::module::Module;
use nidsd_automaton::PatternSet;

use crate::error::failed_to;
use crate::{CudaError, driver, tables};

const PTX: &str = include_str!("../../../kernels/search.ptx");

/// Fields drop in this order, the context last.
pub(crate) struct Device {
    pub name: String,
    pub tables: DeviceBuffer<u32>,
    kernel: Function<'static>,
    _module: Module,
    context: Context,
}

impl Device {
    /// Opens the first GPU.
    pub fn open(patterns: &PatternSet) -> Result<Self, CudaError> {
        driver::load()?;
        cust::init(CudaFlags::empty()).map_err(failed_to("start"))?;
        let device = cust::device::Device::get_device(0).map_err(failed_to("open the device"))?;
        let name = device.name().map_err(failed_to("name the device"))?;
        let context = Context::new(device).map_err(failed_to("create a context"))?;
        // `Context::new` does this too, but ignores a failure.
        CurrentContext::set_current(&context).map_err(failed_to("enter the context"))?;
        let module = Module::from_ptx(PTX, &[]).map_err(failed_to("load the kernel"))?;
        let kernel = module.get_function("search").map_err(failed_to("find the kernel"))?;
        // SAFETY: a function is a handle that is good until its module is unloaded. The two are kept
        // together, and `kernel()` ties the handle to the life of both.
        let kernel = unsafe { std::mem::transmute::<Function<'_>, Function<'static>>(kernel) };
        let tables =
            DeviceBuffer::from_slice(&tables::flatten(patterns)?).map_err(failed_to("upload the tables"))?;
        Ok(Self { name, tables, kernel, _module: module, context })
    }

    pub fn kernel(&self) -> &Function<'_> {
        &self.kernel
    }

    /// Makes the context current. That is per thread, and a back end may move between threads.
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
