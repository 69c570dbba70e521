//! Tells OpenCL's loaders and drivers from the process's other libraries.

use std::path::Path;

use clgdb_sys::modules::{self, Loaded, Module};

/// Whether the file's name begins with `start`.
pub fn is_named(file: &Path, start: &str) -> bool {
    file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(start.as_bytes()))
}

/// Wheels rename the loader that they carry, as in `libOpenCL-1a2b3c.so.1.0.0`.
fn is_loader(module: &Loaded) -> bool {
    is_named(module.path, "libOpenCL")
}

fn is_driver(module: &Loaded) -> bool {
    let entries = [c"clIcdGetPlatformIDsKHR", c"clGetExtensionFunctionAddress"];
    let is_program = module.path.as_os_str().is_empty();
    // Layers, this library among them, may export the same names.
    !is_program
        && !is_loader(module)
        && entries.into_iter().any(|name| module.defines(name))
        && !module.defines(c"clInitLayer")
}

pub fn loaders() -> Vec<Module> {
    modules::matching(is_loader)
}

/// Each driver's main library. This allocates nothing if there is none.
pub fn drivers() -> Vec<Module> {
    modules::matching(is_driver)
}

pub fn is_in_loader(address: usize) -> bool {
    is_in(address, is_loader)
}

/// Whether the code belongs to a driver, or to the compiler that drivers load.
pub fn is_in_driver(address: usize) -> bool {
    let compilers = ["libLLVM", "libopencl-clang"];
    is_in(address, |module| is_driver(module) || compilers.iter().any(|start| is_named(module.path, start)))
}

fn is_in(address: usize, test: impl Fn(&Loaded) -> bool) -> bool {
    !modules::matching(|module| module.addresses().contains(&address) && test(module)).is_empty()
}
