//! Finds the files that make up clgdb.

use std::path::{Path, PathBuf};

/// One of the files that make up clgdb.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
pub enum Part {
    Program,
    Library,
    /// The driver of the virtual platform.
    Platform,
    PythonModule,
    Compiler,
    /// The script that both gdb and LLDB load.
    Plugin,
    /// What a memory pool in C includes.
    Header,
}

impl Part {
    pub fn file_name(self) -> &'static str {
        match self {
            Part::Program => "clgdb",
            Part::Library => "libclgdb_intercept.so",
            Part::Platform => "libclgdb_virtual.so",
            Part::PythonModule => "libclgdb_python.so",
            Part::Compiler => "clgdb-compile",
            Part::Plugin => "clgdb.py",
            Part::Header => "clgdb_pool.h",
        }
    }

    /// Where a checkout has it, if it is not built.
    fn source_folder(self) -> Option<&'static str> {
        match self {
            Part::Plugin => Some("gdb-plugin"),
            Part::Header => Some("include"),
            _ => None,
        }
    }

    /// The part's absolute path: beside the binary that runs this code, or else in the checkout.
    pub fn find(self) -> Result<PathBuf, String> {
        let name = self.file_name();
        let folder = binary_folder()
            .ok_or("cannot tell where clgdb is, since this process's memory map is unreadable")?;
        let built_from = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
        let checkouts = folder.ancestors().nth(2).into_iter().chain(built_from);
        let places = [folder.clone()]
            .into_iter()
            .chain(checkouts.filter_map(|root| Some(root.join(self.source_folder()?))));
        places.map(|place| place.join(name)).find(|file| file.is_file()).ok_or_else(|| {
            format!("{name} is missing from {}; `cargo build --release` builds every part", folder.display())
        })
    }
}

fn binary_folder() -> Option<PathBuf> {
    let file = clgdb_sys::modules::real_file_at(binary_folder as fn() -> _ as usize)?;
    let folder = file.parent()?;
    // Cargo keeps test programs one level down.
    Some(if folder.ends_with("deps") { folder.parent()? } else { folder }.into())
}
