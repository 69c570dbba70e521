//! Runs a small kernel of clgdb's own, to learn what a driver tells only to a kernel.
//!
//! A probe has its own context and queue, so the application sees none of its objects or messages.

use std::time::Duration;

use clgdb_api::names::error_name;
use clgdb_api::{Args, Handle, Ptr, PtrMut};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use crate::calls::{create, run};
use crate::owned::{Owned, create_buffer, create_queue, enqueue};
use crate::program::{build_program, create_kernel, create_program, set_argument};
use crate::query;

/// A kernel of the application's may fill the device until the application goes on, so a wait must end.
/// Pauses are added up, and not the clock's time, which also passes while a debugger holds the process.
const PATIENCE: Duration = Duration::from_secs(10);

pub enum Failure {
    Code(i32),
    DeviceIsBusy,
}

impl From<i32> for Failure {
    fn from(code: i32) -> Failure {
        Failure::Code(code)
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Failure::Code(code) => write!(out, "{}", error_name(*code)),
            Failure::DeviceIsBusy => write!(out, "the device stayed busy for {PATIENCE:?}"),
        }
    }
}

/// A built program with a kernel `probe`, whose one parameter is a buffer.
pub struct Probe {
    // These are released in this order.
    program: Owned,
    queue: Owned,
    context: Owned,
}

impl Probe {
    pub fn build(device: Handle, source: &str, options: &[u8]) -> Result<Probe, Failure> {
        let platform: Handle =
            query::value(query::device(device), cl::CL_DEVICE_PLATFORM).unwrap_or_default();
        let (properties, devices) = ([cl::CL_CONTEXT_PLATFORM as usize, platform.0, 0], [device]);
        let context = create(Args::clCreateContext {
            properties: properties[..].into(),
            num_devices: 1,
            devices: devices[..].into(),
            pfn_notify: 0,
            user_data: 0,
            errcode: PtrMut::NULL,
        })?;
        let owned_context = Owned::new(ObjectKind::Context, context);
        let queue = create_queue(context, device)?;
        let probe = Probe { program: create_program(context, source)?, queue, context: owned_context };
        build_program(probe.program.handle(), device, options)?;
        Ok(probe)
    }

    pub fn context(&self) -> Handle {
        self.context.handle()
    }

    /// The kernel's `CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE`.
    pub fn preferred_multiple(&self, device: Handle) -> Result<u64, i32> {
        let kernel = create_kernel(self.program.handle(), "probe")?;
        let facts = query::work_group(kernel.handle(), device);
        Ok(query::value(facts, cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE).unwrap_or(1))
    }

    /// Gives the `size` bytes of the kernel's buffer. Without `local`, the driver chooses the groups.
    pub fn run(&self, global: &[usize], local: Option<&[usize]>, size: usize) -> Result<Vec<u8>, Failure> {
        let (program, queue) = (self.program.handle(), self.queue.handle());
        let owned_kernel = create_kernel(program, "probe")?;
        let kernel = owned_kernel.handle();
        let owned_buffer = create_buffer(self.context.handle(), size as u64)?;
        let buffer = owned_buffer.handle();
        set_argument(kernel, 0, &buffer)?;
        // A read that is given up does no harm later. A launch might be compiled while the process exits.
        self.read(buffer, 1)?;
        let launch = enqueue(Args::clEnqueueNDRangeKernel {
            queue,
            kernel,
            work_dim: global.len(),
            global_work_offset: Ptr::NULL,
            global_work_size: global.into(),
            local_work_size: local.map_or(Ptr::NULL, Ptr::from),
            num_events: 0,
            wait_list: Ptr::NULL,
            event: PtrMut::NULL,
        })?;
        self.finish(&launch)?;
        self.read(buffer, size)
    }

    fn read(&self, buffer: Handle, size: usize) -> Result<Vec<u8>, Failure> {
        let mut bytes = vec![0; size];
        let read = crate::start_read(self.queue.handle(), buffer, 0, &mut bytes, &[])?;
        if let Err(failure) = self.finish(&read) {
            // The read may still happen.
            std::mem::forget(bytes);
            return Err(failure);
        }
        Ok(bytes)
    }

    /// After a failure the queue and its context are kept, since some drivers wait when those are released.
    fn finish(&self, command: &Owned) -> Result<(), Failure> {
        let queue = self.queue.handle();
        run(Args::clFlush { queue }).map_err(Failure::from).and_then(|()| wait(command)).inspect_err(|_| {
            _ = run(Args::clRetainCommandQueue { queue });
            _ = run(Args::clRetainContext { context: self.context.handle() });
        })
    }
}

fn wait(event: &Owned) -> Result<(), Failure> {
    let mut waited = Duration::ZERO;
    while waited < PATIENCE {
        match query::event_status(event.handle()) {
            cl::CL_COMPLETE => return Ok(()),
            code if code < 0 => return Err(code.into()),
            _ => {}
        }
        let pause = (waited / 16).max(Duration::from_micros(200));
        std::thread::sleep(pause);
        waited += pause;
    }
    Err(Failure::DeviceIsBusy)
}
