//! Makes one call, whether its function is the loader's or an extension's.

use clgdb_api::{Args, Entry, Handle, Returns};
use opencl_sys as cl;

use crate::outcome::{is_shortage, outcome};
use crate::{dispatch, extension};

/// Gives the function's raw result. An entry point that nothing implements fails.
#[inline(never)]
pub fn call(args: &Args) -> usize {
    call_inline(args)
}

/// [`call`] for a hot path, where the compiler knows the entry point.
#[inline(always)]
pub fn call_inline(args: &Args) -> usize {
    dispatch::forward(args).unwrap_or_else(|| call_unlisted(args))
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
    args.status().set(code);
    failed_result(args.entry(), code)
}

/// What an entry point returns when it fails with `code`.
#[inline]
pub fn failed_result(entry: Entry, code: i32) -> usize {
    if entry.returns() == Returns::Code { code as usize } else { 0 }
}

/// Makes a call that returns an error code.
#[inline]
pub fn run(args: Args) -> Result<(), i32> {
    outcome(args.entry(), call(&args) as i32)
}

/// [`run`], under [`insist`].
#[inline(never)]
pub fn run_insisting(args: Args) -> Result<(), i32> {
    insist(|| run(args))
}

/// Makes a call that returns a handle or an address. Its `errcode` is filled in here.
pub fn create(mut args: Args) -> Result<Handle, i32> {
    let mut code = cl::CL_SUCCESS;
    if let Some(index) = args.entry().positions().status {
        // SAFETY: `code` outlives the call.
        unsafe { args.words_mut()[usize::from(index)] = &raw mut code as usize };
    }
    let result = call(&args);
    outcome(args.entry(), code).map(|()| Handle(result))
}

/// Tries again while the driver is short of resources, for a call without which a queue would hang or an
/// object be lost.
#[inline]
pub fn insist<T>(mut attempt: impl FnMut() -> Result<T, i32>) -> Result<T, i32> {
    let mut tries_left = 3;
    loop {
        match attempt() {
            Err(code) if tries_left > 0 && is_shortage(code) => tries_left -= 1,
            outcome => return outcome,
        }
    }
}
