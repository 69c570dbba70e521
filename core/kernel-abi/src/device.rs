//! A *twin*: one kernel, rewritten as OpenCL C that checks itself on the real device.
//!
//! The twin has the kernel's name and parameters, followed by [`Extra`] ones. It writes what it finds to a log in
//! global memory, which starts as zeros: a [`Header`], and then a [`Record`] for each of the twin's [`Slot`]s,
//! once or [several times over](Calls::records_per_slot).

pub mod calls;
pub mod races;
pub mod trace;

use bytemuck::{Pod, Zeroable};
use clgdb_model::finding::{Checks, Location};
use clgdb_model::launch::ImageLayout;
use clgdb_model::pixel::PixelFormat;
use clgdb_model::program::Access;
use serde::{Deserialize, Serialize};

use crate::images::{Color, SamplerModes};
use crate::manifest::{Site, Use, Uses, Variable};
use calls::{Calls, FIRST_PATH_BIT};
use races::{Races, Rival};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Twin {
    /// A whole program, which includes no file.
    pub source: String,
    /// For `clBuildProgram`.
    pub options: String,
    /// Those of the wanted checks that it does, everywhere but at its gaps.
    pub checks: Checks,
    /// Those of `checks` for which it may meet a bad value, and be unable to tell whether that matters.
    pub sieved: Checks,
    /// The local objects that have flags behind their own bytes, which tell what is written.
    pub flagged: Vec<Flagged>,
    pub extras: Vec<Extra>,
    pub sites: Vec<Site>,
    pub slots: Vec<Slot>,
    pub variables: Vec<Variable>,
    pub gaps: Vec<Gap>,
    pub races: Races,
    pub calls: Calls,
    /// For each of the kernel's own parameters, unless the compiler lost sight of it.
    pub uses: Vec<Option<Uses>>,
    /// The parameters through which it may read.
    pub read_parameters: Vec<usize>,
    /// Whether it is sure to write its private and local memory before it reads that. Then `uninitialized` can find
    /// nothing in a launch whose buffers are wholly written.
    pub reads_only_written: bool,
    /// The parameters that have no map, since its premises say that they are wholly written.
    pub written_inputs: Vec<usize>,
    /// Whether it may take a pointer to global memory from memory, or make one from an integer.
    pub follows_pointers: bool,
    /// Whether it computes with vectors whose sign is unknown, and whose `overflow` is not checked.
    pub hides_overflow: bool,
    /// What each bitmap of [`Extra::Touches`] is for.
    pub touched: Vec<Touched>,
    /// What a twin that traces can record.
    pub steps: Vec<trace::Step>,
    /// Whether it has loops of its own beside the kernel's, and so may go round many times as often.
    pub multiplies_iterations: bool,
    /// Whether it copies or fills a block of private memory whose place is computed.
    pub moves_computed_blocks: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Flagged {
    /// For an argument, the host must add room for the flags.
    pub object: Object,
    /// Each flag is a byte, and stands for so many.
    pub unit: u64,
}

/// One way to use the argument for a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Touched {
    pub parameter: usize,
    pub writes: bool,
    /// Only a write counts as atomic here.
    pub is_atomic: bool,
}

/// A parameter that follows the kernel's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Extra {
    /// A buffer of [`Twin::log_size`] bytes. Launches of one twin may share it.
    Log,
    /// A `u32` of the host's choice, below a [path's bits](FIRST_PATH_BIT), which comes back as [`Fault::launch`].
    Launch,
    /// The [`Extent`] of the argument for this parameter, which points to global, constant or local memory.
    Extent { parameter: usize },
    /// A buffer that holds an [`allocation_table`] of the SVM and USM that the kernel may reach without an argument.
    Allocations,
    /// The [`SamplerModes`] of the argument for this parameter, since a kernel cannot ask a sampler for its modes.
    Sampler { parameter: usize },
    /// The [`image_word`] of the argument for this parameter.
    Image { parameter: usize },
    /// The buffer of the cells for races. No two launches that may run at once share it.
    Shadow,
    /// Local memory for a group's own cells.
    LocalCells,
    /// Four `u32`s: the launch's stamp, its [`races::item_bits`], the number of local cells, and 0.
    Stamp,
    /// Two `u64`s for one of the objects of all [`races::Region`]s, in bytes of memory that cells stand for: where the
    /// object starts in the shadow, and how far apart two groups' copies of a local object are.
    Cells { object: usize },
    /// A buffer with a bit for each byte of the argument's allocation, which is set once that byte is written. It is
    /// null unless the argument's [`Extent`] has gaps.
    Map { parameter: usize },
    /// A `u64` that follows each map: its bit at which the argument's object starts, or an image's bytes in a pixel.
    MapStart { parameter: usize },
    /// Null, or a buffer of `u32`s in which the launch notes what it touches. It starts with the index of each bitmap of
    /// [`Twin::touched`]. A bitmap has a bit for each byte of the argument's object, or for each pixel of an image.
    Touches,
    /// The buffer that [`trace`] describes.
    Trace,
}

