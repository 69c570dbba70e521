//! Where the bytes behind an OBJECT argument are, and how to reach them.

use std::ops::Range;

use clgdb_model::control::{Action, Reply};
use clgdb_model::launch::ImageLayout;
use clgdb_model::object::{Detail, ObjectId, ObjectKind};
use clgdb_model::shared::{ArgumentState, SteppingRecord};
use clgdb_model::text::counted;
use clgdb_model::types::Type;
use clgdb_protocol::objects::PendingCommand;

use super::past::{self, Past};
use crate::facts::element_of;
use crate::objects::{Named, Object, no_object};
use crate::pending;
use crate::process::Process;
use crate::{Evaluated, ProcessState, Result};

const TIMEOUT_MS: u64 = 3000;
/// The slowest transfer that is still waited for.
const BYTES_PER_MS: u64 = 100_000;

pub struct Source<'a> {
    pub process: &'a Process<'a>,
    /// What messages call it.
    pub name: String,
    /// Absent for memory of the program or of a kernel that is no OpenCL object.
    pub object: Option<Object<'a>>,
    /// An offset in the object, or else an address.
    pub start: u64,
    /// Absent for a plain pointer.
    pub size: Option<u64>,
    /// The type that the program or a kernel gives its elements.
    pub declared: Option<Type>,
    pub image: Option<ImageLayout>,
    /// Present for `OBJECT@N`.
    pub past: Option<Past>,
}

impl<'a> Source<'a> {
    pub fn find(process: &'a Process<'a>, text: &str) -> Result<Source<'a>> {
        if let Some((object, number, is_after)) = past::split(text) {
            let past = Past::find(process, object, number, is_after)?;
            let (size, declared, image) = past
                .kept
                .as_ref()
                .map_or((None, None, None), |it| (Some(it.size), it.element.clone(), it.image));
            let live = || Source::find(process, object).ok().filter(|_| past.kept.is_none());
            let (size, declared, image) =
                live().map_or((size, declared, image), |it| (it.size, it.declared, it.image));
            return Ok(Source {
                process,
                name: text.into(),
                object: None,
                start: 0,
                size,
                declared,
                image,
                past: Some(past),
            });
        }
        match process.resolve(text)? {
            Named::Object(object) => Source::of(object, 0, None),
            Named::Argument(kernel, index) => {
                let object = kernel.argument_object(index, text)?;
                let argument = kernel.arguments()?[index];
                let is_svm = argument.state == ArgumentState::SvmPointer as u64;
                let parameters =
                    kernel.signature()?.map(|signature| signature.parameters).unwrap_or_default();
                let declared = parameters.get(index).and_then(element_of).cloned();
                Source::of(object, if is_svm { argument.value - object.record.handle } else { 0 }, declared)
            }
            Named::Value(value) => Source::at(process, text, value),
        }
    }

    fn of(object: Object<'a>, start: u64, declared: Option<Type>) -> Result<Source<'a>> {
        let Object { id, record, process } = object;
        if !matches!(id.kind, ObjectKind::Buffer | ObjectKind::Image | ObjectKind::Svm) {
            fail!("{id} has no contents; only buffers, images and SVM allocations do");
        }
        let image = if let Some(Detail::Image(layout)) = object.detail()? { Some(layout) } else { None };
        let size =
            image.map_or(record.size, |layout| layout.pixel_size * layout.extent.iter().product::<u64>());
        let declared = declared.map_or_else(|| last_element_type(object), |ty| Ok(Some(ty)))?;
        let name = if start == 0 { id.to_string() } else { format!("{id} from byte {start}") };
        Ok(Source {
            process,
            name,
            object: Some(object),
            start,
            size: Some(size - start),
            declared,
            image,
            past: None,
        })
    }

    /// A pointer into an SVM allocation, or into a buffer that a kernel is using, stands for that object.
    fn at(process: &'a Process<'a>, text: &str, value: Evaluated) -> Result<Source<'a>> {
        let is_handle = value.type_name.contains("cl_mem") && value.element.is_none();
        let address =
            value.elements_at.filter(|at| *at != 0 && !is_handle).ok_or_else(|| no_object(text, &value))?;
        let declared = value.element.filter(|ty| ty.size() > 0);
        if matches!(&declared, Some(Type::Pointer { name }) if name.contains("cl_mem")) {
            fail!("'{text}' is a list of handles; name one, as in {text}[0]");
        }
        match process.holder_of(address)? {
            Some((object, offset)) if value.size.is_none() => Source::of(object, offset, declared),
            _ => {
                let (name, size) = (text.into(), value.size.or(room_after(process, address)?));
                Ok(Source {
                    process,
                    name,
                    object: None,
                    start: address,
                    size,
                    declared,
                    image: None,
                    past: None,
                })
            }
        }
    }

    /// Where the bytes are, if the debugger can reach them with no help from the driver.
    fn address(&self) -> Result<Option<u64>> {
        let Some(object) = self.object else { return Ok(Some(self.start)) };
        let parent = self.process.by_packed_id(object.record.parent)?.filter(|_| self.image.is_none());
        let in_parent = parent.map(|parent| parent.record.engine_copy).filter(|copy| *copy != 0);
        let own = Some(object.record.engine_copy).filter(|copy| *copy != 0);
        Ok(own.or(in_parent.map(|copy| copy + object.record.offset)).map(|copy| copy + self.start))
    }

    fn device_object(&self) -> Result<ObjectId> {
        let object = self.object.ok_or_else(|| error!("{} is no OpenCL object", self.name))?;
        if self.process.state == ProcessState::Core {
            fail!(
                "the contents of {} are missing: they were in device memory, which a core file lacks",
                object.id
            );
        }
        Ok(object.id)
    }

    /// An address at which these bytes can be read until the next request to the process.
    pub fn fetch(&self, bytes: Range<u64>) -> Result<u64> {
        if let Some(address) = self.address()? {
            return Ok(address + bytes.start);
        }
        let size = bytes.end - bytes.start;
        let action = Action::Read { object: self.device_object()?, offset: self.start + bytes.start, size };
        match self.process.request(action, TIMEOUT_MS + size / BYTES_PER_MS)? {
            Reply::Bytes { address, size: got } if got == size => Ok(address),
            _ => fail!("the program did not give the contents of {}", self.name),
        }
    }

    /// `address` is from [`fetch`](Source::fetch), or past that.
    pub fn read(&self, address: u64, into: &mut [u8]) -> Result<()> {
        match &self.past {
            Some(past) => {
                past.read(address..address + into.len() as u64).map(|bytes| into.copy_from_slice(&bytes))
            }
            None => self.process.debugger.read(address, into),
        }
    }

    pub fn store(&self, offset: u64, bytes: Vec<u8>) -> Result<()> {
        if self.past.is_some() {
            fail!("{} is in the past, and cannot be changed", self.name);
        }
        if let Some(address) = self.address()? {
            return self.process.debugger.write(address + offset, &bytes);
        }
        let action = Action::Write {
            object: self.device_object()?,
            offset: self.start + offset,
            bytes: bytes.clone(),
        };
        let Reply::Written(parts) = self.process.request(action, TIMEOUT_MS)? else {
            fail!("the program did not write to {}", self.name)
        };
        parts.into_iter().try_for_each(|(address, part)| self.process.debugger.write(address, &bytes[part]))
    }

    /// Says so if commands that have not finished may still change the contents.
    pub fn queued_writes(&self) -> Result<Option<String>> {
        let Some(object) = self.object else { return Ok(None) };
        // What a command writes is published only on request if no debugger was there when it was enqueued.
        let is_unknown = |command: Object| command.is_unfinished() && command.record.detail == 0;
        let any_unknown = self.process.of_kind(ObjectKind::Command)?.any(is_unknown);
        if self.address()?.is_some() || (!any_unknown && writers(self.process, object)?.is_empty()) {
            return Ok(None);
        }
        let (now, _) = pending::refreshed(self.process.read_again()?)?;
        let writers = writers(&now, object)?;
        Ok(writers.first().map(|first| match writers.len() as u64 - 1 {
            0 => format!("{} is still queued, and may change {}", pending::title(first), object.id),
            more => {
                let others = counted(more, "later command");
                format!(
                    "{} and {others} are still queued, and may change {}",
                    pending::title(first),
                    object.id
                )
            }
        }))
    }
}

