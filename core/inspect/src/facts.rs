//! All that is known of one object, as `cl info --json` and Python give it.

use clgdb_api::names::{MEMORY_FLAGS, QUEUE_FLAGS, flag_names};
use clgdb_api::record::show_handle;
use clgdb_model::object::{Detail, ObjectId, ObjectKind, ProgramDetail};
use clgdb_model::program::{Parameter, ParameterKind};
use clgdb_model::shared::{ArgumentRecord, ArgumentState};
use clgdb_model::text::{counted, joined};
use clgdb_protocol::objects::{
    ArgumentFacts, ContextFacts, KernelFacts, KindFacts, MemoryFacts, ObjectFacts, ObjectRow, PlatformFacts,
    Writer,
};

use crate::Result;
use crate::locations::caller;
use crate::objects::{Object, entry_name};
use crate::values::Typed;

pub fn object_row(object: Object) -> Result<ObjectRow> {
    let created_by = caller(object.process, object.record.created)?;
    let is_memory = object.id.kind.is_memory() || object.id.kind == ObjectKind::Svm;
    let given_as = if is_memory { object.last_parameter()? } else { None };
    let parameter = given_as.map(|(kernel, parameter)| format!("{kernel}.{}", parameter.name));
    let (summary, references) = (object.summary()?, object.references());
    Ok(ObjectRow { id: object.id, summary, references, created_by, parameter })
}

pub fn object_facts(object: Object) -> Result<ObjectFacts> {
    let Object { id, record, process } = object;
    let is_memory = id.kind.is_memory() || id.kind == ObjectKind::Svm;
    let mut context =
        ObjectId::unpack(record.context).filter(|context| *context != id).map(ContextFacts::Owner);
    let mut of_kind = KindFacts {
        arguments: (id.kind == ObjectKind::Kernel).then(|| argument_facts(object)).transpose()?,
        properties: (id.kind == ObjectKind::Queue).then(|| flag_names(QUEUE_FLAGS, record.flags)),
        status: (id.kind == ObjectKind::Event).then(|| object.status()),
        ..KindFacts::default()
    };
    match object.detail()? {
        Some(Detail::Platform { name, version }) => of_kind.platform = Some(PlatformFacts { name, version }),
        Some(Detail::Device(device)) => of_kind.device = Some(device),
        Some(Detail::Context { devices }) => context = Some(ContextFacts::Own { devices }),
        Some(Detail::Image(layout)) => of_kind.image = Some(layout),
        Some(Detail::Sampler(sampler)) => of_kind.sampler = Some(sampler),
        Some(Detail::Program(program)) => {
            // The source and the log may be megabytes.
            of_kind.program = Some(ProgramDetail { source: None, log: String::new(), ..program });
        }
        Some(Detail::Kernel { name }) => of_kind.kernel = Some(KernelFacts { name }),
        Some(Detail::Command(command)) => of_kind.command = Some(command),
        None => {}
    }
    let released = object.is_released().then(|| process.stack(record.released)).transpose()?;
    Ok(ObjectFacts {
        id,
        kind: id.kind,
        summary: object.summary()?,
        handle: record.handle,
        references: object.references(),
        context,
        parent: object.parent(),
        created_by: caller(process, record.created)?,
        created: process.stack(record.created)?.to_vec(),
        released: released.map(|stack| stack.to_vec()),
        memory: is_memory.then(|| memory_facts(object)).transpose()?,
        of_kind,
    })
}

fn memory_facts(object: Object) -> Result<MemoryFacts> {
    let Object { record, process, .. } = object;
    let given_as = object.last_parameter()?;
    let element = given_as.as_ref().and_then(|(_, parameter)| element_of(parameter));
    let last_writer = match record.writer {
        0 => None,
        stack => Some(Writer {
            call: entry_name(record.entry).into(),
            kernel: process.blob(record.writer_kernel)?,
            stack: process.stack(stack)?.to_vec(),
        }),
    };
    Ok(MemoryFacts {
        size: record.size,
        flags: flag_names(MEMORY_FLAGS, record.flags),
        offset: record.offset,
        host_pointer: Some(record.host_pointer).filter(|pointer| *pointer != 0),
        parameter: given_as.as_ref().map(|(kernel, parameter)| format!("{kernel}.{}", parameter.name)),
        element_type: element.map(ToString::to_string),
        count: element.map(|element| record.size / element.size()),
        last_writer,
    })
}

/// What a pointer parameter points to, unless that has no size.
pub fn element_of(parameter: &Parameter) -> Option<&clgdb_model::types::Type> {
    match &parameter.kind {
        ParameterKind::Pointer { element, .. } if element.size() > 0 => Some(element),
        _ => None,
    }
}

fn argument_facts(kernel: Object) -> Result<Vec<ArgumentFacts>> {
    let parameters = kernel.signature()?.map(|signature| signature.parameters).unwrap_or_default();
    let facts = |(index, argument): (usize, &ArgumentRecord)| {
        let parameter = parameters.get(index);
        let is_object = argument.state == ArgumentState::Object as u64;
        Ok(ArgumentFacts {
            index,
            name: parameter.map(|parameter| parameter.name.clone()),
            type_name: parameter.map(|parameter| parameter.type_name.clone()),
            value: show_argument(kernel, argument, parameter)?,
            object: ObjectId::unpack(argument.value).filter(|_| is_object),
            set_by: caller(kernel.process, argument.set_by)?,
        })
    };
    kernel.arguments()?.iter().enumerate().map(facts).collect()
}

fn show_argument(
    kernel: Object,
    argument: &ArgumentRecord,
    parameter: Option<&Parameter>,
) -> Result<Option<String>> {
    use clgdb_model::program::AddressSpace::Local;
    let kind = parameter.map(|parameter| &parameter.kind);
    Ok(Some(match ArgumentState::from_repr(argument.state) {
        None | Some(ArgumentState::Unset) => return Ok(None),
        Some(ArgumentState::Object) => match kernel.process.by_packed_id(argument.value)? {
            Some(object) => object.title()?,
            None => format!("{} (released)", show_handle(argument.value)),
        },
        Some(ArgumentState::SvmPointer) => format!("SVM pointer {:#x}", argument.value),
        Some(ArgumentState::NoValue) => match kind {
            Some(ParameterKind::Pointer { space, .. }) if *space != Local => "NULL".into(),
            _ => format!("{} of local memory", counted(argument.size, "byte")),
        },
        Some(ArgumentState::Bytes) => {
            let bytes: Vec<u8> = kernel.process.records(argument.value, argument.size)?;
            match kind {
                Some(ParameterKind::Value(ty)) if ty.size() == argument.size => {
                    Typed { ty, bytes: &bytes }.to_string()
                }
                Some(ParameterKind::Pointer { .. }) if bytes == [0; 8] => "NULL".into(),
                _ => format!("bytes {}", joined(bytes.iter().map(|byte| format!("{byte:02x}")), " ")),
            }
        }
    }))
}
