//! The C functions by which a loader finds and calls the platform, made from the table of entry points.

use std::panic::{AssertUnwindSafe, catch_unwind};

use clgdb_api::{Args, Entry, Handle, Ptr, PtrMut, roles};
use opencl_sys as cl;

use crate::dispatch;
use crate::handles::DISPATCH;

fn enter(mut args: Args) -> usize {
    args.clear_undefined_bits();
    DISPATCH.get_or_init(|| Box::leak(Box::new(clgdb_api::dispatch_table(address))).as_ptr() as usize);
    match args {
        Args::clGetExtensionFunctionAddressForPlatform { platform: Handle::NULL, .. } => 0,
        Args::clGetExtensionFunctionAddress { func_name }
        | Args::clGetExtensionFunctionAddressForPlatform { func_name, .. } => {
            extension_function(&func_name.text())
        }
        _ => catch_unwind(AssertUnwindSafe(|| dispatch::serve(&args))).unwrap_or_else(|_| {
            dispatch::conclude(&args, Err(cl::CL_OUT_OF_HOST_MEMORY.into()), Handle::NULL)
        }),
    }
}

macro_rules! functions {
    ($([$($slot:literal)?] $name:ident($($parameter:ident: $role:ident),*) -> $returns:ident $(($kind:ident))?;)*) => {
        #[allow(non_snake_case)]
        mod functions {
            use super::*;
            $(pub extern "C" fn $name($($parameter: roles::$role),*) -> usize {
                enter(Args::$name { $($parameter),* })
            })*
        }

        fn address(entry: Entry) -> usize {
            match entry { $(Entry::$name => functions::$name as *const () as usize,)* }
        }
    };
}

clgdb_api::entry_points!(functions);

fn extension_function(name: &str) -> usize {
    use Entry::*;
    // Some loaders ask for `clGetPlatformInfo` in this way.
    const OFFERED: [Entry; 4] = [
        clGetPlatformInfo,
        clCreateCommandQueueWithPropertiesKHR,
        clGetKernelSubGroupInfoKHR,
        clGetKernelSuggestedLocalWorkSizeKHR,
    ];
    match name {
        "clIcdGetPlatformIDsKHR" => address(clGetPlatformIDs),
        _ => OFFERED.into_iter().find(|entry| entry.name() == name).map_or(0, address),
    }
}

#[unsafe(no_mangle)]
extern "C" fn clGetExtensionFunctionAddress(name: Ptr<u8>) -> usize {
    functions::clGetExtensionFunctionAddress(name)
}

#[unsafe(no_mangle)]
extern "C" fn clIcdGetPlatformIDsKHR(room: usize, platforms: PtrMut<Handle>, count: PtrMut<u32>) -> usize {
    functions::clGetPlatformIDs(room, platforms, count)
}
