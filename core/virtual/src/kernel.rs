//! Kernel objects and their arguments.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use clgdb_api::{Args, Handle, Ptr, PtrMut};
use clgdb_compiler::request::KernelDetails;
use clgdb_model::launch::Sampler as Modes;
use clgdb_model::object::ObjectKind;
use clgdb_model::program::{Access, AddressSpace, KernelSignature, Parameter, ParameterKind};
use clgdb_rules::facts::kernel_access;
use clgdb_rules::launch::KernelLimits;
use opencl_sys as cl;
use parking_lot::Mutex;

use crate::device;
use crate::handles::{self, Identity};
use crate::memory::Memory;
use crate::platform::platform;
use crate::program::Program;
use crate::reply::{DONE, Refusal, Reply, answer, many, one, require, text, unknown_query};
use crate::sampler::Sampler;

pub struct Kernel {
    identity: Identity,
    pub program: Arc<Program>,
    pub executable: Arc<clgdb_runtime::Program>,
    pub signature: KernelSignature,
    details: KernelDetails,
    pub arguments: Mutex<Vec<Option<Argument>>>,
}

#[derive(Clone)]
pub enum Argument {
    Value(Vec<u8>),
    Null,
    /// An argument does not keep its object alive.
    Memory(Weak<Memory>),
    Svm(usize),
    /// This many bytes.
    Local(usize),
    Sampler(Modes),
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.kernels.fetch_sub(1, Relaxed);
    }
}

impl Kernel {
    fn new(program: &Arc<Program>, symbol: &str) -> Result<Arc<Kernel>, Refusal> {
        let executable = program.executable()?;
        let front_end = executable.front_end().map_err(|_| cl::CL_INVALID_PROGRAM_EXECUTABLE)?;
        let found = front_end.linkage.kernels.iter().find(|(_, details)| details.symbol == symbol);
        let found = found
            .and_then(|(name, details)| Some((front_end.interface.kernel(name)?.clone(), details.clone())));
        let (signature, details) = found.ok_or(cl::CL_INVALID_KERNEL_NAME)?;
        program.kernels.fetch_add(1, Relaxed);
        Ok(handles::create(ObjectKind::Kernel, program.context.handle(), |identity| Kernel {
            identity,
            program: program.clone(),
            executable,
            arguments: vec![None; signature.parameters.len()].into(),
            signature,
            details,
        }))
    }

    pub fn create(program: &Arc<Program>, name: Ptr<u8>) -> Reply {
        require(!name.is_null(), cl::CL_INVALID_VALUE)?;
        Ok(handles::retain(Kernel::new(program, &name.text())?.identity.handle))
    }

    pub fn create_all(
        program: &Arc<Program>,
        room: usize,
        kernels: PtrMut<Handle>,
        count: PtrMut<u32>,
    ) -> Reply {
        let names = program.kernel_names()?;
        require(kernels.is_null() || room >= names.len(), cl::CL_INVALID_VALUE)?;
        for (at, name) in names.iter().enumerate().filter(|_| !kernels.is_null()) {
            kernels.nth(at).set(Handle(handles::retain(Kernel::new(program, name)?.identity.handle)));
        }
        count.set(names.len() as u32);
        DONE
    }

    pub fn duplicate(&self) -> Reply {
        let copy = Kernel::new(&self.program, &self.details.symbol)?;
        *copy.arguments.lock() = self.arguments.lock().clone();
        Ok(handles::retain(copy.identity.handle))
    }

    fn parameter(&self, index: usize) -> Result<&Parameter, Refusal> {
        Ok(self.signature.parameters.get(index).ok_or(cl::CL_INVALID_ARG_INDEX)?)
    }

