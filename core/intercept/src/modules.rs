//! The program and the shared libraries that are loaded in this process.

mod loaded;

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use loaded::Loaded;

#[derive(Clone, Debug)]
pub struct Module {
    /// Empty for the program itself.
    pub path: PathBuf,
    /// What is added to an address in the file to give one in the process.
    pub bias: usize,
    pub addresses: Range<usize>,
    /// Whether it is an OpenCL driver's main library.
    pub is_driver: bool,
}

impl Module {
    fn of(loaded: &Loaded) -> Module {
        let (path, bias) = (path_of(loaded).into(), loaded.bias);
        Module { path, bias, addresses: loaded.addresses(), is_driver: is_driver(loaded) }
    }

    pub fn is_loader(&self) -> bool {
        is_loader(&self.path)
    }

    /// Whether it is a driver, or the compiler that drivers load. Their signal handlers only clean up.
    pub fn serves_driver(&self) -> bool {
        self.is_driver || ["libLLVM", "libopencl-clang"].iter().any(|start| is_named(&self.path, start))
    }

    /// A library's handle for `dlsym`. It then stays loaded for good. Not for use during exit, when
    /// it would run the library's constructors again.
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

fn path_of<'a>(loaded: &Loaded<'a>) -> &'a Path {
    OsStr::from_bytes(loaded.name.to_bytes()).as_ref()
}

/// Whether the file's name begins with `start`.
pub fn is_named(file: &Path, start: &str) -> bool {
    file.file_name().is_some_and(|name| name.as_bytes().starts_with(start.as_bytes()))
}

/// Wheels rename the loader that they carry, as in `libOpenCL-1a2b3c.so.1.0.0`.
fn is_loader(file: &Path) -> bool {
    is_named(file, "libOpenCL")
}

fn is_driver(loaded: &Loaded) -> bool {
    let entries = [c"clIcdGetPlatformIDsKHR", c"clGetExtensionFunctionAddress"];
    let is_program = loaded.name.is_empty();
    // Layers, this library among them, may export the same names.
    !is_program
        && !is_loader(path_of(loaded))
        && entries.into_iter().any(|name| loaded.defines(name))
        && !loaded.defines(c"clInitLayer")
}

/// This allocates nothing if there is none.
fn matching(test: impl Fn(&Loaded) -> bool) -> Vec<Module> {
    let mut modules = Vec::new();
    loaded::each(|loaded| modules.extend(test(loaded).then(|| Module::of(loaded))));
    modules
}

pub fn all() -> Vec<Module> {
    matching(|_| true)
}

pub fn containing(address: usize) -> Option<Module> {
    matching(|loaded| loaded.addresses().contains(&address)).into_iter().next()
}

pub fn drivers() -> Vec<Module> {
    matching(is_driver)
}

/// This library.
pub fn own() -> Option<&'static Module> {
    static OWN: OnceLock<Option<Module>> = OnceLock::new();
    OWN.get_or_init(|| containing(own as *const () as usize)).as_ref()
}
