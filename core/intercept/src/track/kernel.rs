//! Kernels and the arguments that are set on them.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;

use clgdb_api::{Args, Entry, Handle, Ptr, Word};
use clgdb_model::object::{Detail, ObjectId, ObjectKind};
use clgdb_model::program::{Access, AddressSpace, KernelSignature, Parameter, ParameterKind};
use clgdb_model::shared::{ArgumentRecord, ArgumentState};
use opencl_sys as cl;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::access::{Use, Uses};
use super::indirect::{self, IndirectPointers};
use crate::call::Call;
use crate::checks::threads::interleaving::{self, Lost};
use crate::driver::query;
use crate::publish::{Field, Published, zeroed};
use crate::registry::{Object, ObjectRef, State};
use crate::stack::Stack;
use crate::stages::Stage;

/// What all the kernels of one name share.
pub struct KernelName {
    pub text: &'static Published<String>,
    pub launches: AtomicU64,
}

pub struct KernelState {
    pub name: &'static KernelName,
    /// Known when clang has read the program's source.
    pub signature: Option<&'static Published<KernelSignature>>,
    pub arguments: Vec<Argument>,
    /// From `clSetKernelExecInfo`.
    pub indirect_pointers: IndirectPointers,
    pub lost: Vec<Lost>,
    /// The device that was last found to have enough for it, with these arguments.
    pub fits_local_memory_of: Option<ObjectId>,
    records: Box<[ArgumentRecord<AtomicU64>]>,
}

#[derive(Clone)]
pub struct Argument {
    pub state: ArgumentState,
    pub size: usize,
    /// The value as it was given; for an SVM pointer, the pointer.
    pub bytes: Vec<u8>,
    /// The memory object or sampler, if the value is one. For an SVM pointer, its allocation.
    pub object: Option<ObjectRef>,
    pub set_by: Option<Stack>,
    /// The thread that set it, until a launch has used the value. Else 0.
    pub setter: u32,
}

impl Argument {
    const UNSET: Argument = Argument {
        state: ArgumentState::Unset,
        size: 0,
        bytes: Vec::new(),
        object: None,
        set_by: None,
        setter: 0,
    };

    /// The value as a handle or a pointer.
    pub fn word(&self) -> Option<usize> {
        self.bytes[..].try_into().ok().map(usize::from_ne_bytes)
    }
}

impl KernelState {
    #[inline]
    pub fn parameter(&self, index: usize) -> Option<&'static Parameter> {
        self.signature?.parameters.get(index)
    }

    /// The live memory among the arguments and the declared pointers. Without a signature, only its flags
    /// limit its use.
    pub fn uses(&self) -> Uses {
        let using = |(index, argument): (usize, &Argument)| {
            let object = argument.object?.alive().filter(|object| object.kind() != ObjectKind::Sampler)?;
            let declared = match self.parameter(index).map(|parameter| &parameter.kind) {
                Some(ParameterKind::Pointer { space: AddressSpace::Constant, .. }) => Access::ReadOnly,
                Some(ParameterKind::Pointer { is_const: true, .. }) => Access::ReadOnly,
                Some(ParameterKind::Image(access)) => *access,
                _ => Access::ReadWrite,
            };
            let limits = [declared, object.kernel_access()];
            Some(Use {
                object,
                reads: !limits.contains(&Access::WriteOnly),
                writes: !limits.contains(&Access::ReadOnly),
            })
        };
        let mut uses: Uses = self.arguments.iter().enumerate().filter_map(using).collect();
        for (object, _) in self.indirect_pointers.declared().filter_map(indirect::target_of) {
            let access = object.kernel_access();
            uses.push(Use { object, reads: access != Access::WriteOnly, writes: access != Access::ReadOnly });
        }
        uses
    }

    /// Sets an argument, as `call` asks if there is one.
    #[inline(always)]
    pub fn assign(
        &mut self,
        index: usize,
        (state, size): (ArgumentState, usize),
        bytes: &[u8],
        object: Option<&'static Object>,
        call: Option<&Call>,
    ) {
        if state == ArgumentState::NoValue {
            self.fits_local_memory_of = None;
        }
        self.change(index, |argument| {
            argument.setter = call.map_or(0, |call| call.thread.id());
            overwrite(&mut argument.bytes, bytes);
            (argument.state, argument.size) = (state, size);
            (argument.object, argument.set_by) = (object.map(Object::weak), call.map(|call| call.stack));
        });
        if let (Some(object), Some(signature)) = (object, self.signature) {
            object.record.parameter.set(index as u64);
            object.record.signature.set(signature.address());
        }
    }

    /// A debugger may stop this thread anywhere, so the record counts as unset while it changes.
    #[inline(always)]
    fn change(&mut self, index: usize, change: impl FnOnce(&mut Argument)) {
        let (Some(argument), Some(record)) = (self.arguments.get_mut(index), self.records.get(index)) else {
            return;
        };
        record.state.set(ArgumentState::Unset as u64);
        change(argument);
        record.size.set(argument.size as u64);
        record.set_by.set(argument.set_by.map_or(0, Stack::address));
        record.value.set(match (argument.state, argument.object) {
            (ArgumentState::Object, Some(object)) => object.id.pack(),
            (ArgumentState::SvmPointer, _) => argument.word().unwrap_or(0) as u64,
            _ => argument.bytes.as_ptr() as u64,
        });
        record.state.set(argument.state as u64);
    }
}

