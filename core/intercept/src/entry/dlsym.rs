//! A `dlsym` that gives the wrappers to a program which loads OpenCL by itself.

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::wrappers;
use crate::modules::{self, Module};

type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> usize;

/// This runs before any constructor when a sanitizer starts, so it calls nothing but `dlvsym`.
fn real_dlsym() -> Dlsym {
    static ADDRESS: AtomicUsize = AtomicUsize::new(0);
    if ADDRESS.load(Relaxed) == 0 {
        // SAFETY: both names are C strings.
        let found = unsafe { libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), c"GLIBC_2.2.5".as_ptr()) };
        ADDRESS.store(found as usize, Relaxed);
    }
    // SAFETY: every glibc for x86-64 has this version of `dlsym`.
    unsafe { std::mem::transmute::<usize, Dlsym>(ADDRESS.load(Relaxed)) }
}

/// The `dlsym` that the program would call without this library: glibc's, or that of a library preloaded later.
fn next_dlsym() -> Dlsym {
    static ADDRESS: AtomicUsize = AtomicUsize::new(0);
    if ADDRESS.load(Relaxed) == 0 {
        ADDRESS.store(real_symbol(libc::RTLD_NEXT, c"dlsym"), Relaxed);
    }
    // SAFETY: glibc comes later and defines it, if no other library does.
    unsafe { std::mem::transmute::<usize, Dlsym>(ADDRESS.load(Relaxed)) }
}

/// A symbol's address, or 0.
pub fn real_symbol(scope: *mut c_void, name: &CStr) -> usize {
    // SAFETY: the scope is a pseudo-handle or comes from `dlopen`. The result passes through
    // `black_box` because a tail call would change what `RTLD_NEXT` means.
    std::hint::black_box(unsafe { real_dlsym()(scope, name.as_ptr()) })
}

/// `RTLD_NEXT` and `RTLD_DEFAULT` depend on who calls, so this jumps on with the caller's return address.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym(scope: *mut c_void, name: *const c_char) -> usize {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "mov rdx, [rsp]",
        "push rdi; push rsi; push rdx",
        ".cfi_adjust_cfa_offset 24",
        "call {choose}",
        "pop rdx; pop rsi; pop rdi",
        ".cfi_adjust_cfa_offset -24",
        "jmp rax",
        ".cfi_endproc",
        choose = sym choose_dlsym,
    )
}

unsafe extern "C" fn choose_dlsym(scope: *mut c_void, name: *const c_char, caller: usize) -> Dlsym {
    let is_library = scope != libc::RTLD_NEXT && scope != libc::RTLD_DEFAULT;
    // Not `close` or `clock_gettime`: an allocator may ask for those while it starts, and `is_in_loader` allocates.
    // SAFETY: the name is a C string, and no byte is read past a null.
    let is_opencl = !name.is_null()
        && unsafe {
            *name as u8 == b'c' && *name.add(1) as u8 == b'l' && (*name.add(2) as u8).is_ascii_uppercase()
        };
    // A loader looks into drivers and layers, and must get what it asks for.
    if is_library && is_opencl && !is_in_loader(caller) { wrapping_dlsym } else { next_dlsym() }
}

unsafe extern "C" fn wrapping_dlsym(scope: *mut c_void, name: *const c_char) -> usize {
    // SAFETY: the name is a C string.
    let name = unsafe { CStr::from_ptr(name) };
    let target = real_symbol(scope, name);
    match name.to_str().ok().and_then(|name| name.parse().ok()) {
        Some(entry) if is_in_loader(target) => wrappers::address(entry),
        _ => target,
    }
}

fn is_in_loader(address: usize) -> bool {
    modules::containing(address).as_ref().is_some_and(Module::is_loader)
}
