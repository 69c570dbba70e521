//! What the host and a twin tell each other for `data-race`.
//!
//! The compiler proves most accesses free of races. Each of the others leaves a record in the *cells* of its bytes.
//! The cells are 8-byte words of one buffer, the *shadow*, or of local memory.
//! `races.cl` in the compiler describes them.

use serde::{Deserialize, Serialize};

use super::Object;

/// A record has the *stamp* of its launch, from 1 to this. The shadow is cleared before a stamp is used again.
pub const LAST_STAMP: u32 = 63;

/// For races, each pixel of an image counts as so many bytes: those of the colour that a kernel writes.
pub const PIXEL_BYTES: u64 = 16;

/// What a twin takes for granted about its launches. A launch that differs needs another twin.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Premises {
    /// The work-items differ only along the first so many axes.
    pub axes: usize,
    /// Whether all groups are equally wide.
    pub has_even_groups: bool,
    pub aliases: Vec<Alias>,
    pub reports_same_value: bool,
    /// Whether the cells of local memory must lie in the shadow. They are several times faster in local memory.
    pub lacks_local_room: bool,
    /// Whether the arguments that the kernel only reads are wholly written. That spares a driver much of its compiling.
    pub has_written_inputs: bool,
    /// Whether each pointer argument is its object's start, and that object's flags allow all that the kernel may do.
    pub has_plain_arguments: bool,
    /// Whether the host may ask which bytes a launch touches.
    pub may_note_touches: bool,
    /// Whether it records a [trace](super::trace). Such a twin has no checks.
    pub traces: bool,
}

/// An argument whose object overlaps another's, or is linked to it by overlaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Alias {
    pub parameter: usize,
    /// The parameter that stands for all of them. It is no alias itself.
    pub leader: usize,
    /// Whether the two point to the same byte.
    pub is_equal: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Races {
    /// Why the twin does not check for races, if it was asked to.
    pub obstacle: Option<String>,
    /// The proofs hold for launches of up to so many work-items, if they have a limit.
    pub most_items: Option<u64>,
    pub regions: Vec<Region>,
    /// The sites that a cell can name, for a read and for a write. A cell counts them from 1.
    pub readers: Vec<usize>,
    pub writers: Vec<usize>,
    pub barriers: Vec<Barrier>,
}

/// Memory that has cells: a local object, or global objects that overlap.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Region {
    pub objects: Vec<Object>,
    /// If so, each group has cells of its own.
    pub is_local: bool,
    /// Whether they lie in local memory, and not in the shadow.
    pub has_local_cells: bool,
    /// Every access is a whole number of units, of so many bytes, from its argument or its variable's start.
    pub unit: u64,
    /// Global memory that a barrier orders has two: one for races between groups, and one for those within a group.
    pub cells_per_unit: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Barrier {
    pub site: usize,
    pub fences_local: bool,
    pub fences_global: bool,
}

/// The earlier of two accesses that race.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rival {
    pub site: usize,
    /// Its group's linear index, followed by [`item_bits`] bits for its index in the group. Absent if the cell stood
    /// for several work-items, and had room only for the later access's own.
    pub work_item: Option<u32>,
    pub is_in_other_group: bool,
}

pub fn item_bits(local_size: [u64; 3]) -> u32 {
    local_size.iter().product::<u64>().next_power_of_two().ilog2().max(1)
}

impl Races {
    pub fn need_shadow(&self) -> bool {
        self.regions.iter().any(|region| !region.has_local_cells)
    }

    /// From the last two details of a record, as `clgdb_report_race` writes them.
    pub(super) fn rival(&self, work_item: u64, access: u64) -> Option<Rival> {
        let [is_writer, is_named, is_in_other_group] = [32, 33, 34].map(|bit| access >> bit & 1 != 0);
        let sites = if is_writer { &self.writers } else { &self.readers };
        let site = *sites.get((access as u32 as usize).checked_sub(1)?)?;
        Some(Rival { site, work_item: is_named.then_some(work_item as u32), is_in_other_group })
    }
}