    pub fn set_argument(&self, index: usize, size: usize, value: Ptr<u8>) -> Reply {
        let parameter = self.parameter(index)?;
        let handle = || {
            require(size == size_of::<Handle>(), cl::CL_INVALID_ARG_SIZE)?;
            Ok::<_, Refusal>(value.cast::<Handle>().get())
        };
        let is_own =
            |handle| handles::describe(handle).is_some_and(|(_, own)| own == self.program.context.handle());
        let memory = |handle, is_image: bool| {
            let memory =
                handles::find::<Memory>(handle).filter(|it| it.image.is_some() == is_image && is_own(handle));
            memory.ok_or(cl::CL_INVALID_MEM_OBJECT)
        };
        let argument = match &parameter.kind {
            ParameterKind::Value(ty) => {
                require(!value.is_null(), cl::CL_INVALID_ARG_VALUE)?;
                require(size as u64 == ty.size(), cl::CL_INVALID_ARG_SIZE)?;
                Argument::Value(value.bytes(size).ok_or(cl::CL_INVALID_ARG_VALUE)?.into())
            }
            ParameterKind::Pointer { space: AddressSpace::Local, .. } => {
                require(value.is_null(), cl::CL_INVALID_ARG_VALUE)?;
                require(size > 0, cl::CL_INVALID_ARG_SIZE).map(|()| Argument::Local(size))?
            }
            ParameterKind::Pointer { .. } => match handle()? {
                None | Some(Handle::NULL) => Argument::Null,
                Some(handle) => Argument::Memory(Arc::downgrade(&memory(handle, false)?)),
            },
            ParameterKind::Image(access) => {
                let image = memory(handle()?.ok_or(cl::CL_INVALID_ARG_VALUE)?, true)?;
                require(
                    [*access, Access::ReadWrite].contains(&kernel_access(image.flags)),
                    cl::CL_INVALID_ARG_VALUE,
                )?;
                Argument::Memory(Arc::downgrade(&image))
            }
            ParameterKind::Sampler => {
                let handle = handle()?.ok_or(cl::CL_INVALID_ARG_VALUE)?;
                Argument::Sampler(
                    handles::find::<Sampler>(handle)
                        .filter(|_| is_own(handle))
                        .ok_or(cl::CL_INVALID_SAMPLER)?
                        .modes,
                )
            }
            ParameterKind::Other => return Err(cl::CL_INVALID_ARG_VALUE.into()),
        };
        self.arguments.lock()[index] = Some(argument);
        DONE
    }

    pub fn set_pointer(&self, index: usize, address: usize) -> Reply {
        let kind = &self.parameter(index)?.kind;
        let is_pointer =
            matches!(kind, ParameterKind::Pointer { space, .. } if *space != AddressSpace::Local);
        let is_known = address == 0 || self.program.context.allocation_at(address).is_some();
        require(is_pointer && is_known, cl::CL_INVALID_ARG_VALUE)?;
        self.arguments.lock()[index] =
            Some(if address == 0 { Argument::Null } else { Argument::Svm(address) });
        DONE
    }

    /// A launch may reach all of its context's SVM, so nothing has to be kept.
    pub fn set_execution_info(&self, name: u32, size: usize, value: Ptr<u8>) -> Reply {
        require(device::limit(cl::CL_DEVICE_SVM_CAPABILITIES) != 0, cl::CL_INVALID_OPERATION)?;
        match name {
            cl::CL_KERNEL_EXEC_INFO_SVM_PTRS
                if size.is_multiple_of(size_of::<usize>()) && (size == 0 || !value.is_null()) =>
            {
                DONE
            }
            cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM if size == size_of::<u32>() && !value.is_null() => {
                require(value.cast().get() == Some(cl::CL_FALSE), cl::CL_INVALID_OPERATION).map(|()| 0)
            }
            _ => Err(cl::CL_INVALID_VALUE.into()),
        }
    }

    pub fn limits(&self) -> KernelLimits {
        let device = &platform().device;
        let local = |argument: &Option<Argument>| {
            if let Some(Argument::Local(size)) = argument { *size as u64 } else { 0 }
        };
        let units = &self.executable.source().units;
        KernelLimits {
            required_group: self.signature.required_group_size,
            most_items: device.max_work_group_size,
            local_bytes: self
                .arguments
                .lock()
                .iter()
                .map(local)
                .fold(self.details.local_bytes, u64::saturating_add),
            may_be_uneven: device.non_uniform_groups
                && units.iter().all(|unit| clgdb_rules::launch::allows_uneven_groups(&unit.options, None)),
        }
    }

    pub fn sub_group_size(&self) -> u64 {
        self.details
            .required_sub_group_size
            .filter(|size| *size > 0)
            .unwrap_or(platform().profile.sub_group_size.into())
    }

    pub fn info(&self, args: &Args) -> Reply {
        answer(args, |query| {
            Ok(match query {
                cl::CL_KERNEL_FUNCTION_NAME => text(&self.details.symbol),
                cl::CL_KERNEL_NUM_ARGS => one(self.signature.parameters.len() as u32),
                cl::CL_KERNEL_REFERENCE_COUNT => one(self.identity.references()),
                cl::CL_KERNEL_CONTEXT => one(self.program.context.handle()),
                cl::CL_KERNEL_PROGRAM => one(self.program.identity.handle),
                cl::CL_KERNEL_ATTRIBUTES => text(&self.details.attributes),
                _ => return unknown_query(),
            })
        })
    }

