//! Lays out all the memory that a launch may reach, apart from private variables and constants.

use std::ops::Range;

use clgdb_kernel_abi::images::sampler_bits;
use clgdb_kernel_abi::manifest::{Space, Uses};
use clgdb_kernel_abi::object::{Object, WIDEST_ALIGNMENT};
use clgdb_kernel_abi::tags::{UNNAMED_ORIGIN, parameter_origin};
use clgdb_model::finding::{Checks, Kind};
use clgdb_model::launch::Argument;
use clgdb_model::program::{Access, AddressSpace, ParameterKind};

use crate::builtins::ImageDescriptor;
use crate::initialized::Initialized;
use crate::kernel::Kernel;
use crate::launch::{Aborted, Launch, Region};
use crate::touches::{Touch, TouchedBytes};

/// A launch with few work-items tests each access, if that spares it a search of more bytes than this for each.
const MOST_SEARCHED_PER_ITEM: u64 = 64 << 10;

/// Where an area's bytes are.
#[derive(Clone, Copy)]
pub enum Storage<'a> {
    /// An argument that is no pointer, or is null; a variable of another kernel's.
    Nothing,
    /// At this offset in each worker's local memory.
    Local(usize),
    Region(&'a Region),
    /// A program-scope variable, at this address.
    Variable(usize),
    /// A pointer into the host's own memory, whose bounds are unknown.
    Host,
}

/// How the source names an area.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Name {
    Variable(usize),
    Parameter(usize),
    /// The area is reached only through pointers in shared virtual memory.
    None,
}

/// The memory behind one parameter, one local or program-scope variable, or one region.
pub struct Area<'a> {
    pub storage: Storage<'a>,
    pub size: u64,
    pub name: Name,
    /// The tag that marks the area's unwritten bytes.
    pub origin: u8,
    pub uses: Uses,
    /// Present if the check is on and some of its bytes may be unwritten.
    pub unwritten: Option<&'a Initialized>,
    /// The race check sets these two for global memory: the index of its records, and whether it must see reads.
    pub span: Option<usize>,
    pub may_race: bool,
    /// Whether a sieve takes the place of the full checks.
    pub is_sieved: bool,
    /// Present for a region if the host asks which bytes the launch touches.
    pub touched: Option<Box<TouchedBytes>>,
}

/// The shared variables, then the parameters, then the regions that no argument names.
pub struct Areas<'a> {
    pub all: Vec<Area<'a>>,
    /// A word for each parameter: an offset from its area's base, or the address of a value's bytes.
    pub arguments: Vec<u64>,
    pub local_bytes: usize,
    checks: Checks,
    follows_values: bool,
    /// The launch's work-items.
    items: u64,
    /// The arguments point to these descriptors, so the vector must not grow.
    images: Vec<ImageDescriptor>,
}

impl Area<'_> {
    /// The area's addresses, if it is in global memory.
    pub fn addresses(&self) -> Option<Range<usize>> {
        match self.storage {
            Storage::Region(Region { address, .. }) => Some(*address..address + self.size as usize),
            Storage::Variable(address) => Some(address..address + self.size as usize),
            _ => None,
        }
    }

    /// The area's addresses, if it is in the local memory that starts at `base`.
    pub fn local_addresses(&self, base: usize) -> Option<Range<usize>> {
        let Storage::Local(offset) = self.storage else { return None };
        Some(base + offset..base + offset + self.size as usize)
    }
}

impl<'a> Areas<'a> {
    pub fn new(kernel: &Kernel, launch: &'a Launch) -> Result<Areas<'a>, Aborted> {
        let (manifest, count) = (kernel.manifest(), launch.arguments.len());
        let mut areas = Areas {
            all: Vec::new(),
            arguments: Vec::new(),
            local_bytes: 0,
            checks: manifest.checks,
            follows_values: manifest.follows_values,
            items: launch.range.global.iter().product(),
            images: Vec::with_capacity(count),
        };
        for (index, variable) in manifest.variables.iter().enumerate().take(manifest.shared_variables) {
            let storage = match variable.space {
                Space::Global => {
                    kernel.program_variable(index).map_or(Storage::Nothing, |at| Storage::Variable(at.start))
                }
                _ if kernel.facts.local_variables.contains(&index) => areas.local(variable.size),
                _ => Storage::Nothing,
            };
            areas.add(storage, variable.size, Name::Variable(index), variable.origin, unknown_uses(kernel));
        }
        for (index, argument) in launch.arguments.iter().enumerate() {
            let (storage, size, word) = match kernel.host_pointer(launch, index) {
                Some(address) => (Storage::Host, 0, address),
                None => areas.argument(argument, launch)?,
            };
            areas.arguments.push(word);
            areas.add(
                storage,
                size,
                Name::Parameter(index),
                parameter_origin(index),
                uses(kernel, index, argument),
            );
        }
        let named = areas.all.len();
        for region in &launch.regions {
            if !areas.all[..named]
                .iter()
                .any(|area| matches!(area.storage, Storage::Region(named) if std::ptr::eq(named, region)))
            {
                areas.add(
                    Storage::Region(region),
                    region.size,
                    Name::None,
                    UNNAMED_ORIGIN,
                    unknown_uses(kernel),
                );
            }
        }
        Ok(areas)
    }

    fn local(&mut self, size: u64) -> Storage<'a> {
        let offset = self.local_bytes.next_multiple_of(WIDEST_ALIGNMENT);
        self.local_bytes = offset + size as usize;
        Storage::Local(offset)
    }

