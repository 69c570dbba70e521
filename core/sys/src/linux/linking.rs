//! Opens shared libraries, looks symbols up, and takes the place of the process's own look-up function.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::modules::Module;
use super::os_str;

/// A shared library, which stays loaded for good.
#[derive(Clone, Copy)]
pub struct Library(usize);

impl Library {
    /// The error is the dynamic linker's message.
    pub fn open(name: impl AsRef<OsStr>) -> Result<Library, String> {
        Library::open_with(name.as_ref(), 0)
    }

    /// Like [`Library::open`], and makes the symbols global, as in a program that is linked with the library.
    pub fn open_global(name: impl AsRef<OsStr>) -> Result<Library, String> {
        Library::open_with(name.as_ref(), libc::RTLD_GLOBAL)
    }

    /// A library that is loaded already. Not for use during exit, when its constructors would run again.
    pub fn of(module: &Module) -> Option<Library> {
        let path = Some(module.path.as_os_str()).filter(|path| !path.is_empty())?;
        Library::open_with(path, libc::RTLD_NOLOAD).ok()
    }

    fn open_with(name: &OsStr, flags: c_int) -> Result<Library, String> {
        let name = os_str::c_string(name).map_err(|error| error.to_string())?;
        // SAFETY: the name is a C string, and so is a message.
        unsafe {
            match libc::dlopen(name.as_ptr(), flags | libc::RTLD_LAZY | libc::RTLD_NODELETE) as usize {
                0 => Err(libc::dlerror()
                    .as_ref()
                    .map_or_else(String::new, |message| CStr::from_ptr(message).to_string_lossy().into())),
                handle => Ok(Library(handle)),
            }
        }
    }

    /// The error names the missing function.
    ///
    /// # Safety
    /// `F` must be the type of a pointer to that function.
    pub unsafe fn function<F: Copy>(self, name: &str) -> std::io::Result<F> {
        const { assert!(size_of::<F>() == size_of::<usize>()) };
        let address = self.symbol(&std::ffi::CString::new(name)?);
        let address = address.ok_or_else(|| std::io::Error::other(format!("it has no {name}")))?;
        // SAFETY: the caller vouches for the type.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }

    pub fn symbol(self, name: &CStr) -> Option<usize> {
        look_up(self.0 as *mut c_void, name)
    }
}

/// The first definition in the process's global scope.
pub fn global_symbol(name: &CStr) -> Option<usize> {
    look_up(libc::RTLD_DEFAULT, name)
}

/// The first global definition after the module that holds this code.
pub fn next_symbol(name: &CStr) -> Option<usize> {
    look_up(libc::RTLD_NEXT, name)
}

/// One of the functions that a code generator calls on its own, such as `memcpy`, `fmod` and `__multi3`.
pub fn support_function(name: &str) -> Option<usize> {
    static LIBRARIES: LazyLock<[Option<Library>; 2]> =
        LazyLock::new(|| ["libm.so.6", "libgcc_s.so.1"].map(|name| Library::open(name).ok()));
    let name = os_str::c_string(name).ok()?;
    LIBRARIES.iter().flatten().find_map(|library| library.symbol(&name))
}

type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> usize;

/// Passes by every preloaded `dlsym`, including that of [`hook_symbol_lookup`](crate::hook_symbol_lookup).
fn look_up(scope: *mut c_void, name: &CStr) -> Option<usize> {
    // SAFETY: the scope is a pseudo-handle or comes from `dlopen`. The result passes through
    // `black_box` because a tail call would change what `RTLD_NEXT` means.
    let address = std::hint::black_box(unsafe { glibc_dlsym()(scope, name.as_ptr()) });
    (address != 0).then_some(address)
}

/// A starting sanitizer gets here before any constructor has run, so this calls nothing but `dlvsym`.
fn glibc_dlsym() -> Dlsym {
    static ADDRESS: AtomicUsize = AtomicUsize::new(0);
    if ADDRESS.load(Relaxed) == 0 {
        // SAFETY: both names are C strings.
        let found = unsafe { libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), c"GLIBC_2.2.5".as_ptr()) };
        ADDRESS.store(found as usize, Relaxed);
    }
    // SAFETY: every glibc for x86-64 has this version of `dlsym`.
    unsafe { std::mem::transmute::<usize, Dlsym>(ADDRESS.load(Relaxed)) }
}

/// The `dlsym` that the program would call without the hook: glibc's, or that of a library preloaded later.
fn next_dlsym() -> Dlsym {
    static ADDRESS: AtomicUsize = AtomicUsize::new(0);
    if ADDRESS.load(Relaxed) == 0 {
        ADDRESS.store(next_symbol(c"dlsym").unwrap_or(0), Relaxed);
    }
    // SAFETY: glibc comes later and defines `dlsym`, if no other library does.
    unsafe { std::mem::transmute::<usize, Dlsym>(ADDRESS.load(Relaxed)) }
}

/// Changes what the process finds when it looks a symbol up in a library that it has opened.
pub trait LookupHook {
    /// Whether the look-up from the address `caller` goes to [`LookupHook::replace`].
    ///
    /// An allocator may look up `close` or `clock_gettime` while it starts. So test the name before allocating.
    fn wants(name: &CStr, caller: usize) -> bool;

    /// The address that the caller gets in place of `found`.
    fn replace(name: &CStr, found: usize) -> usize;
}

/// Exports a `dlsym` that consults a [`LookupHook`].
///
/// `RTLD_NEXT` and `RTLD_DEFAULT` depend on who calls, so that `dlsym` jumps on with the caller's return address.
#[macro_export]
macro_rules! hook_symbol_lookup {
    ($hook:ty) => {
        $crate::forwarding_function!(fn dlsym, $crate::linking::choose_dlsym::<$hook>);
    };
}

/// # Safety
/// `scope` and `name` must be the arguments of a call to `dlsym`.
#[doc(hidden)]
pub unsafe extern "C" fn choose_dlsym<Hook: LookupHook>(
    scope: *mut c_void,
    name: *const c_char,
    caller: usize,
) -> Dlsym {
    // A starting sanitizer uses only the pseudo-handles, and could not yet serve the `strlen` of `from_ptr`.
    let is_library = scope != libc::RTLD_NEXT && scope != libc::RTLD_DEFAULT;
    // SAFETY: the name is a C string.
    let is_wanted = is_library && !name.is_null() && Hook::wants(unsafe { CStr::from_ptr(name) }, caller);
    if is_wanted { hooked_dlsym::<Hook> } else { next_dlsym() }
}

unsafe extern "C" fn hooked_dlsym<Hook: LookupHook>(scope: *mut c_void, name: *const c_char) -> usize {
    // SAFETY: the name is a C string.
    let name = unsafe { CStr::from_ptr(name) };
    look_up(scope, name).map_or(0, |found| Hook::replace(name, found))
}
