//! One OpenCL object of the process: finding it by what the user typed, and saying what it is.

use clgdb_api::Entry;
use clgdb_model::object::{Detail, ObjectId, ObjectKind, ProgramDetail};
use clgdb_model::program::{KernelSignature, Parameter};
use clgdb_model::shared::{ArgumentRecord, ArgumentState, ObjectRecord};
use clgdb_model::text::{byte_size, counted, joined};

use crate::process::Process;
use crate::{Evaluated, Result};

const WRITE_ONLY: u64 = 1 << 1;
const READ_ONLY: u64 = 1 << 2;
pub const OUT_OF_ORDER: u64 = 1 << 0;

#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub id: ObjectId,
    pub record: &'a ObjectRecord,
    pub process: &'a Process<'a>,
}

/// What an OBJECT argument stands for.
pub enum Named<'a> {
    Object(Object<'a>),
    /// `KERNEL.ARG`: the kernel and the argument's index.
    Argument(Object<'a>, usize),
    /// An expression that is no handle.
    Value(Evaluated),
}

impl<'a> Process<'a> {
    pub fn all(&'a self) -> Result<impl DoubleEndedIterator<Item = Object<'a>>> {
        Ok(self.objects()?.iter().filter_map(|record| self.view(record)))
    }

    fn view(&'a self, record: &'a ObjectRecord) -> Option<Object<'a>> {
        Some(Object { id: ObjectId::unpack(record.id)?, record, process: self })
    }

    pub fn of_kind(&'a self, kind: ObjectKind) -> Result<impl DoubleEndedIterator<Item = Object<'a>>> {
        Ok(self.all()?.filter(move |object| object.id.kind == kind))
    }

    /// The object with this packed id, if it still has a record.
    pub fn by_packed_id(&'a self, id: u64) -> Result<Option<Object<'a>>> {
        let objects = self.objects()?;
        Ok(objects.binary_search_by_key(&id, |record| record.id).ok().and_then(|at| self.view(&objects[at])))
    }

    pub fn by_id(&'a self, id: ObjectId) -> Result<Object<'a>> {
        if let Some(object) = self.by_packed_id(id.pack())? {
            return Ok(object);
        }
        match self.of_kind(id.kind)?.next_back() {
            Some(newest) if (1..newest.id.number).contains(&id.number) => fail!("{id} was released"),
            _ => fail!("there is no {id}; 'cl info objects' lists those that there are"),
        }
    }

    /// A driver may give a released object's handle to a new one, so a live object comes first.
    pub fn by_handle(&'a self, handle: u64) -> Result<Option<Object<'a>>> {
        let matches = self.all()?.filter(|object| handle != 0 && object.record.handle == handle);
        Ok(matches.max_by_key(|object| !object.is_released()))
    }

    /// The live SVM allocation, or the object that a kernel is using, with this address; and the offset in it.
    pub fn holder_of(&'a self, address: u64) -> Result<Option<(Object<'a>, u64)>> {
        let offset_in = |object: &Object| {
            let is_svm = object.id.kind == ObjectKind::Svm;
            let base = if is_svm { object.record.handle } else { object.record.engine_copy };
            let is_there = base != 0 && !(is_svm && object.is_released());
            address.checked_sub(base).filter(|offset| is_there && *offset < object.record.size)
        };
        let holders = self.all()?.filter_map(|object| Some((object, offset_in(&object)?)));
        Ok(holders.min_by_key(|(object, offset)| (*offset, object.record.size)))
    }

    /// In a kernel, an image points to a description that starts with the address of its pixels.
    fn kernels_image(&'a self, text: &str, value: &Evaluated) -> Result<Object<'a>> {
        let holder = self.holder_of(self.record(value.word.unwrap_or(0))?)?;
        let found =
            holder.ok_or_else(|| error!("clgdb cannot tell which image '{text}' is; say KERNEL.{text}"));
        Ok(found?.0)
    }

    /// Tries a name of clgdb's, then an expression, then `KERNEL.ARG`.
    pub fn resolve(&'a self, text: &str) -> Result<Named<'a>> {
        if let Ok(id) = text.parse() {
            return self.by_id(id).map(Named::Object);
        }
        let evaluated = match text.split_once('#') {
            Some(_) => Err(error!("'{text}' is not an object's name, such as buffer#3")),
            None => self.debugger.evaluate(text).map_err(|why| error!("'{text}' names no object: {why}")),
        };
        match evaluated {
            Ok(value) if value.type_name.starts_with("opencl_image") => {
                self.kernels_image(text, &value).map(Named::Object)
            }
            Ok(value) => Ok(match self.by_handle(value.word.unwrap_or(0))? {
                Some(object) if object.id.kind != ObjectKind::Svm => Named::Object(object),
                _ => Named::Value(value),
            }),
            Err(why) => self.kernel_argument(text)?.ok_or(why),
        }
    }

    /// As [`resolve`](Self::resolve), where only an OpenCL object will do. A kernel's name is one too.
    pub fn resolve_object(&'a self, text: &str) -> Result<Object<'a>> {
        let found = self.resolve(text).and_then(|named| match named {
            Named::Object(object) => Ok(object),
            Named::Argument(kernel, index) => kernel.argument_object(index, text),
            Named::Value(value) => {
                Ok(self.holder_of(value.word.unwrap_or(0))?.ok_or_else(|| no_object(text, &value))?.0)
            }
        });
        found.or_else(|why| self.kernels_named(text)?.pop().ok_or(why))
    }

    /// The kernels with this name or id. The last is the newest that is alive.
    fn kernels_named(&'a self, name: &str) -> Result<Vec<Object<'a>>> {
        let mut kernels = Vec::new();
        for kernel in self.of_kind(ObjectKind::Kernel)? {
            if name.parse() == Ok(kernel.id) || kernel.kernel_name()? == name {
                kernels.push(kernel);
            }
        }
        kernels.sort_by_key(|kernel| !kernel.is_released());
        Ok(kernels)
    }

    fn kernel_argument(&'a self, text: &str) -> Result<Option<Named<'a>>> {
        let Some((name, parameter)) = text.split_once('.') else { return Ok(None) };
        let kernels = self.kernels_named(name)?;
        let Some(newest) = kernels.last() else { return Ok(None) };
        let parameters = newest.signature()?.map(|signature| signature.parameters).unwrap_or_default();
        let by_number = parameter.parse().ok().filter(|index| (*index as u64) < newest.record.size);
        let Some(index) = parameters.iter().position(|known| known.name == parameter).or(by_number) else {
            if parameters.is_empty() {
                fail!("clgdb does not know the names of {name}'s parameters; give a number, as in {name}.0");
            }
            let names = joined(parameters.iter().map(|known| &known.name), ", ");
            fail!("kernel {name} has no parameter '{parameter}'; it has {names}");
        };
        // Several kernel objects may have this name. They are ambiguous only if they disagree.
        let mut set = Vec::new();
        for kernel in kernels.iter().filter(|kernel| kernel.is_released() == newest.is_released()) {
            let argument = kernel.arguments()?.get(index).copied();
            set.extend(
                argument.filter(|it| it.state != ArgumentState::Unset as u64).map(|it| (*kernel, it.value)),
            );
        }
        if !newest.is_released() && set.iter().any(|(_, value)| *value != set[0].1) {
            let choices =
                joined(set.iter().take(4).map(|(kernel, _)| format!("{}.{parameter}", kernel.id)), " or ");
            fail!("several kernels are named {name}; say {choices}");
        }
        Ok(Some(Named::Argument(set.last().map_or(*newest, |(kernel, _)| *kernel), index)))
    }
}

pub fn no_object(text: &str, value: &Evaluated) -> crate::Error {
    match value.word {
        Some(0) => error!("'{text}' is NULL"),
        Some(word) => {
            error!("'{text}' ({}, {word:#x}) is no OpenCL object that clgdb has seen", value.type_name)
        }
        None => error!("'{text}' is of type {}, which is no OpenCL object", value.type_name),
    }
}

impl<'a> Object<'a> {
    pub fn is_released(&self) -> bool {
        self.record.released != 0
    }

    /// Whether it is a command or an event that is not known to have finished.
    pub fn is_unfinished(&self) -> bool {
        matches!(self.id.kind, ObjectKind::Command | ObjectKind::Event) && self.record.status as i32 > 0
    }

    pub fn parent(&self) -> Option<ObjectId> {
        ObjectId::unpack(self.record.parent)
    }

    pub fn detail(&self) -> Result<Option<Detail>> {
        self.process.blob(self.record.detail)
    }

    pub fn signature(&self) -> Result<Option<KernelSignature>> {
        self.process.blob(self.record.signature)
    }

    pub fn references(&self) -> Option<u64> {
        let is_counted =
            !matches!(self.id.kind, ObjectKind::Platform | ObjectKind::Svm | ObjectKind::Command);
        let is_root_device = self.id.kind == ObjectKind::Device
            && self.parent().is_none_or(|it| it.kind != ObjectKind::Device);
        (is_counted && !is_root_device).then_some(self.record.references)
    }

    /// The kernel to which this memory was last given, and as which parameter.
    pub fn last_parameter(&self) -> Result<Option<(String, Parameter)>> {
        let Some(signature) = self.signature()? else { return Ok(None) };
        let parameter = signature.parameters.get(self.record.parameter as usize).cloned();
        Ok(parameter.map(|parameter| (signature.name, parameter)))
    }

    pub fn kernel_name(&self) -> Result<String> {
        Ok(match self.detail()? {
            Some(Detail::Kernel { name }) => name,
            _ => String::new(),
        })
    }

    pub fn arguments(&self) -> Result<Vec<ArgumentRecord>> {
        let count = if self.record.arguments == 0 { 0 } else { self.record.size };
        self.process.records(self.record.arguments, count)
    }

    /// The object that is set as this kernel's argument, which the user called `text`.
    pub fn argument_object(&self, index: usize, text: &str) -> Result<Object<'a>> {
        let argument = self.arguments()?.get(index).copied();
        let (state, value) = argument.map_or((None, 0), |it| (ArgumentState::from_repr(it.state), it.value));
        match (state, ObjectId::unpack(value)) {
            (Some(ArgumentState::Object), Some(id)) => self.process.by_id(id),
            (Some(ArgumentState::SvmPointer), _) => Ok(self
                .process
                .holder_of(value)?
                .ok_or_else(|| error!("{text} points to no SVM allocation"))?
                .0),
            (Some(ArgumentState::Unset) | None, _) => fail!("{text} has not been set yet"),
            (Some(ArgumentState::NoValue), _) => {
                fail!("{text} is local memory or NULL, so it has no contents here")
            }
            _ => fail!("{text} is a plain value; 'cl info {}' shows it", self.id),
        }
    }

    /// This program, or this kernel's.
    pub fn program(&self) -> Result<(ObjectId, ProgramDetail)> {
        match (self.detail()?, self.id.kind, self.parent()) {
            (Some(Detail::Program(detail)), ..) => Ok((self.id, detail)),
            (_, ObjectKind::Kernel, Some(program)) => self.process.by_id(program)?.program(),
            _ => fail!("{} is neither a program nor a kernel", self.id),
        }
    }

    /// The entry point that made this event or command.
    pub fn made_by(&self) -> &'static str {
        entry_name(self.record.entry)
    }

    pub fn status(&self) -> String {
        match self.record.status as i32 {
            0 => "complete".into(),
            1 => "running".into(),
            2 => "submitted".into(),
            3 => "queued".into(),
            code => format!("failed with {}", clgdb_api::names::error_name(code)),
        }
    }

    /// The few facts that tell it from others of its kind.
    pub fn summary(&self) -> Result<String> {
        let mut facts = match self.detail()? {
            Some(Detail::Platform { name, .. } | Detail::Kernel { name }) => vec![name],
            Some(Detail::Device(device)) => vec![device.name],
            Some(Detail::Context { devices }) => devices.iter().map(ToString::to_string).collect(),
            Some(Detail::Image(layout)) => vec![image_summary(&layout), self.access().into()],
            Some(Detail::Sampler(sampler)) => {
                [sampler.addressing_mode, sampler.filter_mode].map(clgdb_api::names::constant_name).into()
            }
            Some(Detail::Program(program)) => program_facts(&program),
            Some(Detail::Command(_)) | None => self.plain_facts(),
        };
        facts.extend(self.is_released().then(|| "released".into()));
        Ok(facts.join(", "))
    }

    fn plain_facts(&self) -> Vec<String> {
        match self.id.kind {
            ObjectKind::Buffer | ObjectKind::Svm | ObjectKind::Pipe => {
                let part = self.parent().map(|parent| format!("at byte {} of {parent}", self.record.offset));
                [byte_size(self.record.size), self.access().into()].into_iter().chain(part).collect()
            }
            ObjectKind::Queue => {
                let order = if self.record.flags & OUT_OF_ORDER == 0 { "in order" } else { "out of order" };
                self.parent().map(|device| device.to_string()).into_iter().chain([order.into()]).collect()
            }
            ObjectKind::Event => vec![self.made_by().into(), self.status()],
            ObjectKind::Command => vec![self.made_by().into()],
            _ => Vec::new(),
        }
    }

    /// What a kernel may do with this memory.
    fn access(&self) -> &'static str {
        match self.record.flags {
            flags if flags & READ_ONLY != 0 => "read-only",
            flags if flags & WRITE_ONLY != 0 => "write-only",
            _ => "read-write",
        }
    }

    /// Such as `buffer#3 (4 KiB, read-only)`.
    pub fn title(&self) -> Result<String> {
        let summary = self.summary()?;
        Ok(if summary.is_empty() { self.id.to_string() } else { format!("{} ({summary})", self.id) })
    }
}

pub fn entry_name(index: u64) -> &'static str {
    Entry::from_repr(index as usize).map_or("an unknown call", Entry::name)
}

fn image_summary(layout: &clgdb_model::launch::ImageLayout) -> String {
    let axes = layout.extent.iter().rposition(|length| *length > 1).unwrap_or(0) + 1;
    let [order, kind] = [layout.channel_order, layout.channel_type].map(clgdb_api::names::constant_name);
    format!("{} {}, {order}, {kind}", layout.shape, joined(&layout.extent[..axes], "x"))
}

fn program_facts(program: &ProgramDetail) -> Vec<String> {
    let kernels = match program.kernel_names.len() {
        0 => None,
        1..=3 => Some(program.kernel_names.join(" ")),
        count => Some(counted(count as u64, "kernel")),
    };
    [program.state.to_string().replace('-', " ")].into_iter().chain(kernels).collect()
}
