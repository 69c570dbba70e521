//! The program and the shared libraries that are loaded in this process.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::OnceLock;

#[derive(Clone, Debug)]
pub struct Module {
    /// Empty for the program itself.
    pub path: PathBuf,
    /// What is added to an address in the file to give one in the process.
    pub bias: usize,
    pub addresses: Range<usize>,
}

impl Module {
    /// Wheels rename the loader that they carry, as in `libOpenCL-1a2b3c.so.1.0.0`.
    pub fn is_loader(&self) -> bool {
        self.path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"libOpenCL"))
    }

    /// A library's handle for `dlsym`. It then stays loaded for good.
    pub fn pin(&self) -> Option<*mut c_void> {
        let path = CString::new(self.path.as_os_str().as_bytes()).ok().filter(|path| !path.is_empty())?;
        open(&path, libc::RTLD_NOLOAD)
    }

    pub fn file(&self) -> PathBuf {
        if self.path.as_os_str().is_empty() {
            std::env::current_exe().unwrap_or_default()
        } else {
            self.path.clone()
        }
    }
}

pub fn open(name: &CStr, flags: c_int) -> Option<*mut c_void> {
    // SAFETY: the name is a C string.
    let library = unsafe { libc::dlopen(name.as_ptr(), flags | libc::RTLD_LAZY | libc::RTLD_NODELETE) };
    (!library.is_null()).then_some(library)
}

pub fn all() -> Vec<Module> {
    unsafe extern "C" fn collect(info: *mut libc::dl_phdr_info, _size: usize, modules: *mut c_void) -> c_int {
        // SAFETY: `dl_iterate_phdr` passes a module's description, and the vector given below.
        let (modules, name, bias, headers) = unsafe {
            let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            (
                &mut *modules.cast::<Vec<Module>>(),
                CStr::from_ptr((*info).dlpi_name),
                (*info).dlpi_addr,
                headers,
            )
        };
        let loaded = || headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
        let start = loaded().map(|header| header.p_vaddr).min().unwrap_or(0);
        let end = loaded().map(|header| header.p_vaddr + header.p_memsz).max().unwrap_or(0);
        modules.push(Module {
            path: OsStr::from_bytes(name.to_bytes()).into(),
            bias: bias as usize,
            addresses: bias.wrapping_add(start) as usize..bias.wrapping_add(end) as usize,
        });
        0
    }
    let mut modules = Vec::new();
    // SAFETY: the callback matches its data.
    unsafe { libc::dl_iterate_phdr(Some(collect), (&raw mut modules).cast()) };
    modules
}

pub fn containing(address: usize) -> Option<Module> {
    all().into_iter().find(|module| module.addresses.contains(&address))
}

/// This library.
pub fn own() -> Option<&'static Module> {
    static OWN: OnceLock<Option<Module>> = OnceLock::new();
    OWN.get_or_init(|| containing(own as *const () as usize)).as_ref()
}
