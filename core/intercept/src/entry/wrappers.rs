//! The C functions that stand in for OpenCL's, made from the table of entry points.

use std::mem::transmute;
use std::panic::{AssertUnwindSafe, catch_unwind};

use clgdb_api::{Args, Entry, Word, roles};

use crate::call;
use crate::driver::extension;

/// C leaves the upper half of a 32-bit argument's word undefined.
#[inline(always)]
fn widen<T: Word>(value: T, role: roles::Role) -> T {
    let word = if role.is_narrow() { value.word() as u32 as usize } else { value.word() };
    // SAFETY: every `Word` is a transparent `usize`.
    unsafe { std::mem::transmute_copy(&word) }
}

/// The parameters of a function that records a command depend on the driver's version of command buffers.
fn intercept_recording(args: &mut Args) -> usize {
    _ = catch_unwind(AssertUnwindSafe(|| extension::align_with_table(args)));
    let parameters = args.entry().parameters();
    // SAFETY: no word changes but for its undefined bits.
    for (word, (_, role)) in unsafe { args.words_mut() }.iter_mut().zip(parameters) {
        *word = widen(*word, *role);
    }
    call::intercept::<{ call::variant(Entry::clCommandNDRangeKernelKHR) }>(args)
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
                call::intercept::<{ call::variant(Entry::$name) }>(&mut Args::$name { $($parameter: widen($parameter, roles::$role)),* })
            })*
        }

        $(wrappers!(@export [$($slot)?] $name($($parameter: $role),*));)*

        /// The address of an entry point's wrapper.
        pub fn address(entry: Entry) -> usize {
            match entry { $(Entry::$name => private::$name as *const () as usize,)* }
        }

        /// Calls the function at `target`, which must be the entry point that `args` are for.
        #[inline(always)]
        pub unsafe fn invoke(target: usize, args: &Args) -> usize {
            match *args {$(
                // SAFETY: the caller vouches for the function; each of its parameters is passed as one word.
                Args::$name { $($parameter),* } => unsafe {
                    transmute::<usize, extern "C" fn($(roles::$role),*) -> usize>(target)($($parameter),*)
                },
            )*}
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
