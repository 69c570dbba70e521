//! Calls the built-in functions as the host does. It packs a small vector into a scalar, and passes a large one in memory.

use clgdb_kernel_abi::Unsupported;

use crate::builtins;
use crate::clang::Clang;
use crate::llvm::{Attributes, Builder, Module, Op, Type, Value};

pub fn follow_host(clang: &Clang, module: Module) -> Result<(), Unsupported> {
    let may_differ = |function: &Value| {
        let mut types = function.parameters().into_iter().map(Value::ty).chain([function.result_type()]);
        function.is_declaration()
            && !function.is_intrinsic()
            && types.any(|ty| ty.lanes().is_some() || ty.space().is_some() || ty == Type::int(1))
    };
    let declared: Vec<_> = module.functions().into_iter().filter(may_differ).map(Value::name).collect();
    let definitions = builtins::definitions(&declared.iter().map(String::as_str).collect::<Vec<_>>());
    if definitions.unknown.len() == declared.len() {
        return Ok(());
    }
    let library = Module::parse(clang.compile_builtins(&definitions.source)?)?;
    for name in declared {
        let Some((old, model)) = module.function(&name).zip(library.function(&name)) else { continue };
        if old.content_type() == model.content_type() {
            continue;
        } else if old.parameters().len() != model.parameters().len() {
            return Err(Unsupported::new(format!("it calls {name} with other parameters than the engine's")));
        }
        old.rename("");
        let types: Vec<_> = model.parameters().into_iter().map(Value::ty).collect();
        let new = module.declare(&name, model.result_type(), &types);
        (0..types.len() as u32).for_each(|index| Attributes::of_parameter(new, index).copy_from(model));
        old.users().into_iter().for_each(|call| redirect(module, call, new));
        old.delete_function();
    }
    Ok(())
}

fn redirect(module: Module, call: Value, callee: Value) {
    let (build, start) = (module.before(call), module.at_start(call.function()));
    let pass = |((argument, parameter), index): ((Value, Value), u32)| match callee.parameter_copy(index) {
        Some(_) => in_memory(&build, start.alloca(argument.ty()), argument),
        None => converted(&build, &start, argument, parameter.ty()),
    };
    let arguments: Vec<_> =
        call.arguments().into_iter().zip(callee.parameters()).zip(0..).map(pass).collect();
    let new = build.call(callee, &arguments);
    (0..arguments.len() as u32).for_each(|index| Attributes::of_parameter(new, index).copy_from(callee));
    if call.is_used() {
        call.replace_uses_with(converted(&build, &start, new, call.ty()));
    }
    call.erase();
}

fn in_memory(build: &Builder, slot: Value, value: Value) -> Value {
    build.store(value, slot);
    slot
}

fn converted(build: &Builder, start: &Builder, value: Value, ty: Type) -> Value {
    let own = value.ty();
    match () {
        () if own == ty => value,
        () if own.space().is_some() && ty.space().is_some() => build.pointer_cast(value, ty),
        () if own == Type::int(1) => build.cast(Op::ZExt, value, ty),
        () if ty == Type::int(1) => build.compare(crate::llvm::Predicate::NotEqual, value, own.zero()),
        // Three lanes take the room of four, so only memory can convert them.
        () => {
            let larger = if own.size() >= ty.size() { own } else { ty };
            build.load(ty, in_memory(build, start.alloca(larger), value))
        }
    }
}
