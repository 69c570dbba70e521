//! Kernels and the arguments that are set on them.

use std::any::Any;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Handle, Ptr};
use clgdb_driver::query;
use clgdb_model::object::{Detail, ObjectId, ObjectKind};
use clgdb_model::program::{Access, AddressSpace, KernelSignature, Parameter, ParameterKind};
use clgdb_model::shared::{ArgumentRecord, ArgumentState};
use opencl_sys as cl;
use smallvec::SmallVec;

use super::allocations::Allocations;
use super::argument::{Argument, Value};
use super::indirect::IndirectPointers;
use super::lost_arguments::{LostArgument, LostArguments};
use super::memory::Memory;
use super::program::Program;
use crate::object_type;
use crate::prototypes::Prototype;
pub use crate::prototypes::Takes;
use crate::publish::{Field, Published, zeroed};
use crate::registry::{Object, Typed};
use crate::stack::Stack;
use crate::sync::Locked;

object_type!(Kernel: ObjectKind::Kernel);

/// No device of the full profile has a smaller `CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE`.
const LEAST_CONSTANT_LIMIT: u64 = 64 << 10;

pub struct KernelState {
    pub arguments: Vec<Argument>,
    /// From `clSetKernelExecInfo`.
    pub indirect_pointers: IndirectPointers,
    /// The device that was last found to have enough local memory for it, with these arguments.
    pub fits_local_memory_of: Option<ObjectId>,
    /// Its counterpart that checks itself on the device, which the layer above keeps here.
    pub twin: Option<Box<dyn Any + Send>>,
    lost: LostArguments,
    records: Box<[ArgumentRecord<AtomicU64>]>,
}

/// A command's use of one memory object.
#[derive(Clone, Copy)]
pub struct Use {
    pub object: Memory,
    /// For a launch: that the parameter and the object's flags allow it.
    pub reads: bool,
    pub writes: bool,
}

pub type Uses = SmallVec<[Use; 4]>;

/// The call that sets an argument.
#[derive(Clone, Copy)]
pub(crate) struct Setter {
    pub thread: u32,
    pub stack: Stack,
    /// Whether to remember another thread's value that it replaces.
    pub notes_losses: bool,
}

impl Kernel {
    /// Gives it `count` arguments, none of them set.
    pub(crate) fn describe(self, prototype: &'static Prototype, count: usize) {
        let state = KernelState {
            arguments: vec![Argument::UNSET; count],
            indirect_pointers: IndirectPointers::default(),
            fits_local_memory_of: None,
            twin: None,
            lost: LostArguments::default(),
            records: (0..count).map(|_| zeroed()).collect(),
        };
        self.record().size.set(count as u64);
        self.record().signature.set(prototype.signature.map_or(0, Published::address));
        self.record().arguments.set(state.records.as_ptr() as u64);
        self.object().0.prototype.set(Some(prototype));
        self.publish(&Detail::Kernel { name: prototype.name.to_string() });
        self.set_state(state);
    }

    #[inline]
    pub fn state(self) -> Option<Locked<KernelState>> {
        self.lock_state()
    }