/// A sub-buffer that no kernel has been given has its parent's type.
fn last_element_type(object: Object) -> Result<Option<Type>> {
    match (object.last_parameter()?, object.process.by_packed_id(object.record.parent)?) {
        (Some((_, parameter)), _) => Ok(element_of(&parameter).cloned()),
        (None, Some(parent)) if parent.id.kind == ObjectKind::Buffer => last_element_type(parent),
        _ => Ok(None),
    }
}

/// The pending commands that write this object, or one that shares its memory.
fn writers<'a>(process: &'a Process<'a>, object: Object) -> Result<Vec<PendingCommand>> {
    let extent = |object: &Object| {
        (
            object.parent().unwrap_or(object.id),
            object.record.offset..object.record.offset + object.record.size,
        )
    };
    let (root, bytes) = extent(&object);
    let overlaps = |id: &ObjectId| {
        let other = process.by_id(*id).ok().as_ref().map(extent);
        other.is_some_and(|(other_root, other)| {
            other_root == root && other.start < bytes.end && bytes.start < other.end
        })
    };
    let commands = pending::commands(process)?;
    let writing = commands.iter().filter(|(_, detail)| detail.writes.iter().any(overlaps));
    writing.map(|(command, detail)| pending::describe(*command, detail)).collect()
}

/// The bytes from `address` to the end of the local array or argument that holds it, if one does.
fn room_after(process: &Process, address: u64) -> Result<Option<u64>> {
    if process.root.stepping == 0 {
        return Ok(None);
    }
    let record: SteppingRecord = process.record(process.root.stepping)?;
    let count = if record.item_count == 0 { 0 } else { record.memory_count };
    let arrays: Vec<[u64; 2]> = process.records(record.memory, count)?;
    Ok(arrays.iter().find(|[start, end]| (*start..*end).contains(&address)).map(|[_, end]| end - address))
}
