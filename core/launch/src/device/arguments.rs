//! Gives a twin the arguments of the application's kernel, and tells it what memory they lead to.

use std::sync::{Arc, Weak};

use clgdb_api::{Args, Handle, Ptr};
use clgdb_driver::{self as driver, Owned};
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::device::{self as abi, Extent, Extra, Twin, allocation_table, image_word};
use clgdb_kernel_abi::images::SamplerModes;
use clgdb_model::finding::{Checks, Kind};
use clgdb_model::launch::{ImageLayout, Sampler};
use clgdb_model::object::ObjectId;
use clgdb_model::program::{Access, AddressSpace, Parameter, ParameterKind};
use clgdb_model::shared::ArgumentState;
use clgdb_objects::kinds::argument::Argument;
use clgdb_objects::kinds::indirect::IndirectPointers;
use clgdb_objects::{Call, Kernel, Memory, Object, Queue, Stack};

use super::maps::{Contents, Lease, Map, Maps};
use super::premises::{self, Place};
use super::shadows::{CELL_BYTES, Loan};
use super::twin::BuiltTwin;
use crate::candidate::Candidate;
use crate::kernel_copy::{declare_like_original, set_like_original};
use crate::memory::allocation_under;

/// What an argument or an entry of the allocation table leads to. It outlasts the object, for a later finding.
#[derive(Clone, Copy)]
pub enum Target {
    /// A null pointer, or a value.
    Nothing,
    Sampler(Sampler),
    /// This many bytes.
    Local(u64),
    Memory {
        id: ObjectId,
        created: Option<Stack>,
        /// Where its [`Place`] starts.
        start: u64,
        size: u64,
        offset: u64,
        access: Access,
    },
    Image {
        id: ObjectId,
        created: Option<Stack>,
        layout: ImageLayout,
    },
    /// The host's own memory, whose bounds are unknown.
    Host,
}

impl Target {
    fn memory((object, offset): (Memory, u64)) -> Target {
        let (id, created) = (object.id(), object.created());
        Target::Memory {
            id,
            created,
            start: Place::of(object).bytes.start,
            size: object.logical_size(),
            offset,
            access: object.kernel_access(),
        }
    }

    fn extent(self) -> Extent {
        match self {
            Target::Nothing | Target::Sampler(_) | Target::Image { .. } => Extent::NULL,
            Target::Local(size) => Extent::new(size, 0, Access::ReadWrite),
            Target::Memory { size, offset, access, .. } => Extent::new(size, offset, access),
            Target::Host => Extent::UNBOUNDED,
        }
    }
}

/// The kernel's arguments at one launch, and the memory that the launch may reach.
pub struct Reach {
    arguments: Vec<Argument>,
    indirect: IndirectPointers,
    /// One for each parameter, and then one for each entry of `table`.
    pub targets: Vec<Target>,
    table: Vec<u64>,
    /// The arguments that may have unwritten bytes, by parameter.
    unwritten: Vec<(usize, Memory)>,
    /// Likewise.
    pub leases: Vec<(usize, Lease)>,
}

fn is_written(call: &Call, object: Memory) -> bool {
    let bytes = object.root_offset()..object.root_offset() + object.logical_size();
    call.process.initialized(object).is_none_or(|known| known.covers(bytes))
}

impl Reach {
    pub fn of(call: &Call, candidate: &Candidate, twin: &BuiltTwin) -> Result<Reach, Unsupported> {
        let given = candidate.kernel.state().map(|it| (it.arguments.clone(), it.indirect_pointers.clone()));
        let (arguments, indirect) = given.ok_or_else(|| Unsupported::new("it has been released"))?;
        call.process.require_all_in_sight()?;
        indirect.require_known()?;
        let target = |(parameter, argument): (&Parameter, &Argument)| {
            target_of(call, candidate, parameter, argument)
                .map_err(|why| Unsupported::new(format!("argument {} {why}", parameter.name)))
        };
        let targets =
            twin.signature.parameters.iter().zip(&arguments).map(target).collect::<Result<_, _>>()?;
        let objects = arguments.iter().enumerate().filter(|_| call.config.checks(Kind::Uninitialized));
        let objects = objects.filter_map(|(at, argument)| Some((at, premises::pointee(call, argument)?.0)));
        let unwritten = objects.filter(|(_, object)| !is_written(call, *object)).collect();
        let mut reach =
            Reach { arguments, indirect, targets, unwritten, table: Vec::new(), leases: Vec::new() };
        if twin.code.follows_pointers {
            reach.add_allocations(call, candidate)?;
        }
        Ok(reach)
    }

