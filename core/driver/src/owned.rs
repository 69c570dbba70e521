//! clgdb's own references to the driver's objects, and the calls that give them.

use clgdb_api::{Args, Entry, Handle, PtrMut};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use crate::calls::{call_inline, create, run, run_insisting};
use crate::outcome::outcome;
use crate::state::DRIVERS;

/// One reference, which is released when this is dropped.
pub struct Owned {
    kind: ObjectKind,
    handle: Handle,
}

impl Owned {
    /// Takes over a reference.
    #[inline]
    pub fn new(kind: ObjectKind, handle: Handle) -> Owned {
        Owned { kind, handle }
    }

    /// The handle is null if the driver gives no reference, since releasing would take the application's.
    #[inline]
    pub fn retain_event(event: Handle) -> Owned {
        let retained = count_reference(Args::clRetainEvent { event }).inspect_err(|code| {
            DRIVERS.client.get().inspect(|client| client.on_failure(Entry::clRetainEvent, *code, true));
        });
        Owned::new(ObjectKind::Event, retained.map_or(Handle::NULL, |()| event))
    }

    #[inline]
    pub fn handle(&self) -> Handle {
        self.handle
    }

    /// Gives the reference away.
    #[inline]
    pub fn into_handle(self) -> Handle {
        std::mem::ManuallyDrop::new(self).handle
    }
}

impl Drop for Owned {
    #[inline]
    fn drop(&mut self) {
        let handle = self.handle;
        _ = match self.kind {
            _ if handle.is_null() => Ok(()),
            ObjectKind::Event => count_reference(Args::clReleaseEvent { event: handle }),
            kind if kind.is_memory() => count_reference(Args::clReleaseMemObject { memobj: handle }),
            ObjectKind::Queue => run_insisting(Args::clReleaseCommandQueue { queue: handle }),
            ObjectKind::Kernel => run_insisting(Args::clReleaseKernel { kernel: handle }),
            ObjectKind::Program => run_insisting(Args::clReleaseProgram { program: handle }),
            ObjectKind::Sampler => run_insisting(Args::clReleaseSampler { sampler: handle }),
            ObjectKind::Context => run_insisting(Args::clReleaseContext { context: handle }),
            _ => Ok(()),
        };
    }
}

/// [`run_insisting`] for the retains and releases of a hot path.
#[inline(always)]
fn count_reference(args: Args) -> Result<(), i32> {
    outcome(args.entry(), call_inline(&args) as i32).or_else(|_| run_insisting(args))
}

/// Enqueues a command, and keeps its event. The `event` of `args` is filled in here.
pub fn enqueue(mut args: Args) -> Result<Owned, i32> {
    let mut event = Handle::NULL;
    if let Some(index) = args.entry().positions().new_event {
        // SAFETY: `event` outlives the call.
        unsafe { args.words_mut()[usize::from(index)] = &raw mut event as usize };
    }
    run(args)?;
    Ok(Owned::new(ObjectKind::Event, event))
}

/// An in-order queue.
pub fn create_queue(context: Handle, device: Handle) -> Result<Owned, i32> {
    create(Args::clCreateCommandQueue { context, device, properties: 0, errcode: PtrMut::NULL })
        .map(|queue| Owned::new(ObjectKind::Queue, queue))
}

pub fn create_buffer(context: Handle, size: u64) -> Result<Owned, i32> {
    // SAFETY: it uses no memory of the host's.
    unsafe { create_buffer_on(context, size, PtrMut::NULL) }
}

/// A buffer that starts as a copy of `bytes`.
pub fn create_buffer_from(context: Handle, bytes: &[u8]) -> Result<Owned, i32> {
    let flags = (cl::CL_MEM_READ_WRITE | cl::CL_MEM_COPY_HOST_PTR) as usize;
    // SAFETY: with these flags the driver only reads the bytes, and only during the call.
    let host_ptr = unsafe { PtrMut::at(bytes.as_ptr() as usize) };
    create(Args::clCreateBuffer { context, flags, size: bytes.len(), host_ptr, errcode: PtrMut::NULL })
        .map(|buffer| Owned::new(ObjectKind::Buffer, buffer))
}

/// With `CL_MEM_USE_HOST_PTR`, unless the pointer is null.
///
/// # Safety
/// The memory must outlive the buffer.
pub unsafe fn create_buffer_on(context: Handle, size: u64, host_ptr: PtrMut<u8>) -> Result<Owned, i32> {
    let flags =
        (cl::CL_MEM_READ_WRITE | if host_ptr.is_null() { 0 } else { cl::CL_MEM_USE_HOST_PTR }) as usize;
    create(Args::clCreateBuffer { context, flags, size: size as usize, host_ptr, errcode: PtrMut::NULL })
        .map(|buffer| Owned::new(ObjectKind::Buffer, buffer))
}
