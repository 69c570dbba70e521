//! Calls into the real driver: the application's, and the library's own, which no stage sees.

pub mod callbacks;
mod device;
pub mod extension;
pub mod probe;
pub mod query;
pub mod trouble;

use clgdb_api::{Args, Entry, Handle, Ptr, Returns, Word, roles::Role};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

pub use device::describe_device;
pub use extension::suggested_local_size;
pub use trouble::insist;

use crate::entry::loader;

/// Gives the function's raw result. An entry point that nothing implements fails.
#[inline(never)]
pub fn call(args: &Args) -> usize {
    call_inline(args)
}

/// [`call`] for a hot path, where the compiler knows the entry point.
#[inline(always)]
pub fn call_inline(args: &Args) -> usize {
    loader::forward(args).unwrap_or_else(|| call_unlisted(args))
}

#[cold]
fn call_unlisted(args: &Args) -> usize {
    if args.entry().slot().is_none()
        && let Some(result) = extension::call(args)
    {
        return result;
    }
    let code = match args.entry() {
        Entry::clGetPlatformIDs => cl::CL_PLATFORM_NOT_FOUND_KHR,
        _ => cl::CL_INVALID_OPERATION,
    };
    status_pointer(args).set(code);
    failed_result(args.entry(), code)
}

/// What an entry point returns when it fails with `code`.
#[inline]
pub fn failed_result(entry: Entry, code: i32) -> usize {
    if entry.returns() == Returns::Code { code as usize } else { 0 }
}

/// Where `errcode_ret` is among an entry point's parameters: always last.
#[inline]
pub fn status_index(entry: Entry) -> Option<usize> {
    let parameters = entry.parameters();
    matches!(parameters.last(), Some((_, Role::Status))).then(|| parameters.len() - 1)
}

#[inline]
pub fn status_pointer(args: &Args) -> Ptr<i32> {
    // SAFETY: the role says what the word is.
    status_index(args.entry()).map_or(Ptr::NULL, |index| unsafe { Ptr::at(args.words()[index]) })
}

#[inline(always)]
fn outcome(args: &Args, code: i32) -> Result<(), i32> {
    if code != cl::CL_SUCCESS {
        trouble::note(args.entry(), code);
        return Err(code);
    }
    Ok(())
}

/// Makes a call that returns an error code.
#[inline]
pub fn run(args: Args) -> Result<(), i32> {
    outcome(&args, call(&args) as i32)
}

/// [`run`], under [`insist`].
#[inline(never)]
pub fn run_insisting(args: Args) -> Result<(), i32> {
    insist(|| run(args))
}

/// Makes a call that has `errcode_ret`, which `args` is given to fill in.
pub fn create(args: impl FnOnce(Ptr<i32>) -> Args) -> Result<Handle, i32> {
    let mut code = cl::CL_SUCCESS;
    let args = args((&mut code).into());
    let result = call(&args);
    outcome(&args, code).map(|()| Handle(result))
}

/// Enqueues a command, and keeps the event that `args` is given to fill in.
pub fn enqueue(args: impl FnOnce(Ptr<Handle>) -> Args) -> Result<Owned, i32> {
    let mut event = Handle::NULL;
    run(args((&mut event).into()))?;
    Ok(Owned::new(ObjectKind::Event, event))
}

pub fn wait(events: &[Handle]) -> Result<(), i32> {
    run_insisting(Args::clWaitForEvents { num_events: events.len(), wait_list: events.into() })
}

/// Ends a user event of the library's own.
pub fn set_status(event: Handle, status: i32) {
    _ = run_insisting(Args::clSetUserEventStatus { event, execution_status: status as usize });
}

pub fn create_buffer(context: Handle, size: u64) -> Result<Owned, i32> {
    create_buffer_on(context, size, Ptr::NULL)
}

/// With `CL_MEM_USE_HOST_PTR`, unless the pointer is null.
pub fn create_buffer_on(context: Handle, size: u64, host_ptr: Ptr<u8>) -> Result<Owned, i32> {
    let flags =
        (cl::CL_MEM_READ_WRITE | if host_ptr.is_null() { 0 } else { cl::CL_MEM_USE_HOST_PTR }) as usize;
    create(|errcode| Args::clCreateBuffer { context, flags, size: size as usize, host_ptr, errcode })
        .map(|buffer| Owned::new(ObjectKind::Buffer, buffer))
}

/// One reference of the library's own to a driver's object.
pub struct Owned {
    kind: ObjectKind,
    handle: Handle,
}

impl Owned {
    /// Takes over a reference.
    pub fn new(kind: ObjectKind, handle: Handle) -> Owned {
        Owned { kind, handle }
    }

    /// The handle is null if the driver gives no reference, since releasing would take another's.
    pub fn retain_event(event: Handle) -> Owned {
        let retained = count_reference(Args::clRetainEvent { event });
        let retained = retained.inspect_err(|code| trouble::give_up(Entry::clRetainEvent, *code));
        Owned::new(ObjectKind::Event, retained.map_or(Handle::NULL, |()| event))
    }

    pub fn handle(&self) -> Handle {
        self.handle
    }

    /// Gives the reference away.
    pub fn into_handle(self) -> Handle {
        std::mem::ManuallyDrop::new(self).handle
    }
}

impl Drop for Owned {
    #[inline]
    fn drop(&mut self) {
        let handle = self.handle;
        _ = match self.kind {
            _ if handle.word() == 0 => Ok(()),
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
    outcome(&args, call_inline(&args) as i32).or_else(|_| run_insisting(args))
}
