//! Where this system keeps clang, and the LLVM library that goes with it.

use std::path::{Path, PathBuf};
use std::process::Command;

/// Searched after `PATH`, since a program may have been started with a bare environment.
pub const SYSTEM_PROGRAMS: &str = "/usr/bin";

/// Makes the command print the libraries that its program links, in place of running.
pub fn list_libraries_instead(command: &mut Command) -> &mut Command {
    command.env("LD_TRACE_LOADED_OBJECTS", "1")
}

/// The LLVM library of a clang. `listing` is what it printed under [`list_libraries_instead`].
///
/// A clang that is a script, or is linked statically, lists none. The library of its version serves then.
pub fn library_of(clang: &Path, version: u32, listing: &str) -> Option<PathBuf> {
    let linked = listing.lines().find_map(|line| {
        let (name, rest) = line.split_once(" => ")?;
        name.contains("libLLVM").then(|| Some(PathBuf::from(rest.rsplit_once(" (")?.0)))?
    });
    let beside = clang.canonicalize().ok()?.parent()?.join(format!("../lib/libLLVM-{version}.so"));
    let debian = format!("/usr/lib/llvm-{version}/lib/libLLVM-{version}.so.1").into();
    linked.into_iter().chain([beside, debian]).find(|library| library.exists())
}