/// The bit of an [`image_word`] that allows the functions for `color`. It lies above the bits that name an object.
pub fn color_bit(color: Color) -> u32 {
    1 << (22 + color as u32)
}

/// The first of four bits of an [`image_word`], which tell the lanes of a colour that a pixel stores.
pub const FIRST_LANE_BIT: u32 = 25;

/// Names the image that is the argument for `parameter`, and tells which functions may read and write it. Any may, if
/// its format is unknown.
pub fn image_word(parameter: usize, layout: &ImageLayout) -> u32 {
    let (colors, lanes) = match PixelFormat::new(layout.channel_order, layout.channel_type) {
        Ok(format) => (vec![Color::of(format.kind())], format.components()),
        Err(_) => (vec![Color::Real, Color::Signed, Color::Unsigned], &[0, 1, 2, 3][..]),
    };
    let bits = colors.into_iter().map(color_bit).chain(lanes.iter().map(|lane| 1 << FIRST_LANE_BIT << lane));
    bits.fold(Object::Parameter(parameter).code(), |word, bit| word | bit)
}

/// A place where memory may be accessed unchecked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub location: Option<Location>,
    /// Such as "inline assembly that may access memory".
    pub what: String,
}

/// The object that a pointer argument points into. The twin takes it as a `ulong2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Extent {
    size_and_flags: u64,
    offset: u64,
}

impl Extent {
    pub const NULL: Extent = Extent { size_and_flags: 0, offset: 0 };
    /// For memory of unknown size, in which every access is allowed.
    pub const UNBOUNDED: Extent =
        Extent { size_and_flags: Extent::SIZE_BITS, offset: Extent::SIZE_BITS / 2 + 1 };

    pub const NO_READS: u64 = 1 << 63;
    pub const NO_WRITES: u64 = 1 << 62;
    const HAS_GAPS: u64 = 1 << 61;
    pub const SIZE_BITS: u64 = Extent::HAS_GAPS - 1;

    /// For an object that has unwritten bytes, and comes with an [`Extra::Map`].
    pub fn with_gaps(self) -> Extent {
        Extent { size_and_flags: self.size_and_flags | Extent::HAS_GAPS, ..self }
    }

    /// The argument points `offset` bytes into an object of `size` bytes. A sub-buffer is an object of its own.
    pub fn new(size: u64, offset: u64, access: Access) -> Extent {
        let flags = match access {
            Access::ReadOnly => Extent::NO_WRITES,
            Access::WriteOnly => Extent::NO_READS,
            Access::ReadWrite => 0,
        };
        Extent { size_and_flags: size.min(Extent::SIZE_BITS) | flags, offset }
    }
}

/// The content of [`Extra::Allocations`]: the count, and then each allocation's address, and its size with its flags.
/// Where allocations overlap, the first counts.
pub fn allocation_table(allocations: impl IntoIterator<Item = (u64, u64, Access)>) -> Vec<u64> {
    let entry = |(address, size, access)| [address, Extent::new(size, 0, access).size_and_flags];
    let mut words: Vec<_> = [0].into_iter().chain(allocations.into_iter().flat_map(entry)).collect();
    words[0] = words.len() as u64 / 2;
    words
}

