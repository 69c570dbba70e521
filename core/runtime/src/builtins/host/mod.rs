//! The functions of this process that the built-ins call. All are pure, and take and return values alone.

mod math;
mod pixel;

use clgdb_kernel_abi::symbols::TOUCH;
use clgdb_sys::{half_calls, libm};

pub(super) use pixel::color_word;

extern "C" fn touch(_: *mut u8) {}

macro_rules! addresses {
    ($($module:ident $result:literal $parameters:literal: $($name:ident)*;)*) => {
        [$($((concat!("clgdb_host_", stringify!($name)), $module::$name as *const ())),*),*]
    };
}

/// The symbols that compiled built-ins may leave undefined, with their addresses. Those that convert
/// `half` are among them: the code generator calls these where the processor has no instruction.
pub fn host_functions() -> Vec<(&'static str, *const ())> {
    clgdb_kernel_abi::with_host_functions!(addresses)
        .into_iter()
        .chain(half_calls::conversions())
        .chain([(TOUCH, touch as *const ())])
        .collect()
}