    /// Those of `checks` that could find something in this launch. `uninitialized` has to note what a launch writes, so
    /// it stays for any buffer with unwritten bytes, even one that is not read.
    pub fn at_stake(&self, twin: &BuiltTwin, checks: Checks) -> Checks {
        let Twin { reads_only_written, follows_pointers, ref gaps, .. } = twin.code;
        match reads_only_written && !follows_pointers && gaps.is_empty() && self.unwritten.is_empty() {
            true => checks.without(Kind::Uninitialized),
            false => checks,
        }
    }

    /// Gets a map for each argument that has unwritten bytes, and tells whether the twin can follow them all.
    pub fn borrow_maps(
        &mut self,
        call: &Call,
        twin: &BuiltTwin,
        maps: &Maps,
        queue: Queue,
        may: impl Fn() -> bool,
    ) -> bool {
        for (parameter, object) in self.unwritten.iter().copied() {
            if !twin.code.extras.contains(&Extra::Map { parameter }) {
                continue;
            }
            // The rows of an image may have gaps in its buffer.
            let is_plain = !object.is_image() || object.parent().is_none();
            let known = call.process.initialized(object).filter(|_| is_plain && may());
            match known.map_or(Contents::Unknown, |known| maps.lend(known, object, queue)) {
                Contents::Written => {}
                Contents::Lent(lease) => self.leases.push((parameter, lease)),
                Contents::Unknown => {
                    self.leases.clear();
                    return false;
                }
            }
        }
        true
    }

    fn lease(&self, parameter: usize) -> Option<&Lease> {
        self.leases.iter().find(|(own, _)| *own == parameter).map(|(_, lease)| lease)
    }

    /// Programs often leave SVM undeclared, so all of the context's counts.
    fn add_allocations(&mut self, call: &Call, candidate: &Candidate) -> Result<(), Unsupported> {
        let may_use_host =
            candidate.device.has_system_svm() && self.indirect.uses_system_memory != Some(false);
        if may_use_host || call.process.has_unknown_calls() {
            return Err(Unsupported::new("its stored pointers may lead to memory of unknown size"));
        }
        let allocations = &call.process.allocations;
        let shared = allocations.all().into_iter().filter(|it| it.shares_context_with(*candidate.queue));
        let addressed = self.indirect.declared().filter_map(|pointer| {
            let (object, offset) = allocations.target_of(pointer).filter(|(object, _)| object.is_buffer())?;
            Some((pointer as u64 - offset, object))
        });
        let all: Vec<_> = shared.map(|object| (object.handle().0 as u64, object)).chain(addressed).collect();
        self.table =
            allocation_table(all.iter().map(|(start, it)| (*start, it.logical_size(), it.kernel_access())));
        self.targets.extend(all.iter().map(|(_, object)| Target::memory((*object, 0))));
        Ok(())
    }
}