    #[inline]
    pub(crate) fn prototype(self) -> Option<&'static Prototype> {
        self.object().0.prototype.get()
    }

    #[inline]
    pub fn name(self) -> &'static str {
        self.prototype().map_or("", |prototype| prototype.name)
    }

    /// Known when clang has read the program's source.
    #[inline]
    pub fn signature(self) -> Option<&'static KernelSignature> {
        self.prototype()?.signature.map(|signature| &**signature)
    }

    #[inline]
    pub fn parameter(self, index: usize) -> Option<&'static Parameter> {
        self.signature()?.parameters.get(index)
    }

    #[inline]
    pub fn takes(self, index: usize) -> Option<Takes> {
        self.prototype()?.takes.get(index).copied()
    }

    /// Whether the value of a `clSetKernelArg` is right beyond doubt. `find` gives a handle's object, dead or alive.
    pub fn plainly_takes(
        self,
        index: usize,
        size: usize,
        value: Ptr<u8>,
        find: impl Fn(Handle) -> Option<Object>,
    ) -> bool {
        self.plain_value(index, size, value, find).is_some()
    }

    /// The value to record, if the kernel [plainly takes](Kernel::plainly_takes) it.
    #[inline(always)]
    pub(crate) fn plain_value(
        self,
        index: usize,
        size: usize,
        value: Ptr<u8>,
        find: impl Fn(Handle) -> Option<Object>,
    ) -> Option<Value> {
        let takes = self.takes(index);
        let Some(bytes) = value.bytes(size) else {
            let fits = takes.is_none_or(|takes| takes == Takes::LocalMemory && value.is_null() && size > 0);
            return fits.then_some(Value { state: ArgumentState::NoValue, size, bytes: &[], object: None });
        };
        let word = bytes.try_into().ok().map(|word| Handle(usize::from_ne_bytes(word)));
        let found = match word {
            Some(word) if may_be_address(word) || !matches!(takes, Some(Takes::Value(_))) => find(word),
            _ => None,
        };
        let Some(object) = found else {
            let fits = match takes {
                Some(takes) => matches!(takes, Takes::Value(own) if own as usize == size),
                None => !word.is_some_and(may_be_address),
            };
            return fits.then_some(Value { state: ArgumentState::Bytes, size, bytes, object: None });
        };
        let fits = match takes {
            Some(Takes::Buffer) => object.kind() == ObjectKind::Buffer,
            Some(Takes::ConstantBuffer) => {
                object.kind() == ObjectKind::Buffer && object.record().size.get() <= LEAST_CONSTANT_LIMIT
            }
            Some(Takes::Sampler) => object.kind() == ObjectKind::Sampler,
            Some(_) => false,
            None => object.kind().is_memory(),
        };
        let is_plain = fits && object.is_alive() && object.shares_context_with(*self);
        is_plain.then_some(Value { state: ArgumentState::Object, size, bytes, object: Some(object) })
    }

    pub fn argument_count(self) -> usize {
        self.record().size.get() as usize
    }

    pub fn arguments(self) -> Vec<Argument> {
        self.state().map_or_else(Vec::new, |state| state.arguments.clone())
    }

    /// `1 (gain)`, or the number alone if neither clang nor the driver knows the name.
    pub fn argument_label(self, index: usize) -> String {
        let name = match self.parameter(index) {
            Some(parameter) => parameter.name.clone(),
            None => query::text(query::parameter(self.handle(), index), cl::CL_KERNEL_ARG_NAME),
        };
        if name.is_empty() { index.to_string() } else { format!("{index} ({name})") }
    }

    /// `argument 1 (gain) of kernel paint`.
    pub fn argument_title(self, index: usize) -> String {
        format!("argument {} of kernel {}", self.argument_label(index), self.name())
    }

    pub fn program(self) -> Option<Program> {
        self.keeper()?.cast()
    }

    /// How often kernels with this name have been launched.
    pub fn launch_count(self) -> u64 {
        self.prototype().map_or(0, |prototype| prototype.launches.load(Relaxed))
    }

    /// Counts a launch, and gives its number.
    #[inline]
    pub fn count_launch(self) -> u64 {
        self.prototype().map_or(0, |prototype| prototype.launches.fetch_add(1, Relaxed) + 1)
    }

    /// For a launch that has failed.
    pub fn uncount_launch(self) {
        self.prototype().inspect(|prototype| _ = prototype.launches.fetch_sub(1, Relaxed));
    }

    /// The live memory among the arguments and the declared pointers. Without a signature, only its flags
    /// limit its use.
    #[inline]
    pub fn uses(self, allocations: &Allocations) -> Uses {
        let mut uses = Uses::new();
        let Some(state) = self.state() else { return uses };
        let mut add = |object: Memory, declared| {
            let limits = [declared, object.kernel_access()];
            let (reads, writes) = (!limits.contains(&Access::WriteOnly), !limits.contains(&Access::ReadOnly));
            uses.push(Use { object, reads, writes });
        };
        for (index, argument) in state.arguments.iter().enumerate() {
            argument.live().inspect(|object| add(*object, self.declared_access(index)));
        }
        for (object, _) in state.indirect_pointers.declared().filter_map(|it| allocations.target_of(it)) {
            add(object, Access::ReadWrite);
        }
        uses
    }

    #[inline]
    fn declared_access(self, index: usize) -> Access {
        match self.parameter(index).map(|parameter| &parameter.kind) {
            Some(ParameterKind::Pointer { space: AddressSpace::Constant, .. }) => Access::ReadOnly,
            Some(ParameterKind::Pointer { is_const: true, .. }) => Access::ReadOnly,
            Some(ParameterKind::Image(access)) => *access,
            _ => Access::ReadWrite,
        }
    }

    #[inline(always)]
    pub(crate) fn set_argument(self, index: usize, value: Value, setter: Option<Setter>) {
        let Some(mut state) = self.state() else { return };
        let KernelState { arguments, records, lost, fits_local_memory_of, .. } = &mut *state;
        let (Some(argument), Some(record)) = (arguments.get_mut(index), records.get(index)) else { return };
        if let Some(setter) = setter
            && (![0, setter.thread].contains(&argument.setter) || !lost.is_empty())
        {
            note_replacement(lost, index, argument, value.size, value.bytes, setter);
        }
        if value.state == ArgumentState::NoValue {
            *fits_local_memory_of = None;
        }
        (argument.setter, argument.set_by) = (setter.map_or(0, |it| it.thread), setter.map(|it| it.stack));
        argument.set(record, value);
        if let (Some(object), Some(signature)) = (value.object, self.prototype().and_then(|it| it.signature))
        {
            object.record().parameter.set(index as u64);
            object.record().signature.set(signature.address());
        }
    }

    /// For an argument that an unknown function has set.
    pub fn forget_argument(self, index: usize) {
        self.set_argument(
            index,
            Value { state: ArgumentState::Unset, size: 0, bytes: &[], object: None },
            None,
        );
    }

    /// For a clone.
    pub(crate) fn copy_arguments_from(self, original: Kernel) {
        let given = original.state().map(|state| (state.arguments.clone(), state.indirect_pointers.clone()));
        let (Some((arguments, pointers)), Some(mut state)) = (given, self.state()) else { return };
        let state = &mut *state;
        for ((copy, record), argument) in state.arguments.iter_mut().zip(&state.records).zip(arguments) {
            copy.change(record, |copy| *copy = Argument { setter: 0, ..argument });
        }
        state.indirect_pointers = pointers;
    }

    /// Notes that a thread's launch uses the arguments. Gives a value that a thread has launched without.
    #[inline]
    pub fn use_arguments(self, thread: u32, stack: Stack) -> Option<LostArgument> {
        let state = &mut *self.state()?;
        state.arguments.iter_mut().for_each(|argument| argument.setter = 0);
        if state.lost.is_empty() { None } else { state.lost.note_launch(&state.arguments, thread, stack) }
    }
}

/// Few numbers look like the address of an object, so few cost a look-up.
#[inline]
fn may_be_address(handle: Handle) -> bool {
    (1 << 20..1 << 47).contains(&handle.0) && handle.0.is_multiple_of(8)
}

#[inline(never)]
fn note_replacement(
    lost: &mut LostArguments,
    index: usize,
    old: &Argument,
    size: usize,
    bytes: &[u8],
    setter: Setter,
) {
    lost.note_set(index, setter.thread);
    if setter.notes_losses && ![0, setter.thread].contains(&old.setter) && !old.holds(size, bytes) {
        lost.add(index, old.clone(), (setter.thread, setter.stack));
    }
}
