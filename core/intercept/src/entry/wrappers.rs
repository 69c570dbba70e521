//! The C functions that stand in for OpenCL's, made from the table of entry points.

use std::panic::{AssertUnwindSafe, catch_unwind};

use clgdb_api::{Args, Entry, Word, roles};
use clgdb_driver::extension;
use clgdb_objects::passage::{pass, variant};

use crate::library::Library;

/// C leaves the upper half of a 32-bit argument's word undefined.
#[inline(always)]
fn widen<T: Word>(value: T, role: roles::Role) -> T {
    let word = if role.is_narrow() { value.word() as u32 as usize } else { value.word() };
    // SAFETY: every `Word` is a transparent `usize`.
    unsafe { std::mem::transmute_copy(&word) }
}

/// The parameters of a function that records a command depend on the driver's version of command buffers.
fn intercept_recording<'a>(args: &'a mut Args<'a>) -> usize {
    // SAFETY: the wrapper has put the words in the order in which it got them.
    _ = catch_unwind(AssertUnwindSafe(|| unsafe { extension::align_with_table(args) }));
    args.clear_undefined_bits();
    // SAFETY: all these entry points have one variant, and the arguments are the wrapper's own.
    unsafe { pass::<Library, { variant(Entry::clCommandNDRangeKernelKHR) }>(args) }
}

macro_rules! wrappers {
    ($([$($slot:literal)?] $name:ident($($parameter:ident: $role:ident),*) -> $returns:ident $(($kind:ident))?;)*) => {
        /// The dynamic linker could bind an exported name to the loader's function, so tables hold these.
        #[allow(non_snake_case)]
        mod private {
            use super::*;
            $(#[inline(always)]
            pub extern "C" fn $name($($parameter: roles::$role),*) -> usize {
                if const { Entry::$name.enqueuing_twin().is_some() } {
                    return intercept_recording(&mut Args::$name { $($parameter),* });
                }
                let args = &mut Args::$name { $($parameter: widen($parameter, roles::$role)),* };
                // SAFETY: the variant is that of the arguments, which are in this frame.
                unsafe { pass::<Library, { variant(Entry::$name) }>(args) }
            })*
        }

        $(wrappers!(@export [$($slot)?] $name($($parameter: $role),*));)*

        /// The address of an entry point's wrapper.
        pub fn address(entry: Entry) -> usize {
            match entry { $(Entry::$name => private::$name as *const () as usize,)* }
        }
    };
    (@export [] $($rest:tt)*) => {};
    (@export [$slot:literal] $name:ident($($parameter:ident: $role:ident),*)) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter: roles::$role),*) -> usize {
            private::$name($($parameter),*)
        }
    };
}

clgdb_api::entry_points!(wrappers);
