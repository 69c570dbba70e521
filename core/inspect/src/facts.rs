//! All that is known of one object, as `cl info --json` and Python give it.

use clgdb_api::names::{MEMORY_FLAGS, QUEUE_FLAGS, flag_names};
use clgdb_api::record::show_handle;
use clgdb_model::finding::Frame;
use clgdb_model::object::{Detail, ObjectId, ObjectKind};
use clgdb_model::program::{Parameter, ParameterKind};
use clgdb_model::shared::{ArgumentRecord, ArgumentState};
use clgdb_model::text::{counted, joined};
use serde::Serialize;

use crate::Result;
use crate::objects::{Object, entry_name};
use crate::places::caller;
use crate::values::Typed;

#[derive(Serialize)]
pub struct Facts {
    pub id: ObjectId,
    pub kind: ObjectKind,
    pub summary: String,
    pub handle: u64,
    /// Absent for what OpenCL does not count.
    pub references: Option<u64>,
    /// For a context, this key holds its detail instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<ObjectId>,
    pub parent: Option<ObjectId>,
    /// The user's frame in `created`.
    pub created_by: Option<Frame>,
    pub created: Vec<Frame>,
    pub released: Option<Vec<Frame>>,
    #[serde(flatten)]
    pub memory: Option<MemoryFacts>,
    #[serde(flatten)]
    pub detail: Option<Detail>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Vec<ArgumentFacts>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
}

#[derive(Serialize)]
pub struct MemoryFacts {
    pub size: u64,
    pub flags: String,
    pub offset: u64,
    pub host_pointer: Option<u64>,
    /// The `KERNEL.ARG` that it was last given as.
    pub parameter: Option<String>,
    pub element_type: Option<String>,
    pub count: Option<u64>,
    pub last_writer: Option<Writer>,
}

#[derive(Serialize)]
pub struct Writer {
    pub call: &'static str,
    pub kernel: Option<String>,
    pub stack: Vec<Frame>,
}

#[derive(Serialize)]
pub struct ArgumentFacts {
    pub index: usize,
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// Absent until it is set.
    pub value: Option<String>,
    pub object: Option<ObjectId>,
    pub set_by: Option<Frame>,
}

impl Facts {
    pub fn of(object: Object) -> Result<Facts> {
        let Object { id, record, process } = object;
        let is_memory = id.kind.is_memory() || id.kind == ObjectKind::Svm;
        let mut detail = object.detail()?;
        if let Some(Detail::Program(program)) = &mut detail {
            // `cl source` and `cl log` give these, which may be megabytes.
            (program.source, program.log) = (None, String::new());
        }
        Ok(Facts {
            id,
            kind: id.kind,
            summary: object.summary()?,
            handle: record.handle,
            references: object.references(),
            context: ObjectId::unpack(record.context).filter(|context| *context != id),
            parent: object.parent(),
            created_by: caller(process, record.created)?,
            created: process.stack(record.created)?.to_vec(),
            released: object
                .is_released()
                .then(|| process.stack(record.released))
                .transpose()?
                .map(|it| it.to_vec()),
            memory: is_memory.then(|| MemoryFacts::of(object)).transpose()?,
            detail,
            arguments: (id.kind == ObjectKind::Kernel).then(|| ArgumentFacts::all(object)).transpose()?,
            properties: (id.kind == ObjectKind::Queue).then(|| flag_names(QUEUE_FLAGS, record.flags)),
            status: (id.kind == ObjectKind::Event).then(|| object.status()),
        })
    }
}

impl MemoryFacts {
    fn of(object: Object) -> Result<MemoryFacts> {
        let Object { record, process, .. } = object;
        let given_as = object.last_parameter()?;
        let element = given_as.as_ref().and_then(|(_, parameter)| element_of(parameter));
        let last_writer = match record.writer {
            0 => None,
            stack => Some(Writer {
                call: entry_name(record.entry),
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
}

/// What a pointer parameter points to, unless that has no size.
pub fn element_of(parameter: &Parameter) -> Option<&clgdb_model::types::Type> {
    match &parameter.kind {
        ParameterKind::Pointer { element, .. } if element.size() > 0 => Some(element),
        _ => None,
    }
}

impl ArgumentFacts {
    fn all(kernel: Object) -> Result<Vec<ArgumentFacts>> {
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
