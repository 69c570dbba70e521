//! Walks the calling thread's stack with the system's unwinder, which takes microseconds.

use std::ffi::{c_int, c_void};

use super::modules;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int, data: *mut c_void)
    -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    fn _Unwind_FindEnclosingFunction(return_address: usize) -> usize;
}

/// A frame's return address.
#[derive(Clone, Copy)]
pub struct Return {
    pub address: usize,
    /// Where on the stack the address is stored, unless a signal interrupted this frame.
    pub slot: usize,
}

/// Calls `visit` with each frame outside the module that holds this code, innermost first, until it gives
/// `false`. Allocates nothing once [`modules::own`] has been called.
pub fn walk(mut visit: impl FnMut(Return) -> bool) {
    type Visit<'a> = &'a mut dyn FnMut(Return) -> bool;
    extern "C" fn call(context: *mut c_void, visit: *mut c_void) -> c_int {
        const GO_ON: c_int = 0;
        const STOP: c_int = 5;
        // SAFETY: the unwinder passes its own context, and the closure given below.
        let (visit, address, callee_frame) =
            unsafe { (&mut *visit.cast::<Visit>(), _Unwind_GetIP(context), _Unwind_GetCFA(context)) };
        let is_skipped = address == 0 || modules::own().is_some_and(|own| own.addresses.contains(&address));
        if is_skipped || visit(Return { address, slot: callee_frame - size_of::<usize>() }) {
            GO_ON
        } else {
            STOP
        }
    }
    let mut visit: Visit = &mut visit;
    // SAFETY: the callback matches its data.
    unsafe { _Unwind_Backtrace(call, (&raw mut visit).cast()) };
}

/// Up to `limit` frames of [`walk`], without the start-up code.
pub fn callers(limit: usize) -> Vec<Return> {
    let mut frames = Vec::with_capacity(limit);
    walk(|frame| {
        frames.push(frame);
        frames.len() < limit
    });
    drop_start_up(&mut frames);
    frames
}

/// Whether the instruction before `address` belongs to the C library's `memcpy` or `memmove`, which keep no frame.
pub fn is_in_memcpy(address: usize) -> bool {
    let copiers = [libc::memcpy as *const () as usize, libc::memmove as *const () as usize];
    // SAFETY: the unwinder only looks the address up.
    copiers.contains(&unsafe { _Unwind_FindEnclosingFunction(address) })
        && modules::c_library().is_some_and(|libc| libc.addresses.contains(&address))
}

/// Drops libc's frames around `main` or a thread's function, and the `_start` outside them.
pub fn drop_start_up(frames: &mut Vec<Return>) {
    let Some(libc) = modules::c_library() else { return };
    let is_libc = |frame: &Return| libc.addresses.contains(&frame.address);
    if matches!(&frames[..], [.., inner, _] if is_libc(inner)) {
        frames.pop();
    }
    while frames.pop_if(|frame| is_libc(frame)).is_some() {}
}
