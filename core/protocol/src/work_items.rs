//! Replies about the work-items of a kernel that is being stepped.

use std::fmt;

use clgdb_model::finding::{Frame, Location};
use clgdb_model::stepping::{Id, ItemState, SteppedLaunch, id_text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::Value;

/// Which work-item of which launch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    pub kernel: String,
    /// Counts from 1 for each kernel name.
    pub launch: u64,
    pub dimensions: u32,
    pub global_id: Id,
    pub group_id: Id,
    pub local_id: Id,
}

impl Identity {
    pub fn new(launch: &SteppedLaunch, global_id: Id) -> Identity {
        let range = &launch.range;
        let from_start = |axis: usize| global_id[axis] - range.offset[axis];
        Identity {
            kernel: launch.kernel.clone(),
            launch: launch.launch,
            dimensions: range.dimensions,
            global_id,
            group_id: std::array::from_fn(|axis| from_start(axis) / range.local[axis]),
            local_id: std::array::from_fn(|axis| from_start(axis) % range.local[axis]),
        }
    }

    /// Such as `group 1,0 of blur, launch 2`.
    pub fn group(&self) -> String {
        format!(
            "group {} of {}, launch {}",
            id_text(self.group_id, self.dimensions),
            self.kernel,
            self.launch
        )
    }
}

/// Such as `work-item 70 of blur, launch 1 (group 1, local id 6)`.
impl fmt::Display for Identity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Identity { kernel, launch, dimensions, .. } = self;
        let [global, group, local] =
            [self.global_id, self.group_id, self.local_id].map(|id| id_text(id, *dimensions));
        write!(out, "work-item {global} of {kernel}, launch {launch} (group {group}, local id {local})")
    }
}

/// A work-item, and where it stands.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct WorkItem {
    #[serde(flatten)]
    pub identity: Identity,
    pub state: ItemState,
    /// The system's id of its thread. With the setting `group_threads` off, it is 0 until the work-item stops.
    pub thread: u64,
    pub function: String,
    pub location: Location,
}

/// The work-item in focus, and its launch.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Focus {
    #[serde(flatten)]
    pub item: WorkItem,
    pub global_size: Id,
    pub local_size: Id,
    pub global_offset: Id,
    /// The names of the kernel's variables and parameters in local memory.
    pub local_memory: Vec<String>,
    /// Why a move did not end as asked.
    pub note: Option<String>,
}

/// Where the host enqueued the launch that is being stepped.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct LaunchStack {
    pub kernel: String,
    pub launch: u64,
    /// Innermost first. In a Python program these are Python's frames.
    pub stack: Vec<Frame>,
}

/// The work-items of the group in focus.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct WorkGroup {
    /// The global id of the work-item in focus.
    pub focus: Id,
    /// In the order of their local ids.
    pub items: Vec<WorkItem>,
}

/// The least that an editor needs at every stop: the work-items that have threads, in the order of the local ids.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ItemThreads {
    pub dimensions: u32,
    pub items: Vec<ItemThread>,
}

/// The system's id of a work-item's thread, its global id, and its state.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ItemThread(pub u64, pub Id, pub ItemState);

/// One expression's value in each work-item of the group.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Printed {
    pub expression: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// The line on which the expression was evaluated.
    pub location: Location,
    pub focus: Identity,
    /// The group's extent on each axis.
    pub size: Id,
    /// In the order of their local ids.
    pub items: Vec<PrintedItem>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PrintedItem {
    pub global_id: Id,
    /// Whether the work-item comes to the line.
    pub reached: bool,
    /// Null if it does not, or if the expression reads out of bounds, divides by zero, or writes.
    pub value: Option<Value>,
}

/// What the group in focus does on each line of the kernel and of the functions that it calls.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TracedLines {
    pub focus: Identity,
    pub group_size: u64,
    /// False if the group was not followed to its end, so that more work-items may run a line.
    pub is_complete: bool,
    /// In the order of their files and numbers.
    pub lines: Vec<TracedLine>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TracedLine {
    pub location: Location,
    /// The work-items of the group that run the line, before this stop or after it.
    pub work_items: u64,
    /// How often the work-item in focus has come to the line so far.
    pub visits: u64,
    /// The private variables that the line names or changes, as the work-item in focus last left it.
    pub variables: Vec<TracedVariable>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TracedVariable {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// As `cl print` shows it.
    pub value: String,
    /// Whether the line declared or changed it.
    pub is_changed: bool,
}
