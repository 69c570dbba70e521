//! Replies about OpenCL objects, their pending commands, and the calls that made them.

use clgdb_model::control::Call;
use clgdb_model::finding::{Finding, Frame};
use clgdb_model::launch::{ImageLayout, Sampler};
use clgdb_model::object::{BuildState, CommandDetail, ObjectId, ObjectKind, ProgramDetail};
use clgdb_model::program::{Device, SourceMap};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One page of a list of live objects.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ObjectList {
    /// The objects in the whole list.
    pub total: u64,
    /// The index of the page's first object.
    pub from: u64,
    pub objects: Vec<ObjectRow>,
}

/// An object in a list.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ObjectRow {
    pub id: ObjectId,
    /// The few facts that tell it from others of its kind.
    pub summary: String,
    /// Null where OpenCL counts none.
    pub references: Option<u64>,
    pub created_by: Option<Frame>,
    /// The `KERNEL.ARG` that a memory object was last given as.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parameter: Option<String>,
}

/// All that is known of one object. The optional fields depend on its kind.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ObjectFacts {
    pub id: ObjectId,
    pub kind: ObjectKind,
    pub summary: String,
    pub handle: u64,
    /// Null where OpenCL counts none.
    pub references: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<ContextFacts>,
    pub parent: Option<ObjectId>,
    /// The user's frame in `created`.
    pub created_by: Option<Frame>,
    /// The stack that created it, innermost first.
    pub created: Vec<Frame>,
    /// The stack that released it. Null while it lives.
    pub released: Option<Vec<Frame>>,
    #[serde(flatten)]
    pub memory: Option<MemoryFacts>,
    #[serde(flatten)]
    pub of_kind: KindFacts,
}

/// The context that an object belongs to. A context itself has its devices here.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ContextFacts {
    Owner(ObjectId),
    Own { devices: Vec<ObjectId> },
}

/// The facts that only one kind of object has.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct KindFacts {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform: Option<PlatformFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<Device>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<ImageLayout>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sampler: Option<Sampler>,
    /// Its `source` and `log` are left empty, since `cl source` and `cl log` give them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<ProgramDetail>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<KernelFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<CommandDetail>,
    /// A kernel's arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Vec<ArgumentFacts>>,
    /// A queue's properties.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<String>,
    /// An event's status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlatformFacts {
    pub name: String,
    pub version: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct KernelFacts {
    pub name: String,
}

/// The facts of a buffer, an image, a pipe or an SVM allocation.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MemoryFacts {
    /// A memory object's size in bytes.
    pub size: u64,
    pub flags: String,
    /// Where a sub-buffer starts in its parent, in bytes.
    pub offset: u64,
    pub host_pointer: Option<u64>,
    /// The `KERNEL.ARG` that the memory was last given as.
    pub parameter: Option<String>,
    /// The type that `parameter` points to.
    pub element_type: Option<String>,
    /// The number of elements of that type.
    pub count: Option<u64>,
    pub last_writer: Option<Writer>,
}

/// The last command that was enqueued to write a memory object.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Writer {
    pub call: String,
    pub kernel: Option<String>,
    pub stack: Vec<Frame>,
}

/// One argument of a kernel.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ArgumentFacts {
    pub index: usize,
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// Null until the argument is set.
    pub value: Option<String>,
    pub object: Option<ObjectId>,
    pub set_by: Option<Frame>,
}

/// The queues, with the commands that have not finished.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct QueueList {
    /// Whether the driver has just been asked what has finished.
    pub up_to_date: bool,
    pub queues: Vec<Queue>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Queue {
    #[serde(flatten)]
    pub row: ObjectRow,
    /// Oldest first.
    pub pending: Vec<PendingCommand>,
}

/// A command that is not known to have finished.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PendingCommand {
    pub id: ObjectId,
    pub call: String,
    pub status: String,
    pub kernel: Option<String>,
    pub event: Option<ObjectId>,
    pub enqueued_by: Option<Frame>,
    /// The command before it in an in-order queue.
    pub behind: Option<ObjectId>,
    /// The events of its wait list that are not complete.
    pub waits_for: Vec<AwaitedEvent>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AwaitedEvent {
    pub event: ObjectId,
    /// The OpenCL function that made the event.
    pub call: String,
    pub status: String,
    pub created_by: Option<Frame>,
}

/// The process's findings, oldest first.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FindingList {
    pub findings: Vec<Finding>,
}

/// The last OpenCL calls, oldest first.
#[derive(Debug, Serialize, JsonSchema)]
pub struct CallList {
    pub calls: Vec<RecordedCall>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct RecordedCall {
    #[serde(flatten)]
    pub call: Call,
    /// The error code. Null while the call runs.
    pub code: Option<i32>,
    /// The system's id of the calling thread.
    pub thread: u64,
    pub caller: Option<Frame>,
}

/// A program's whole build log.
#[derive(Debug, Serialize, JsonSchema)]
pub struct BuildLog {
    pub program: ObjectId,
    pub state: BuildState,
    pub options: String,
    pub log: String,
}

/// A program's text, and the files that its lines come from.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ProgramText {
    pub program: ObjectId,
    pub source: String,
    #[serde(flatten)]
    pub map: SourceMap,
}
