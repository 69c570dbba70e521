//! Says how an argument differs in size or kind from its parameter.

use clgdb_api::Word;
use clgdb_driver::query;
use clgdb_model::finding::{Finding, Kind};
use clgdb_model::launch::ImageShape;
use clgdb_model::layout;
use clgdb_model::object::ObjectKind;
use clgdb_model::program::{Access, AddressSpace, ParameterKind};
use clgdb_model::text::counted;
use clgdb_model::types::{Scalar, Type};
use clgdb_objects::{Call, Device, Kernel, Memory, Object};
use opencl_sys as cl;

use super::Given;

pub struct Mismatch {
    pub finding: Finding,
    /// The code with which to end a call that a driver could crash on.
    pub refusal: Option<i32>,
}

impl Mismatch {
    /// `text` is what follows "argument ... is TYPE, but".
    fn new(text: impl Into<String>) -> Mismatch {
        Mismatch { finding: Finding::new(Kind::ArgMismatch, text), refusal: None }
    }

    fn about(object: Object, text: String) -> Mismatch {
        let mut mismatch = Mismatch::new(text);
        mismatch.finding.related.extend(object.created_here());
        mismatch
    }

    fn help(mut self, help: &str) -> Mismatch {
        self.finding.help = Some(help.into());
        self
    }

    fn refused(self, code: i32) -> Mismatch {
        Mismatch { refusal: Some(code), ..self }
    }
}

pub fn find(call: &Call, given: Given) -> Option<Mismatch> {
    let parameter = given.parameter()?;
    let object = given.handle().and_then(|handle| call.object(handle));
    let mut mismatch = match &parameter.kind {
        ParameterKind::Pointer { space: AddressSpace::Local, .. } => local(given, object),
        _ if !given.value.is_null() && given.value.get().is_none() => {
            let text =
                format!("arg_value is the number {}, and not the address of a value", given.value.word());
            Some(Mismatch::new(text).refused(cl::CL_INVALID_ARG_VALUE))
        }
        ParameterKind::Value(ty) => value(given, ty, object),
        ParameterKind::Pointer { space: AddressSpace::Constant, .. } => {
            handle(given, ObjectKind::Buffer, object).or_else(|| constant(given.kernel, object?.cast()?))
        }
        ParameterKind::Pointer { .. } => handle(given, ObjectKind::Buffer, object),
        ParameterKind::Sampler => handle(given, ObjectKind::Sampler, object),
        ParameterKind::Image(access) => handle(given, ObjectKind::Image, object)
            .or_else(|| image(&parameter.type_name, *access, object?.cast()?)),
        ParameterKind::Other => None,
    }?;
    let name = given.kernel.argument_title(given.index);
    let declared = match &parameter.kind {
        ParameterKind::Value(ty) => format!("{} ({})", parameter.type_name, counted(ty.size(), "byte")),
        _ => parameter.type_name.clone(),
    };
    mismatch.finding.message = format!("{name} is {declared}, but {}", mismatch.finding.message);
    Some(mismatch)
}

fn local(given: Given, object: Option<Object>) -> Option<Mismatch> {
    let text = match object {
        Some(object) => format!("it is given {}", object.id()),
        None if !given.value.is_null() => "arg_value is not NULL".into(),
        None if given.size == 0 && !takes_empty_local_memory(given.kernel) => "arg_size is 0".into(),
        None => return None,
    };
    Some(Mismatch::new(text).help("local memory takes its size in bytes as arg_size, and NULL as arg_value"))
}

/// OpenCL 3.1 allows a size of 0.
fn takes_empty_local_memory(kernel: Kernel) -> bool {
    let devices = kernel.context_devices();
    devices.into_iter().filter_map(Device::info).any(|device| device.version >= 310)
}

