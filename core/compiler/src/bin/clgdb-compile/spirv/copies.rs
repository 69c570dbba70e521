//! Gives `memcpy`, `memmove` and `memset` the forms that the checks know: a fixed length, or a loop over bytes.

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::manifest::Space;

use super::spaces::named;
use crate::llvm::{Module, Type, Value};
use crate::marks::FILL;

pub const LOOPS: &str = include_str!("copies.ll");

/// `loops` is [`LOOPS`], whose functions are inlined like a library's.
pub fn rebuild(module: Module, loops: Module) -> Result<(), Unsupported> {
    loops.take_host_triple();
    module.link(loops)?;
    let is_copy = |call: &Value| call.callee_name().starts_with("llvm.mem") && !call.has_mark(FILL);
    for call in module.definitions().into_iter().flat_map(Value::instructions).filter(is_copy) {
        let (build, [to, from, size]) = (module.before(call), [0, 1, 2].map(|place| call.operand(place)));
        let generic = |pointer| build.pointer_cast(pointer, Type::pointer_in(Space::Generic as u32));
        let in_loop = |name, from| {
            build.call_named(name, Type::void(), &[generic(to), from, build.resize(size, Type::int(64))])
        };
        match (size.as_integer(), from.space(), from.as_integer()) {
            (Some(size), Some(_), _) => build.copy(named(to), named(from), size as u64),
            (Some(size), None, Some(byte)) => build.fill(named(to), byte as u8, size as u64),
            (_, Some(_), _) => in_loop("__translate_copy", generic(from)),
            (_, None, _) => in_loop("__translate_fill", from),
        };
        call.erase();
    }
    Ok(())
}