/// One thing that can go wrong at one site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Slot {
    pub site: usize,
    /// An index of [`Calls::places`]: where the finding stands.
    pub place: usize,
    pub problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Problem {
    Outside,
    Misaligned,
    Forbidden,
    Index,
    PixelRead,
    PixelWrite,
    ImageUse,
    Divergence,
    NotFinite,
    Flaw,
    Race,
    PossibleRace,
    /// Of a scalar's sum, difference or product.
    Overflow,
    /// A read of unwritten memory, a division by zero, or a result that does not fit. It is a fault only if its result is used.
    BadValue(Option<SureUse>),
    /// Holds more details of the slot before it.
    Continued,
}

/// Where a value is used, whichever way the work-item takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SureUse {
    pub site: usize,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Purpose {
    Decides(Use),
    /// It reaches global memory.
    Stored {
        is_computed: bool,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    /// How many records are complete. While it stays the same, the rest of the log has no new fault.
    pub faults: u32,
    reserved: u32,
}

/// The first fault of a slot.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    pub hits: u32,
    /// Written last, so that the log can be read while a launch runs.
    pub is_complete: u32,
    pub launch: u32,
    /// An [`Object::code`].
    pub object: u32,
    pub global_id: [u64; 3],
    pub details: [u64; 3],
}

/// What a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Object {
    /// None that the twin knows. An offset in it is an address.
    Unknown,
    Parameter(usize),
    /// An index of the twin's variables.
    Variable(usize),
    /// An entry of the allocation table.
    Allocation(usize),
}

impl Object {
    pub const fn code(self) -> u32 {
        match self {
            Object::Unknown => 0,
            Object::Parameter(index) => 4 * index as u32 + 1,
            Object::Variable(index) => 4 * index as u32 + 2,
            Object::Allocation(index) => 4 * index as u32 + 3,
        }
    }

    pub fn from_code(code: u32) -> Object {
        let index = code as usize / 4;
        [Object::Unknown, Object::Parameter(index), Object::Variable(index), Object::Allocation(index)]
            [code as usize % 4]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// Its index among the twin's slots.
    pub slot: usize,
    /// An index of the twin's sites.
    pub site: usize,
    /// At least how often it happened. A work-item's faults in one run of a loop may count as one.
    pub hits: u32,
    pub launch: u32,
    /// By which [calls] the work-item came to the site.
    pub path: u32,
    pub global_id: [u64; 3],
    pub details: Details,
}

/// Offsets are in bytes, from the start of the object. The site of a fault in an access has an `Action::Access`.
#[derive(Clone, Debug, PartialEq)]
pub enum Details {
    /// The access did not happen.
    Outside {
        object: Object,
        offset: i64,
    },
    /// The access did not happen.
    Misaligned {
        object: Object,
        offset: i64,
    },
    /// The object's flags forbid the access, which happened all the same, or the object is a constant.
    Forbidden {
        object: Object,
        offset: i64,
    },
    /// An index outside the inner array that starts at the offset `array`. The site has an `Action::Index`.
    Index {
        object: Object,
        array: i64,
        index: i64,
    },
    Pixel {
        image: Object,
        coordinates: [i32; 3],
        is_write: bool,
    },
    /// The site has an `Action::Image`, which the image's format or the sampler does not fit.
    ImageUse {
        image: Object,
        sampler: SamplerModes,
    },
    /// The work-item waits at the site's barrier. Another of its group waits at `other_site`, or has left the kernel.
    Divergence {
        arrived: u32,
        members: u32,
        other_id: [u64; 3],
        other_site: Option<usize>,
        /// Whether the other waits at the same barrier, in another iteration of a loop.
        is_other_turn: bool,
    },
    /// The site has an `Action::Arithmetic`, which tells how many of the inputs count.
    NotFinite {
        result: f64,
        inputs: [f64; 8],
    },
    /// The site has an `Action::Flaw`, and has run.
    Flaw,
    /// The site has the later access.
    Race {
        object: Object,
        offset: i64,
        rival: Rival,
    },
    /// The site's access has met others, and the cell holds too little to tell whether that is a race.
    PossibleRace,
    /// The site has an `Action::Overflow`. The operands are kept only for `int`s, and not in loops.
    Overflow {
        operands: Option<[i64; 2]>,
    },
    /// The site has an `Action::Access` that has read unwritten bytes of the object, or else an `Action::Division` or an
    /// `Action::Overflow`.
    BadValue {
        object: Object,
        /// A read of local memory in a loop does not keep it.
        offset: Option<i64>,
        used: Option<SureUse>,
    },
}

impl Twin {
    pub fn log_size(&self) -> usize {
        size_of::<Header>() + self.slots.len() * self.calls.records_per_slot * size_of::<Record>()
    }

