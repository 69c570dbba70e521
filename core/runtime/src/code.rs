//! Compiled code, loaded into this process.

use std::path::Path;

use clgdb_compiler::Compiled;
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::manifest::Manifest;
use clgdb_kernel_abi::object::Object;
use clgdb_kernel_abi::symbols::{CONSTANTS, import_symbol};
use clgdb_sys::object_file::Image;

/// Gives the address of a function that compiled code calls and does not define.
pub type FindImport = fn(&str) -> Option<usize>;

/// The code is unloaded when dropped.
pub struct Code {
    pub manifest: Manifest,
    loaded: Loaded,
}

enum Loaded {
    /// By the engine itself, so that neither the dynamic linker nor a debugger knows of the code.
    Unseen(Image),
    Library(libloading::Library),
}

impl Code {
    pub fn load(compiled: Compiled, find_import: FindImport) -> Result<Code, Unsupported> {
        let image = Image::load(&compiled.object, find_import)
            .map_err(|error| Unsupported::new(format!("cannot load the compiled kernel: {error}")))?;
        Ok(Code { manifest: compiled.manifest, loaded: Loaded::Unseen(image) })
    }

    /// Opens a shared library that was linked from steppable code, with `-Bsymbolic`.
    pub fn from_library(
        path: &Path,
        manifest: Manifest,
        find_import: FindImport,
    ) -> Result<Code, Unsupported> {
        // SAFETY: the library is the engine's own, and runs nothing when it is loaded.
        let library = unsafe { libloading::Library::new(path) }
            .map_err(|error| Unsupported::new(format!("cannot load {}: {error}", path.display())))?;
        let code = Code { manifest, loaded: Loaded::Library(library) };
        for name in &code.manifest.imports {
            // A function that is missing is called only by kernels that have been refused.
            if let (Some(pointer), Some(function)) = (code.symbol(&import_symbol(name)), find_import(name)) {
                // SAFETY: the symbol is a pointer variable, and none of the code runs yet.
                unsafe { (pointer as *mut usize).write(function) };
            }
        }
        Ok(code)
    }

    /// The address of an exported function or variable.
    pub fn symbol(&self, name: &str) -> Option<usize> {
        match &self.loaded {
            Loaded::Unseen(image) => image.symbol(name),
            Loaded::Library(library) => {
                // SAFETY: only the address is taken.
                unsafe { library.get::<*const u8>(name) }.ok().map(|found| *found as usize)
            }
        }
    }

    pub fn constants(&self) -> &[Object] {
        // SAFETY: the table has this many entries, never changes, and lasts as long as the code.
        let table =
            |start| unsafe { std::slice::from_raw_parts(start as *const Object, self.manifest.constants) };
        self.symbol(CONSTANTS).map_or(&[], table)
    }
}