    pub fn parameter_info(&self, args: &Args, index: usize) -> Reply {
        let (parameter, (type_name, qualifiers)) = (self.parameter(index)?, &self.details.types[index]);
        require(self.program.describes_parameters(), cl::CL_KERNEL_ARG_INFO_NOT_AVAILABLE)?;
        answer(args, |query| {
            Ok(match query {
                cl::CL_KERNEL_ARG_NAME => text(&parameter.name),
                cl::CL_KERNEL_ARG_TYPE_NAME => text(type_name),
                cl::CL_KERNEL_ARG_ADDRESS_QUALIFIER => one(match parameter.kind {
                    ParameterKind::Pointer { space: AddressSpace::Local, .. } => {
                        cl::CL_KERNEL_ARG_ADDRESS_LOCAL
                    }
                    ParameterKind::Pointer { space: AddressSpace::Constant, .. } => {
                        cl::CL_KERNEL_ARG_ADDRESS_CONSTANT
                    }
                    ParameterKind::Pointer { .. } | ParameterKind::Image(_) => {
                        cl::CL_KERNEL_ARG_ADDRESS_GLOBAL
                    }
                    _ => cl::CL_KERNEL_ARG_ADDRESS_PRIVATE,
                }),
                cl::CL_KERNEL_ARG_ACCESS_QUALIFIER => one(match parameter.kind {
                    ParameterKind::Image(Access::ReadOnly) => cl::CL_KERNEL_ARG_ACCESS_READ_ONLY,
                    ParameterKind::Image(Access::WriteOnly) => cl::CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                    ParameterKind::Image(Access::ReadWrite) => cl::CL_KERNEL_ARG_ACCESS_READ_WRITE,
                    _ => cl::CL_KERNEL_ARG_ACCESS_NONE,
                }),
                cl::CL_KERNEL_ARG_TYPE_QUALIFIER => {
                    let bits = [
                        ("const", cl::CL_KERNEL_ARG_TYPE_CONST),
                        ("restrict", cl::CL_KERNEL_ARG_TYPE_RESTRICT),
                        ("volatile", cl::CL_KERNEL_ARG_TYPE_VOLATILE),
                    ];
                    one(bits
                        .iter()
                        .filter(|(word, _)| qualifiers.contains(word))
                        .map(|(_, bit)| u64::from(*bit))
                        .sum::<u64>())
                }
                _ => return unknown_query(),
            })
        })
    }

    pub fn work_group_info(&self, args: &Args) -> Reply {
        let limits = self.limits();
        answer(args, |query| {
            Ok(match query {
                cl::CL_KERNEL_WORK_GROUP_SIZE => one(limits.most_items),
                cl::CL_KERNEL_COMPILE_WORK_GROUP_SIZE => one(limits.required_group.unwrap_or_default()),
                cl::CL_KERNEL_LOCAL_MEM_SIZE => one(limits.local_bytes),
                cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
                    one(self.sub_group_size().min(limits.most_items))
                }
                cl::CL_KERNEL_PRIVATE_MEM_SIZE => one(0u64),
                _ => return unknown_query(),
            })
        })
    }

    pub fn sub_group_info(&self, args: &Args, input: Ptr<u64>, input_size: usize) -> Reply {
        let (size, most) = (self.sub_group_size(), platform().device.max_work_group_size);
        let (room, count) =
            (args.word("param_value_size").unwrap_or(0) / size_of::<u64>(), input_size / size_of::<u64>());
        let items = || {
            require(!input.is_null() && (1..=3).contains(&count), cl::CL_INVALID_VALUE)?;
            Ok::<_, Refusal>(input.items(count).fold(1, u64::saturating_mul))
        };
        answer(args, |query| {
            // The debugger needs the width even of a device that has no sub-group functions.
            require(
                device::has_sub_groups() || query == cl::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE,
                cl::CL_INVALID_OPERATION,
            )?;
            Ok(match query {
                cl::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => one(items().map(|_| size)?),
                cl::CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => one(items()?.div_ceil(size)),
                cl::CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                    let width = items()?.saturating_mul(size);
                    many(&(if width <= most { [width, 1, 1] } else { [0; 3] })[..room.clamp(1, 3)])
                }
                cl::CL_KERNEL_MAX_NUM_SUB_GROUPS => one(most.div_ceil(size)),
                cl::CL_KERNEL_COMPILE_NUM_SUB_GROUPS => one(0u64),
                cl::CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
                    one(self.details.required_sub_group_size.unwrap_or(0))
                }
                _ => return unknown_query(),
            })
        })
    }
}