fn target_of(
    call: &Call,
    candidate: &Candidate,
    parameter: &Parameter,
    argument: &Argument,
) -> Result<Target, &'static str> {
    const DEAD: &str = "is not a live object that clgdb knows";
    let object = || argument.live::<Memory>().ok_or(DEAD);
    Ok(match &parameter.kind {
        ParameterKind::Value(_) => Target::Nothing,
        ParameterKind::Sampler => {
            Target::Sampler(argument.live().and_then(clgdb_objects::Sampler::info).ok_or("is not a sampler")?)
        }
        ParameterKind::Other => argument.live::<Object>().map(|_| Target::Nothing).ok_or(DEAD)?,
        ParameterKind::Image(_) => {
            let image = object()?;
            let layout = image.image_layout().ok_or("is not an image")?;
            Target::Image { id: image.id(), created: image.created(), layout }
        }
        ParameterKind::Pointer { space: AddressSpace::Local, .. } => Target::Local(argument.size as u64),
        ParameterKind::Pointer { .. } if argument.word().is_none_or(|word| word == 0) => Target::Nothing,
        ParameterKind::Pointer { .. } if argument.state == ArgumentState::SvmPointer => {
            match call.process.allocations.target_of(argument.word().unwrap_or(0)) {
                Some(target) => Target::memory(target),
                None if candidate.device.has_system_svm() && !call.process.has_unknown_calls() => {
                    Target::Host
                }
                None => return Err("points outside every SVM allocation"),
            }
        }
        ParameterKind::Pointer { .. } => {
            let buffer = Some(object()?).filter(|object| object.is_buffer()).ok_or("is not a buffer")?;
            Target::memory(allocation_under(call.process, buffer).unwrap_or((buffer, 0)))
        }
    })
}

/// The twin's counterpart of one of the application's kernel objects. It remembers what the driver has, so that
/// only changes are set.
pub struct TwinKernel {
    kernel: Owned,
    program: Arc<Owned>,
    arguments: Vec<Option<Argument>>,
    extents: Vec<Option<Extent>>,
    /// Each parameter's map, once one has been set. It stays known, so that no other can have its address.
    maps: Vec<Option<(Weak<Map>, u64)>>,
    /// A log is kept alive here, so that no other buffer can have its handle.
    log: Option<Arc<Owned>>,
    tag: Option<u32>,
    /// Likewise, but without keeping its memory.
    shadow: Weak<Owned>,
    starts: Vec<[u64; 2]>,
    table: Option<(Vec<u64>, Owned)>,
    indirect: IndirectPointers,
}

impl TwinKernel {
    /// For this thread alone, until [`put_back`](TwinKernel::put_back). Meanwhile another thread makes its own.
    pub fn take(original: Kernel, twin: &BuiltTwin, program: Arc<Owned>) -> Result<Box<TwinKernel>, i32> {
        let kept = original.state().and_then(|mut state| state.twin.take());
        let kept = kept.and_then(|kept| kept.downcast::<TwinKernel>().ok());
        if let Some(kept) = kept.filter(|kept| Arc::ptr_eq(&kept.program, &program)) {
            return Ok(kept);
        }
        let count = twin.signature.parameters.len();
        Ok(Box::new(TwinKernel {
            kernel: driver::create_kernel(program.handle(), &twin.signature.name)?,
            program,
            arguments: vec![None; count],
            extents: vec![None; count],
            maps: vec![None; count],
            log: None,
            tag: None,
            shadow: Weak::new(),
            starts: Vec::new(),
            table: None,
            indirect: IndirectPointers::default(),
        }))
    }

    pub fn put_back(self: Box<Self>, original: Kernel) {
        let _replaced = original.state().map(|mut state| state.twin.replace(self));
    }

    pub fn handle(&self) -> Handle {
        self.kernel.handle()
    }

