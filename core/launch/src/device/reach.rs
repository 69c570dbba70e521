//! Finds the memory that a launch's arguments lead to.

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::device::{Extent, Extra, Twin, allocation_table};
use clgdb_model::finding::{Checks, Kind};
use clgdb_model::launch::{ImageLayout, Sampler};
use clgdb_model::object::ObjectId;
use clgdb_model::program::{Access, AddressSpace, Parameter, ParameterKind};
use clgdb_model::shared::ArgumentState;
use clgdb_objects::kinds::argument::Argument;
use clgdb_objects::kinds::indirect::IndirectPointers;
use clgdb_objects::{Call, Memory, Object, Queue, Stack};

use super::maps::{Contents, Lease, Maps};
use super::premises::{self, Place};
use super::twin::BuiltTwin;
use crate::candidate::Candidate;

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

    pub fn extent(self) -> Extent {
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
    pub arguments: Vec<Argument>,
    pub indirect: IndirectPointers,
    /// One for each parameter, and then one for each entry of `table`.
    pub targets: Vec<Target>,
    pub table: Vec<u64>,
    /// The arguments that may have unwritten bytes, by parameter.
    unwritten: Vec<(usize, Memory)>,
    /// Likewise.
    pub leases: Vec<(usize, Lease)>,
}

impl Reach {
    pub fn of(
        call: &Call,
        candidate: &Candidate,
        twin: &BuiltTwin,
        (arguments, indirect): (Vec<Argument>, IndirectPointers),
    ) -> Result<Reach, Unsupported> {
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
        let unwritten = objects.filter(|(_, object)| !premises::is_written(call, *object)).collect();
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

    pub fn lease(&self, parameter: usize) -> Option<&Lease> {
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
            Target::memory(call.process.allocations.under(buffer).unwrap_or((buffer, 0)))
        }
    })
}
