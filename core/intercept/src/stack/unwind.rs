//! Walks this thread's stack with the system's unwinder, which takes microseconds.

use std::ffi::{c_int, c_void};

use super::Stack;
use crate::modules;

const MAX_FRAMES: usize = 32;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int, data: *mut c_void)
    -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

#[derive(Clone, Copy)]
pub struct Return {
    pub address: usize,
    /// Where on the stack the address is stored, unless a signal interrupted this frame.
    pub slot: usize,
}

/// The frames outside this library, innermost first.
pub struct Walk(pub Vec<Return>);

impl Walk {
    pub fn here() -> Walk {
        extern "C" fn visit(context: *mut c_void, walk: *mut c_void) -> c_int {
            const GO_ON: c_int = 0;
            const STOP: c_int = 5;
            // SAFETY: the unwinder passes its own context, and the walk given below.
            let (walk, address, callee_frame) =
                unsafe { (&mut *walk.cast::<Walk>(), _Unwind_GetIP(context), _Unwind_GetCFA(context)) };
            if address != 0 && !modules::own().is_some_and(|own| own.addresses.contains(&address)) {
                walk.0.push(Return { address, slot: callee_frame - size_of::<usize>() });
            }
            if walk.0.len() < MAX_FRAMES { GO_ON } else { STOP }
        }
        let mut walk = Walk(Vec::with_capacity(MAX_FRAMES));
        // SAFETY: the callback matches its data.
        unsafe { _Unwind_Backtrace(visit, (&raw mut walk).cast()) };
        walk.drop_start_up();
        walk
    }

    /// Drops libc's frames around `main` or a thread's function, and the `_start` outside them.
    fn drop_start_up(&mut self) {
        let Some(libc) = modules::containing(libc::gnu_get_libc_version as *const () as usize) else {
            return;
        };
        let is_libc = |frame: &Return| libc.addresses.contains(&frame.address);
        if matches!(&self.0[..], [.., inner, _] if is_libc(inner)) {
            self.0.pop();
        }
        while self.0.pop_if(|frame| is_libc(frame)).is_some() {}
    }

    pub fn stack(&self) -> Stack {
        let loaders: Vec<_> = modules::all().into_iter().filter(modules::Module::is_loader).collect();
        let addresses = self.0.iter().map(|frame| frame.address);
        let outside =
            addresses.filter(|address| !loaders.iter().any(|loader| loader.addresses.contains(address)));
        Stack::intern(&outside.map(|address| address as u64).collect::<Vec<_>>())
    }
}
