//! Takes accesses out of the generic address space, through which C++ does everything and which is slow to check.

use clgdb_kernel_abi::manifest::Space;
use rustc_hash::FxHashSet;

use crate::llvm::{Module, Op, Type, Value};

/// `pointer` as it was before it became generic.
pub fn named(pointer: Value) -> Value {
    if is_made_generic(pointer) { pointer.operand(0) } else { pointer }
}

fn is_made_generic(pointer: Value) -> bool {
    pointer.op() == Op::SpaceCast && pointer.space() == Some(Space::Generic)
}

pub fn name_where_known(module: Module) {
    let code = || module.definitions().into_iter().flat_map(Value::instructions);
    for cast in code().filter(|it| it.op() == Op::BitCast && it.ty() == it.operand(0).ty()) {
        cast.replace_uses_with(cast.operand(0));
        cast.erase();
    }
    let mut pending: Vec<_> = code().filter(|it| is_made_generic(*it)).collect();
    while let Some(cast) = pending.pop() {
        for user in FxHashSet::from_iter(cast.users()) {
            pending.extend(use_directly(module, user, cast));
        }
        if !cast.is_used() {
            cast.erase();
        }
    }
}

/// Gives the new cast that takes the place of `user`, if there is one.
fn use_directly(module: Module, user: Value, cast: Value) -> Option<Value> {
    let (pointer, build) = (cast.operand(0), module.before(user));
    let replacement = match user.op() {
        Op::Load | Op::Store => {
            let place = u32::from(user.op() == Op::Store);
            user.set_operand(place, if user.operand(place) == cast { pointer } else { user.operand(place) });
            return None;
        }
        Op::Gep if user.space().is_some() => build.cast(
            Op::SpaceCast,
            build.gep(user.indexed_type(), pointer, &user.operands()[1..]),
            user.ty(),
        ),
        Op::SpaceCast if user.ty() == pointer.ty() => pointer,
        _ => return None,
    };
    user.replace_uses_with(replacement);
    user.erase();
    Some(replacement).filter(|it| *it != pointer && it.is_instruction())
}

/// C++ has its literals and tables in global memory. As variables there, they would tie all of a program's kernels to
/// the engine, and could not point to each other.
pub fn make_constants(module: Module) {
    for global in module.globals() {
        if let Some(contents) = global.initializer()
            && global.space() == Some(Space::Global)
            && global.is_read_only()
            && is_only_read_as_generic(global)
        {
            let constant = module.add_constant(contents, Space::Constant as u32).aligned(global.alignment());
            constant.copy_global_metadata("dbg", global);
            global.replace_uses_with(constant.cast_to_space_of(global));
            global.delete_global();
        }
    }
}

fn is_only_read_as_generic(pointer: Value) -> bool {
    pointer.users().into_iter().all(|user| match user.op() {
        Op::Gep | Op::BitCast => is_only_read_as_generic(user),
        _ => user.op() == Op::Load || is_made_generic(user),
    })
}

/// SYCL gives `printf` its literals as generic pointers, where OpenCL C demands constant ones.
pub fn take_printed_strings_as_constant(module: Module) {
    for call in module.function("printf").into_iter().flat_map(Value::users) {
        for (argument, place) in call.arguments().into_iter().zip(0..).skip(1) {
            if argument.space() == Some(Space::Generic) {
                let constant = Type::pointer_in(Space::Constant as u32);
                call.set_operand(place, module.before(call).pointer_cast(argument, constant));
            }
        }
    }
}