    fn argument(
        &mut self,
        argument: &Argument,
        launch: &'a Launch,
    ) -> Result<(Storage<'a>, u64, u64), Aborted> {
        let region = |index: usize| {
            launch.regions.get(index).ok_or_else(|| Aborted("an argument's memory is missing".into()))
        };
        Ok(match argument {
            Argument::Value(bytes) => (Storage::Nothing, 0, bytes.as_ptr() as u64),
            Argument::Null => (Storage::Nothing, 0, 0),
            Argument::Sampler(sampler) => (Storage::Nothing, 0, sampler_bits(*sampler)),
            Argument::Local(size) => (self.local(*size), *size, 0),
            Argument::Pointer(at) => {
                (Storage::Region(region(at.region)?), region(at.region)?.size, at.offset)
            }
            Argument::Image { region: index, layout } => {
                let (region, area) = (region(*index)?, self.images.as_ptr_range().end as u64);
                self.images.push(
                    ImageDescriptor::new(layout, region.address as u64)
                        .map_err(|error| Aborted(error.to_string()))?,
                );
                (Storage::Region(region), region.size, area.wrapping_sub(region.address as u64))
            }
        })
    }

    fn add(&mut self, storage: Storage<'a>, size: u64, name: Name, origin: u8, uses: Uses) {
        let unwritten = match storage {
            Storage::Region(region) if self.checks.has(Kind::Uninitialized) => {
                region.initialized.iter().for_each(|bytes| bytes.recall());
                // Only a search from the allocation's start is remembered from one launch to the next.
                let start = if size / MOST_SEARCHED_PER_ITEM > self.items { 0 } else { region.root_offset };
                region.initialized.as_deref().filter(|bytes| !bytes.covers(start..region.root_offset + size))
            }
            _ => None,
        };
        let size = if matches!(storage, Storage::Nothing) { 0 } else { size };
        self.all.push(Area {
            storage,
            size,
            name,
            origin,
            uses,
            unwritten,
            span: None,
            may_race: false,
            is_sieved: false,
            touched: None,
        });
    }

    /// The areas as compiled code sees them, for a worker whose local memory is at `local_memory`.
    pub fn objects(&self, local_memory: usize) -> Vec<Object> {
        let watches_all = self.checks.has(Kind::DataRace) || self.follows_values;
        let object = |(index, area): (usize, &Area)| {
            let (base, watches_reads, access) = match area.storage {
                Storage::Host => return Object::UNKNOWN,
                Storage::Nothing => (0, true, Access::ReadWrite),
                Storage::Local(offset) => (local_memory + offset, watches_all, Access::ReadWrite),
                Storage::Variable(address) => (address, false, Access::ReadWrite),
                Storage::Region(region) => (region.address, area.unwritten.is_some(), region.access),
            };
            let is_forbidden = |only| self.checks.has(Kind::AccessFlags) && access == only;
            let mut object = Object::area(index, area.size).at(base as u64);
            if area.touched.is_some()
                || matches!(area.storage, Storage::Region(Region { pager: Some(_), .. }))
            {
                return object;
            }
            object.read_limit =
                if watches_reads || area.may_race || is_forbidden(Access::WriteOnly) { 0 } else { area.size };
            object.write_limit = if watches_all || area.span.is_some() || is_forbidden(Access::ReadOnly) {
                0
            } else {
                area.size
            };
            object
        };
        self.all.iter().enumerate().map(object).collect()
    }

    /// Has the launch note the bytes that it touches. Call this before there is a worker.
    pub fn note_touches(&mut self) {
        for area in self.all.iter_mut().filter(|area| matches!(area.storage, Storage::Region(_))) {
            area.touched = Some(Box::default());
        }
    }

    pub fn touches(&self) -> Vec<Touch> {
        let mut touches = Vec::new();
        for area in &self.all {
            if let (Storage::Region(region), Some(touched)) = (area.storage, &area.touched) {
                let parameter = if let Name::Parameter(index) = area.name { Some(index) } else { None };
                touches.extend(touched.touches(region, parameter));
            }
        }
        touches
    }

    /// After a launch that did not note what it wrote.
    pub fn mark_all_written(&self) {
        for area in self.all.iter().filter(|area| area.uses.writes) {
            if let Storage::Region(Region { initialized: Some(bytes), root_offset, size, .. }) = area.storage
            {
                bytes.mark(*root_offset..root_offset + size);
            }
        }
    }
}

fn unknown_uses(kernel: &Kernel) -> Uses {
    Uses { writes: true, splits_words: kernel.accesses.splits_words }
}

/// Where the compiler lost sight of a pointer, its declaration is believed.
fn uses(kernel: &Kernel, parameter: usize, argument: &Argument) -> Uses {
    let kind = kernel.signature.parameters.get(parameter).map(|parameter| &parameter.kind);
    let is_read_only = matches!(
        kind,
        Some(
            ParameterKind::Pointer { is_const: true, .. }
                | ParameterKind::Pointer { space: AddressSpace::Constant, .. }
                | ParameterKind::Image(Access::ReadOnly)
        )
    );
    let seen = kernel.uses(parameter).unwrap_or_else(|| unknown_uses(kernel));
    let splits_words = match argument {
        // The code has an access for each size of pixel.
        Argument::Image { layout, .. } => layout.pixel_size % 4 != 0,
        _ => seen.splits_words,
    };
    Uses { writes: seen.writes && !is_read_only, splits_words }
}