    /// The faults in a copy of the log.
    pub fn faults(&self, log: &[u8]) -> Vec<Fault> {
        let records = log.get(size_of::<Header>()..).unwrap_or_default().chunks_exact(size_of::<Record>());
        let records: Vec<Record> = records.map(bytemuck::pod_read_unaligned).collect();
        let fault = |(index, (record, Slot { site, problem, .. })): (usize, (&Record, &Slot))| {
            let details = record.decode(*problem, &records[index..], self)?;
            let Record { hits, launch, global_id, .. } = *record;
            let (launch, path) = (launch % (1 << FIRST_PATH_BIT), launch >> FIRST_PATH_BIT);
            Some(Fault {
                slot: index % self.slots.len(),
                site: *site,
                hits,
                launch,
                path,
                global_id,
                details,
            })
        };
        let complete = records
            .iter()
            .zip(self.slots.iter().cycle())
            .enumerate()
            .filter(|(_, (record, _))| record.is_complete != 0);
        complete.filter_map(fault).collect()
    }
}

impl Record {
    /// `onward` are this record and those after it.
    fn decode(&self, problem: Problem, onward: &[Record], twin: &Twin) -> Option<Details> {
        let (object, [first, second, third]) = (Object::from_code(self.object), self.details);
        let offset = first as i64;
        Some(match problem {
            Problem::Continued => return None,
            // In place of an object, the record has a bit for each number that is a `double`.
            Problem::NotFinite => {
                let records = onward.get(..3)?;
                let number =
                    |index: usize| match (records[index / 3].details[index % 3], self.object >> index & 1) {
                        (bits, 0) => f32::from_bits(bits as u32).into(),
                        (bits, _) => f64::from_bits(bits),
                    };
                Details::NotFinite {
                    result: number(0),
                    inputs: std::array::from_fn(|index| number(index + 1)),
                }
            }
            Problem::Race => match twin.races.rival(second, third) {
                Some(rival) => Details::Race { object, offset, rival },
                None => Details::PossibleRace,
            },
            Problem::PossibleRace => Details::PossibleRace,
            Problem::BadValue(used) => {
                Details::BadValue { object, offset: Some(offset).filter(|it| *it != i64::MIN), used }
            }
            Problem::ImageUse => Details::ImageUse { image: object, sampler: SamplerModes(first as u32) },
            Problem::Flaw => Details::Flaw,
            Problem::Overflow => Details::Overflow {
                operands: (offset != i64::MIN).then_some([offset >> 32, (offset as i32).into()]),
            },
            Problem::Outside => Details::Outside { object, offset },
            Problem::Misaligned => Details::Misaligned { object, offset },
            Problem::Forbidden => Details::Forbidden { object, offset },
            Problem::Index => Details::Index { object, array: offset, index: second as i64 },
            Problem::PixelRead | Problem::PixelWrite => Details::Pixel {
                image: object,
                coordinates: self.details.map(|coordinate| coordinate as i32),
                is_write: problem == Problem::PixelWrite,
            },
            // The other work-item is given by its distance from this one, in 16 bits for each axis, and its
            // barrier by the slot after that barrier's own.
            Problem::Divergence => Details::Divergence {
                arrived: first as u32,
                members: (first >> 32) as u32,
                other_id: [0, 1, 2].map(|axis| {
                    self.global_id[axis].wrapping_add_signed(((second >> (16 * axis)) as i16).into())
                }),
                other_site: (third as usize).checked_sub(1).and_then(|slot| Some(twin.slots.get(slot)?.site)),
                is_other_turn: second >> 48 != 0,
            },
        })
    }
}
