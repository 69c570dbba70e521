//! The replies about earlier commands, and `clgdb diff`'s.

use std::path::PathBuf;

use clgdb_model::finding::{Frame, Location};
use clgdb_model::object::ObjectId;
use clgdb_model::stepping::Id;
use clgdb_model::types::Type;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One command of a recording or of the debugger's history.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PastCommand {
    /// From 1, among all of the process's commands. `OBJECT@N` is an object before command N, and `OBJECT@N+` after it.
    pub number: u64,
    /// Such as `launch 3 of blur`, or the name of the call.
    pub title: String,
    pub caller: Option<Frame>,
    /// The objects of a launch whose memory was kept.
    pub objects: Vec<PastObject>,
    /// Why its memory was not kept.
    pub missing: Option<String>,
}

/// `command 7, launch 3 of blur, at main.c:40`
impl std::fmt::Display for PastCommand {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "command {}, {}", self.number, self.title)?;
        let Some(at) = self.caller.as_ref().and_then(Frame::location) else { return Ok(()) };
        write!(out, ", at {}:{}", at.file.file_name().unwrap_or_default().display(), at.line)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PastObject {
    pub id: ObjectId,
    /// The first parameter that it was given to.
    pub parameter: Option<String>,
    /// Absent if the launch had not ended.
    pub has_changed: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PastLaunches {
    /// The oldest first.
    pub launches: Vec<PastCommand>,
    pub notes: Vec<String>,
}

/// A line of a kernel, as it was when the launch ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PastLine {
    pub location: Location,
    pub text: String,
}

/// What a debugger asks the `clgdb` program about an element.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    /// The files of the recording.
    pub parts: Vec<PathBuf>,
    /// Only the commands before this one count.
    pub before: u64,
    /// A launch that is being replayed, and so has not ended.
    pub running: Option<u64>,
    /// The allocation, and the element's bytes in it.
    pub root: ObjectId,
    pub byte: u64,
    pub size: u64,
    pub ty: Type,
    pub element: String,
    /// Its value at that time, if that is known.
    pub bytes: Option<Vec<u8>>,
    pub shown: Option<String>,
}

/// Where an element's value came from.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    pub element: String,
    pub value: Option<String>,
    /// Absent if no command that was kept has written it.
    pub command: Option<PastCommand>,
    pub work_item: Option<NamedItem>,
    pub line: Option<PastLine>,
    /// Which of the work-item's visits to that line wrote it, from 1.
    pub visit: u64,
    /// The variables that the value and its place were computed from, the nearest first, each with the line that set it.
    pub variables: Vec<Contribution>,
    /// The first of the elements that it was computed or copied from, each with the line that read it.
    pub sources: Vec<Contribution>,
    /// How many such elements there are.
    pub source_count: u64,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NamedItem {
    pub global_id: Id,
    /// Such as `work-item (5,2)`.
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Contribution {
    pub name: String,
    pub value: Option<String>,
    pub line: Option<PastLine>,
}

/// What `cl reload` has built again.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reloaded {
    pub programs: Vec<ObjectId>,
    /// Whether the launch that was being stepped has started again.
    pub has_restarted: bool,
    /// Why it has not, or has stopped elsewhere.
    pub note: Option<String>,
}

/// What `clgdb diff --json` prints. Each pair has the first run's, and then the second's.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RunDifference {
    pub agree: bool,
    /// How many pairs of commands were compared, up to the first that differs.
    pub compared: u64,
    /// The first whose results differ.
    pub commands: Option<[PastCommand; 2]>,
    pub results: Vec<ObjectDifference>,
    /// What already differed when that command began: inputs, arguments, sizes, source or options.
    pub earlier: Vec<String>,
    pub divergence: Option<Divergence>,
    /// The commands so far that the other run lacks.
    pub extra: [Vec<PastCommand>; 2],
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ObjectDifference {
    /// The kernel's parameter, or else the object.
    pub name: String,
    pub object: ObjectId,
    pub differing: u64,
    pub total: u64,
    pub first: ElementDifference,
    pub worst: ElementDifference,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ElementDifference {
    /// Such as `out[17].x`.
    pub name: String,
    pub values: [String; 2],
}

/// The first point at which two runs of a work-item differ.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Divergence {
    pub work_item: NamedItem,
    pub kind: DivergenceKind,
    pub lines: [Option<PastLine>; 2],
    /// The variable or the element. Absent for a condition, and in a run that does not come to this point.
    pub names: [Option<String>; 2],
    pub values: [Option<String>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DivergenceKind {
    /// A line computes another value.
    Write,
    /// A line reads another element, or finds another value there.
    Read,
    Condition,
    /// An atomic operation finds another value.
    Atomic,
}