fn value(given: Given, ty: &Type, object: Option<Object>) -> Option<Mismatch> {
    if let Some(object) = object {
        return Some(Mismatch::about(object, format!("it is given {}", object.id())));
    }
    if given.value.is_null() {
        return Some(Mismatch::new("arg_value is NULL").refused(cl::CL_INVALID_ARG_VALUE));
    }
    if given.size as u64 == ty.size() {
        return None;
    }
    let mut mismatch = Mismatch::new(format!("arg_size is {}", given.size));
    mismatch.finding.detail = layout::of(ty);
    mismatch.finding.help = match ty {
        Type::Struct { .. } => {
            Some("give the host's struct the same members, as cl_ types such as cl_float4".into())
        }
        Type::Vector { element, lanes: 3 } => {
            Some(format!("three lanes take the room of four; pass a cl_{element}3"))
        }
        Type::Scalar(Scalar::Bool) => None,
        Type::Scalar(_) | Type::Vector { .. } => Some(format!("pass a cl_{ty}")),
        _ => None,
    };
    Some(mismatch)
}

fn handle(given: Given, wanted: ObjectKind, object: Option<Object>) -> Option<Mismatch> {
    let is_buffer = wanted == ObjectKind::Buffer;
    match (given.size, given.value.is_null()) {
        // Some drivers take this for a null buffer.
        (0, true) if is_buffer => return None,
        (8, _) => {}
        (size, is_null) => {
            let mismatch = Mismatch::new(format!("arg_size is {size}, and not the 8 bytes of a handle"));
            let mismatch = match is_null {
                true => mismatch.help("a size with NULL is for a pointer to local memory"),
                false => mismatch
                    .help(&format!("pass the address of the {wanted}'s handle, and the size of the handle")),
            };
            // NVIDIA's driver would copy that many bytes into the room for a handle.
            return Some(mismatch.refused(cl::CL_INVALID_ARG_SIZE));
        }
    }
    let code = if wanted == ObjectKind::Sampler { cl::CL_INVALID_SAMPLER } else { cl::CL_INVALID_MEM_OBJECT };
    let Some(object) = object else {
        let is_null = given.handle().is_none_or(|handle| handle.is_null());
        return (is_null && !is_buffer).then(|| Mismatch::new("it is given NULL").refused(code));
    };
    if object.kind() != wanted {
        return Some(Mismatch::about(object, format!("it is given {}", object.id())).refused(code));
    }
    let (own, other) = (given.kernel.context_id()?, object.context_id()?);
    let text = format!("{} belongs to {other}, and the kernel to {own}", object.id());
    (own != other).then(|| Mismatch::about(object, text))
}

/// The launch's device is not known yet, so the buffer must be too large for all of the context's.
fn constant(kernel: Kernel, buffer: Memory) -> Option<Mismatch> {
    let limit = |device: Device| {
        query::value::<u64>(query::device(device.handle()), cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)
    };
    let limit =
        kernel.context_devices().into_iter().map(limit).collect::<Option<Vec<_>>>()?.into_iter().max()?;
    (buffer.size() > limit).then(|| {
        let text = format!(
            "{} has {}, and the device's CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE is {}",
            buffer.id(),
            counted(buffer.size(), "byte"),
            counted(limit, "byte")
        );
        Mismatch::about(*buffer, text)
            .help("declare the parameter as global const, or pass a smaller sub-buffer")
    })
}

fn image(type_name: &str, access: Access, image: Memory) -> Option<Mismatch> {
    const SHAPES: [(&str, ImageShape); 6] = [
        ("image1d_buffer", ImageShape::LineBuffer),
        ("image1d_array", ImageShape::LineArray),
        ("image1d", ImageShape::Line),
        ("image2d_array", ImageShape::PlaneArray),
        ("image2d", ImageShape::Plane),
        ("image3d", ImageShape::Volume),
    ];
    let declared = SHAPES.iter().find(|(name, _)| type_name.contains(name)).map(|(_, shape)| *shape);
    let (id, shape) = (image.id(), image.image_layout()?.shape);
    let text = match (access, image.kernel_access()) {
        _ if declared.is_some_and(|declared| declared != shape) => format!("{id} is a {shape} image"),
        (Access::ReadOnly, Access::WriteOnly) => format!("{id} was created with CL_MEM_WRITE_ONLY"),
        (Access::WriteOnly, Access::ReadOnly) => format!("{id} was created with CL_MEM_READ_ONLY"),
        _ => return None,
    };
    Some(Mismatch::about(*image, text))
}