    pub fn set_arguments(
        &mut self,
        twin: &BuiltTwin,
        reach: &Reach,
        log: &Arc<Owned>,
        tag: u32,
        loan: &Loan,
    ) -> Result<(), i32> {
        let kernel = self.handle();
        for (index, (known, argument)) in self.arguments.iter_mut().zip(&reach.arguments).enumerate() {
            if !known.as_ref().is_some_and(|known| known.is_same(argument)) {
                let flagged = twin.code.flagged.iter().find(|it| it.object == abi::Object::Parameter(index));
                let flags = flagged.map_or(0, |flagged| argument.size.div_ceil(flagged.unit as usize));
                set_like_original(
                    kernel,
                    index,
                    &Argument { size: argument.size + flags, ..argument.clone() },
                )?;
                *known = Some(argument.clone());
            }
        }
        for (index, extra) in (reach.arguments.len()..).zip(&twin.code.extras) {
            match *extra {
                Extra::Log if !self.log.as_ref().is_some_and(|known| Arc::ptr_eq(known, log)) => {
                    driver::set_argument(kernel, index, &log.handle())?;
                    self.log = Some(log.clone());
                }
                Extra::Launch if self.tag.replace(tag) != Some(tag) => {
                    driver::set_argument(kernel, index, &tag)?
                }
                Extra::Extent { parameter } => {
                    let extent = reach.targets[parameter].extent();
                    let extent = if reach.lease(parameter).is_some() { extent.with_gaps() } else { extent };
                    if self.extents[parameter].replace(extent) != Some(extent) {
                        driver::set_argument(kernel, index, &extent)?;
                    }
                }
                Extra::Sampler { parameter } => {
                    if let Target::Sampler(sampler) = &reach.targets[parameter] {
                        driver::set_argument(kernel, index, &SamplerModes::of(*sampler).0)?;
                    }
                }
                Extra::Image { parameter } => {
                    if let Target::Image { layout, .. } = &reach.targets[parameter] {
                        driver::set_argument(kernel, index, &image_word(parameter, layout))?;
                    }
                }
                Extra::Allocations if self.table.as_ref().is_none_or(|(known, _)| *known != reach.table) => {
                    let buffer =
                        driver::create_buffer_from(twin.context, bytemuck::cast_slice(&reach.table))?;
                    driver::set_argument(kernel, index, &buffer.handle())?;
                    self.table = Some((reach.table.clone(), buffer));
                }
                Extra::Shadow => {
                    let buffer = &loan.shadow.as_ref().ok_or(opencl_sys::CL_INVALID_MEM_OBJECT)?.buffer;
                    if self.shadow.as_ptr() != Arc::as_ptr(buffer) {
                        driver::set_argument(kernel, index, &buffer.handle())?;
                        self.shadow = Arc::downgrade(buffer);
                    }
                }
                Extra::Stamp => {
                    let stamp = loan.shadow.as_ref().map_or(1, |shadow| shadow.stamp);
                    driver::set_argument(
                        kernel,
                        index,
                        &[stamp, loan.layout.item_bits, loan.layout.local_cells as u32, 0],
                    )?;
                }
                Extra::LocalCells => {
                    let (arg_size, arg_value) =
                        ((loan.layout.local_cells.max(1) * CELL_BYTES) as usize, Ptr::NULL);
                    driver::run(Args::clSetKernelArg { kernel, arg_index: index, arg_size, arg_value })?;
                }
                Extra::Cells { object } if self.starts.get(object) != loan.layout.starts.get(object) => {
                    driver::set_argument(kernel, index, &loan.layout.starts[object])?;
                }
                Extra::Map { parameter } => {
                    let lease = reach.lease(parameter);
                    let (map, start) =
                        lease.map(|it| (Arc::downgrade(&it.map), it.start)).unwrap_or_default();
                    if self.maps[parameter]
                        .as_ref()
                        .is_none_or(|known| !known.0.ptr_eq(&map) || known.1 != start)
                    {
                        driver::set_argument(kernel, index, &lease.map_or(Handle::NULL, Lease::buffer))?;
                        driver::set_argument(kernel, index + 1, &start)?;
                        self.maps[parameter] = Some((map, start));
                    }
                }
                Extra::Log
                | Extra::Launch
                | Extra::Allocations
                | Extra::Cells { .. }
                | Extra::MapStart { .. } => {}
            }
        }
        self.starts.clone_from(&loan.layout.starts);
        if self.indirect.given() != reach.indirect.given() {
            declare_like_original(kernel, &reach.indirect)?;
            self.indirect = reach.indirect.clone();
        }
        Ok(())
    }
}
