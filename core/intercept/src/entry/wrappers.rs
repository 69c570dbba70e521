//! The C functions that stand in for OpenCL's, made from the table of entry points.

use std::mem::transmute;

use clgdb_api::{Args, Entry, Word, roles};

use crate::call;

/// C leaves the upper half of a 32-bit argument's word undefined.
#[inline(always)]
fn widen<T: Word>(value: T, role: roles::Role) -> T {
    let word = if role.is_narrow() { value.word() as u32 as usize } else { value.word() };
    // SAFETY: every `Word` is a transparent `usize`.
    unsafe { std::mem::transmute_copy(&word) }
}

macro_rules! wrappers {
    ($([$($slot:literal)?] $name:ident($($parameter:ident: $role:ident),*) -> $returns:ident $(($kind:ident))?;)*) => {
        /// The dynamic linker could bind an exported name to the loader's function, so tables hold these.
        #[allow(non_snake_case)]
        mod private {
            use super::*;
            $(#[inline(always)]
            pub extern "C" fn $name($($parameter: roles::$role),*) -> usize {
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
