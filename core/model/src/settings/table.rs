//! The one table of settings. Options, variables, file keys, `cl set` and the manual all come from it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::value::{
    ByteSize, Compare, Fail, Folders, Glob, Launches, Mapping, On, Output, OutputFile, Shape, Value,
};
use super::{Groups, Virtual};
use crate::finding::{Checks, Group};
use crate::stepping::Id;

/// One row of the table.
pub struct Setting {
    /// The key in `clgdb.toml`, such as `source_path`.
    pub name: &'static str,
    /// What help calls its value, such as `DIR`. Empty for a flag.
    pub value_name: &'static str,
    pub help: &'static str,
    /// The key that sets it in CLIntercept, without `CLINT_`.
    pub clintercept: Option<&'static str>,
    pub shape: Shape,
    pub(super) parse: fn(&mut Settings, &str, Folders) -> Result<(), String>,
    pub(super) show: fn(&Settings) -> String,
}

/// `virtual` is a keyword of Rust's.
const fn without_raw_prefix(name: &str) -> &str {
    if let [b'r', b'#', ..] = name.as_bytes() { name.split_at(2).1 } else { name }
}

macro_rules! settings {
    ($(#[doc = $help:literal] $name:ident $($value_name:literal)?: $type:ty = $default:expr $(, $key:ident)?;)*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub struct Settings {
            $(#[doc = $help] pub $name: $type,)*
            /// The names of those that a file, a variable or the user has set.
            pub given: BTreeSet<&'static str>,
        }

        impl Default for Settings {
            fn default() -> Settings {
                Settings { $($name: $default,)* given: BTreeSet::new() }
            }
        }

        pub static TABLE: &[Setting] = &[$(Setting {
            name: without_raw_prefix(stringify!($name)),
            value_name: concat!("" $(, $value_name)?),
            help: $help.trim_ascii(),
            clintercept: settings!(@key $($key)?),
            shape: <$type as Value>::SHAPE,
            parse: |settings, text, folders| settings.$name.set(text, folders),
            show: |settings| settings.$name.show(),
        },)*];
    };
    (@key) => { None };
    (@key $key:ident) => { Some(stringify!($key)) };
}

settings! {
    /// The checks to run: host, kernel, all, none, or kinds of finding; no-KIND removes one
    check "LIST": Checks = Checks::of_group(Group::Host);
    /// Where kernel checks run: engine, device, or auto for the device if it is a GPU or an accelerator
    on "PLACE": On = On::Auto;
    /// For checks on the device, the engine's time for each kernel name, as a second opinion
    engine_budget "SECONDS": usize = 2;
    /// Give the program clgdb's own platform in place of the machine's; DEVICE is a built-in name or a TOML file
    r#virtual "DEVICE": Virtual = Virtual::Off;
    /// Run commands, groups and work-items in another legal order, the same for each seed
    schedule "SEED": Option<u64> = None;
    /// On the engine, check only these groups: first, last, and N more that a seed chooses; the others run unchecked
    groups "LIST": Option<Groups> = None;
    /// Write the kernels' line and branch coverage to this file, in lcov's format
    coverage "FILE": Option<OutputFile> = None;
    /// Count each kernel line's executions, bytes, divergence, uncoalesced accesses and bank conflicts
    counts "FILE": Output = Output::Off;
    /// Check only the kernels with these names
    kernel "GLOB": Vec<Glob> = Vec::new();
    /// Check only these launches, counted from 1 for each kernel name
    launch "N[-M]": Vec<Launches> = Vec::new();
    /// More folders in which to look for a kernel's source file
    source_path "DIR": Vec<PathBuf> = Vec::new();
    /// Run the chosen launches on the host engine even with no check or breakpoint
    engine: bool = false;
    /// In a debugger, the work-item in which kernel breakpoints stop unless they name one
    work_item "X[,Y[,Z]]": Option<Id> = None;
    /// In a debugger, give each work-item of the group a thread; off makes steps faster, and leaves one only to those that stop
    group_threads: bool = true;
    /// Run the chosen launches on both the engine and the device, and compare; floats may differ by 1e-4
    compare "TOLERANCE": Compare = Compare::OFF;
    /// Save the chosen launches in this folder, for `clgdb replay`
    capture "DIR": Option<PathBuf> = None;
    /// Keep the whole run's commands and memory in this folder, for `clgdb diff` and `clgdb replay`
    record "DIR": Option<PathBuf> = None;
    /// The most that one process's recording may take up
    record_size "SIZE": ByteSize = ByteSize(4 << 30);
    /// In a debugger, the memory for earlier launches, which `cl why` looks through; 0 keeps none
    history "SIZE": ByteSize = ByteSize(256 << 20);
    /// Write each program's source, options and binaries to this folder
    dump "DIR": Option<PathBuf> = None;
    /// Build programs from the edited copies in this folder, which `--dump` has written
    replace "DIR": Option<PathBuf> = None;
    /// Add these options to each build
    build_options "TEXT": Option<String> = None;
    /// Write findings as JSON Lines; %p stands for the process id and %r for the MPI rank
    report "FILE": Option<OutputFile> = None;
    /// Log every call with its arguments and result
    trace "FILE": Output = Output::Off, TRACE;
    /// Time kernels and transfers; a .json file opens in Perfetto
    profile "FILE": Output = Output::Off, PROFILE;
    /// Also time builds and the other costly calls
    profile_all: bool = false, PROFILE_ALL;
    /// Ignore the findings that this TOML file lists
    suppress "FILE": Vec<PathBuf> = Vec::new();
    /// Make the Nth such call fail (by default the first, with CL_OUT_OF_RESOURCES)
    fail "CALL[:N][=CODE]": Vec<Fail> = Vec::new();
    /// The exit status after an error finding when the program exits with 0; 0 turns this off
    error_exitcode "N": u8 = 66;
    /// Write clgdb's messages to a file, or to stdout, instead of stderr
    log_file "FILE": Option<OutputFile> = None, LOG_FILE;
    /// Abort the program at the first error
    abort: bool = false, ABORT;
    /// Show every failing call, ordinary probing included
    errors: bool = false, ERRORS;
    /// Describe the platforms and devices at the start
    info: bool = false, INFO;
    /// Remember every released object instead of only the recent ones
    zombies: bool = false, ZOMBIES;
    /// Also list the objects that are still held when the last context is released
    leaks: bool = false, LEAKS;
    /// Apply OpenCL 1.0's rule that only creating, retaining and releasing are thread-safe
    strict_thread: bool = false, STRICT_THREAD;
    /// Report an object that a second thread uses before its commands have finished
    check_thread: bool = false, CHECK_THREAD;
    /// How the mapping check watches mapped memory: auto, off, protect, guard, guard_before or malloc
    mapping "MODE": Mapping = Mapping::Auto, CHECK_MAPPING;
    /// Make devices look like those of the embedded profile
    embedded: bool = false, EMBEDDED;
    /// Make devices look as if they had no image support
    disable_image: bool = false, DISABLE_IMAGE;
    /// Hide these extensions
    disable_extension "NAME": Vec<String> = Vec::new(), DISABLE_EXTENSION;
    /// Show the program only this device: a name, or a type such as CPU or GPU
    force_device "DEVICE": Option<String> = None, FORCE_DEVICE;
    /// Report two work-items that write the same value to one place as a data race
    same_value_races: bool = false;
    /// The engine's threads; 0 means one for each core
    threads "N": usize = 0;
    /// The clang that compiles kernels for the engine, instead of the one that clgdb finds
    clang "PROGRAM": Option<PathBuf> = None;
    /// The llvm-spirv that reads SPIR-V for the engine, instead of those that clgdb finds
    llvm_spirv "PROGRAM": Option<PathBuf> = None;
    /// How long the engine may take to compile one kernel, before the device gets it; 0 means no limit
    compile_timeout "SECONDS": usize = 120;
    /// The folder for compiled kernels and copies of their sources, instead of ~/.cache/clgdb
    cache_dir "DIR": Option<PathBuf> = None;
    /// The most that compiled kernels and copies of sources may take up in that folder
    cache_size "SIZE": ByteSize = ByteSize(512 << 20);
    /// Keep the run's builds and findings in that folder, for the language server
    record_run: bool = true;
    /// Keep the program's arguments too, so that an editor can start it again
    record_arguments: bool = false;
    /// Read this settings file, and trust it, instead of the clgdb.toml that clgdb finds
    config "FILE": Option<PathBuf> = None;
}
