//! Makes clang's IR of one unit into the module from which every variant of the program is built.

mod interface;
mod kernel_stubs;
pub mod parameters;
pub mod promises;
mod signed_vectors;

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::manifest::{Declaration, Space};
use clgdb_model::program::{ProgramInterface, Unit};

use crate::debug_info::metadata::{Metadata, Node};
use crate::debug_info::places::Places;
use crate::debug_info::{DebugInfo, Declare, types, unknown};
use crate::llvm::{Module, Op, Value};
use crate::marks::DECLARATION;

/// Adds what `text` declares to `interface`. The module has its debug information in the user's files, and a
/// [`DECLARATION`] on each variable.
pub fn unit(text: &str, unit: &Unit, interface: &mut ProgramInterface) -> Result<Module, Unsupported> {
    let (metadata, map) = (Metadata::parse(text)?, &unit.map);
    let module = Module::parse(Places { metadata: &metadata, map }.relocate(text));
    let module = module.map_err(|refusal| unknown(&refusal.message))?;
    if module.globals().iter().any(|global| global.name() == "llvm.global_ctors") {
        return Err(Unsupported::new("it has program-scope objects with constructors"));
    }
    let info = DebugInfo::read(module, text, metadata)?;
    let places = Places { metadata: &info.metadata, map };
    interface::read(module, &info, &places, interface)?;
    note_declarations(module, &info, &places);
    signed_vectors::mark(module, &info, unit);
    remove_annotations(module);
    kernel_stubs::hide(module)?;
    Ok(module)
}

/// The strings of `__attribute__((annotate))` never reach an object file, so nothing may refer to them.
fn remove_annotations(module: Module) {
    let annotates = |function: &Value| function.is_intrinsic() && function.name().contains(".annotation");
    for call in module.functions().into_iter().filter(annotates).flat_map(Value::users) {
        if call.is_used() {
            call.replace_uses_with(call.operand(0));
        }
        call.erase();
    }
}

pub fn declare(holder: Value, declaration: &Declaration) {
    holder.set_note(DECLARATION, &serde_json::to_string(declaration).expect("a declaration is plain data"));
}

fn note_declarations(module: Module, info: &DebugInfo, places: &Places) {
    let note = |holder: Value, variable: &Node| {
        let Some(name) = variable.text("name") else { return };
        let ty = types::read(places.metadata, variable.field("type"));
        declare(holder, &Declaration { name, ty, location: places.of(variable) });
    };
    for global in module.globals() {
        info.variable_of(global).inspect(|variable| note(global, variable));
    }
    for function in module.definitions() {
        let mut copied = function.parameters().into_iter().zip(0..).collect::<Vec<_>>();
        copied.retain(|(_, index)| function.parameter_copy(*index).is_some());
        for instruction in function.instructions() {
            for Declare { slot, variable } in info.declared_at(instruction) {
                if slot.op() == Op::Alloca && !slot.has_mark(DECLARATION) {
                    note(*slot, &info.metadata[*variable]);
                } else if copied.iter().any(|(parameter, _)| parameter == slot)
                    && info.metadata[*variable].field("name").is_some()
                {
                    // A parameter can carry no metadata, so a stand-in does.
                    note(module.before(instruction).without_place().freeze(*slot), &info.metadata[*variable]);
                }
            }
        }
    }
}

/// Whether a unit has local memory, or calls a function whose result or effect depends on the groups.
pub fn sees_groups(module: Module) -> bool {
    const IN_NAMES: [&str; 4] = ["get_local_", "get_enqueued_", "group", "barrier"];
    let is_local = |value: &Value| value.space() == Some(Space::Local);
    let sees = |function: Value| match function.is_declaration() {
        true => IN_NAMES.iter().any(|part| function.name().contains(part)),
        false => function.parameters().iter().chain(&function.instructions()).any(is_local),
    };
    module.globals().iter().any(is_local) || module.functions().into_iter().any(sees)
}