/// The usual sizes are copied without a call.
#[inline(always)]
fn overwrite(old: &mut Vec<u8>, new: &[u8]) {
    match (old.len(), new.len()) {
        (4, 4) => old[..4].copy_from_slice(&new[..4]),
        (8, 8) => old[..8].copy_from_slice(&new[..8]),
        _ => new.clone_into(old),
    }
}

/// Names and signatures last, so that a buffer's record can name them after the kernel is gone.
#[derive(Default)]
struct Lasting {
    names: FxHashMap<String, &'static KernelName>,
    signatures: FxHashMap<KernelSignature, &'static Published<KernelSignature>>,
}

fn lasting(
    name: &str,
    signature: Option<&KernelSignature>,
) -> (&'static KernelName, Option<&'static Published<KernelSignature>>) {
    static LASTING: LazyLock<Mutex<Lasting>> = LazyLock::new(Mutex::default);
    let mut all = LASTING.lock();
    let new_name =
        || &*Box::leak(Box::new(KernelName { text: Published::leak(name.into()), launches: zeroed() }));
    let name = *all.names.entry(name.into()).or_insert_with(new_name);
    let keep = |signature: &KernelSignature| {
        *all.signatures.entry(signature.clone()).or_insert_with(|| Published::leak(signature.clone()))
    };
    (name, signature.map(keep))
}

pub fn describe(call: &Call, object: &Object) {
    let info = query::kernel(object.handle());
    let name = query::text(info, cl::CL_KERNEL_FUNCTION_NAME);
    let count = query::value::<u32>(info, cl::CL_KERNEL_NUM_ARGS).unwrap_or(0) as usize;
    let program = object.keeper().and_then(Object::program);
    let interface = program.as_ref().and_then(|program| program.interface(call.config));
    let signature = interface.as_ref().and_then(|interface| interface.kernel(&name));
    install(object, name, signature, count);
    if let Some(mut state) = object.kernel()
        && let Some(original) =
            call.subject().filter(|_| call.entry() == Entry::clCloneKernel).and_then(Object::kernel)
    {
        for (index, argument) in original.arguments.iter().enumerate() {
            state.change(index, |copy| *copy = Argument { setter: 0, ..argument.clone() });
        }
        state.indirect_pointers.clone_from(&original.indirect_pointers);
    }
}

/// Makes `object` a kernel with `count` arguments, none of them set.
pub fn install(object: &Object, name: String, signature: Option<&KernelSignature>, count: usize) {
    // A driver's own macros can make it see another kernel than clang does.
    let (lasting_name, signature) =
        lasting(&name, signature.filter(|signature| signature.parameters.len() == count));
    let state = KernelState {
        name: lasting_name,
        signature,
        arguments: vec![Argument::UNSET; count],
        indirect_pointers: IndirectPointers::default(),
        lost: Vec::new(),
        fits_local_memory_of: None,
        records: (0..count).map(|_| zeroed()).collect(),
    };
    object.record.size.set(count as u64);
    object.record.signature.set(signature.map_or(0, Published::address));
    object.set_signature(signature.map(|signature| &**signature));
    object.record.arguments.set(state.records.as_ptr() as u64);
    object.publish(&Detail::Kernel { name });
    object.set_state(State::Kernel(Box::new(state)));
}

pub const ARGUMENTS: Stage = Stage {
    watches: |entry, _| entry.name().starts_with("clSetKernel"),
    run: |call| {
        let Some(kernel) = call.subject().filter(|_| call.succeeds()) else { return };
        let Some(mut kernel) = kernel.kernel() else { return };
        match *call.args {
            Args::clSetKernelArg { arg_index, arg_size, arg_value, .. } => {
                set_value(call, &mut kernel, arg_index, arg_size, arg_value);
            }
            Args::clSetKernelArgSVMPointer { arg_index, arg_value, .. }
            | Args::clSetKernelArgMemPointerINTEL { arg_index, arg_value, .. }
            | Args::clSetKernelArgDevicePointerEXT { arg_index, arg_value, .. } => {
                let pointer = arg_value.word().to_ne_bytes();
                let target = indirect::target_of(arg_value.word()).map(|(object, _)| object);
                set(
                    call,
                    &mut kernel,
                    arg_index,
                    (ArgumentState::SvmPointer, pointer.len()),
                    &pointer,
                    target,
                );
            }
            Args::clSetKernelExecInfo { param_name, param_value_size, param_value, .. } => {
                kernel.indirect_pointers.set(param_name as u32, param_value_size, param_value);
            }
            _ => {}
        }
    },
};

#[inline]
fn set_value(call: &Call, kernel: &mut KernelState, index: usize, size: usize, value: Ptr<u8>) {
    let Some(bytes) = value.bytes(size) else {
        return set(call, kernel, index, (ArgumentState::NoValue, size), &[], None);
    };
    let may_be_handle = size == size_of::<Handle>()
        && !kernel
            .parameter(index)
            .is_some_and(|parameter| matches!(parameter.kind, ParameterKind::Value(_)));
    let object = may_be_handle.then(|| call.object(value.cast().get()?)).flatten();
    let state = if object.is_some() { ArgumentState::Object } else { ArgumentState::Bytes };
    set(call, kernel, index, (state, size), bytes, object);
}

#[inline]
fn set(
    call: &Call,
    kernel: &mut KernelState,
    index: usize,
    (state, size): (ArgumentState, usize),
    bytes: &[u8],
    object: Option<&'static Object>,
) {
    interleaving::before_set(call, kernel, index, size, bytes);
    kernel.assign(index, (state, size), bytes, object, Some(call));
}
