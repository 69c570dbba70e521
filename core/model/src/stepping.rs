//! The messages between a debugger and the library while a kernel is being stepped.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

pub use clgdb_sys::line_marker::Registers;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::finding::{Finding, Location};
use crate::launch::NdRange;
use crate::object::ObjectId;
use crate::text::{did_you_mean, joined};
use crate::types::Type;

/// Only a library of steppable kernels has this symbol.
pub const PROBE_SYMBOL: &str = "clgdb_probe";

/// A work-item's global id, or a group's id.
pub type Id = [u64; 3];

/// The id as users type it: `5,2` in a launch of two dimensions.
pub fn id_text(id: Id, dimensions: u32) -> String {
    let needed = id.iter().rposition(|part| *part != 0).map_or(1, |axis| axis + 1);
    joined(&id[..needed.max(dimensions as usize)], ",")
}

/// Reads `5` or `5,2,0`, perhaps with spaces or in brackets.
pub fn parse_id(text: &str) -> Result<Id, String> {
    let parts = text.trim().trim_matches(['(', ')', '[', ']']).split(',');
    let parts: Option<Vec<u64>> = parts.map(|part| part.trim().parse().ok()).collect();
    let parts = parts.filter(|parts| parts.len() <= 3);
    let parts =
        parts.ok_or_else(|| format!("'{text}' is not an id of 1 to 3 numbers, such as 5 or 5,2,0"))?;
    Ok(std::array::from_fn(|axis| parts.get(axis).copied().unwrap_or(0)))
}

/// The work-items in which a breakpoint may stop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ItemFilter {
    /// The first work-item to reach the breakpoint, and from then on the work-item in focus.
    #[default]
    First,
    All,
    Item(Id),
    /// The first work-item of this group to reach the breakpoint.
    Group(Id),
}

impl ItemFilter {
    /// Why these work-items are not part of `range`, if they are not.
    pub fn outside(self, range: &NdRange) -> Option<String> {
        let span = |first: Id, count: Id| {
            let last = std::array::from_fn(|axis| first[axis] + count[axis] - 1);
            format!("{} to {}", id_text(first, range.dimensions), id_text(last, range.dimensions))
        };
        match self {
            ItemFilter::Item(id) if !range.contains(id) => Some(format!(
                "there is no work-item {}: the ids go from {}",
                id_text(id, 1),
                span(range.offset, range.global)
            )),
            ItemFilter::Group(id) if (0..3).any(|axis| id[axis] >= range.groups()[axis]) => Some(format!(
                "there is no group {}: the groups go from {}",
                id_text(id, 1),
                span([0; 3], range.groups())
            )),
            _ => None,
        }
    }
}

/// Where a breakpoint is, as the user named it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CodeLocation {
    /// The first line of the kernels that match a glob.
    Kernel(String),
    /// The first line of a kernel or of a helper function.
    Function(String),
    /// The file is as the user named it: any last part of its path.
    Line {
        #[serde(with = "crate::os_text")]
        #[schemars(with = "String")]
        file: PathBuf,
        line: u32,
    },
}

pub fn glob_matches(glob: &str, kernel: &str) -> bool {
    glob::Pattern::new(glob).is_ok_and(|pattern| pattern.matches(kernel))
}

/// Says that no kernel is called `name`, and which ones there are.
pub fn unknown_kernel(name: &str, known: &BTreeSet<String>) -> String {
    const MOST_LISTED: usize = 8;
    let hint = did_you_mean(name, known.iter().map(String::as_str));
    match known.len() {
        1..=MOST_LISTED if hint.is_empty() => {
            format!("no kernel is named '{name}', only {}", joined(known, ", "))
        }
        _ => format!("no kernel is named '{name}'{hint}"),
    }
}

/// The kernels that a program has launched, by which a breakpoint that never found its place is explained.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launched {
    pub kernels: BTreeSet<String>,
    /// The names of the files that hold their sources.
    pub files: BTreeSet<String>,
    /// By kernel, the copy that shows a source which is not wholly in such files.
    pub copies: BTreeMap<String, String>,
}

impl Launched {
    pub fn why_unbound(&self, place: &CodeLocation) -> String {
        const MOST_LISTED: usize = 4;
        match (place, self.copies.first_key_value()) {
            _ if self.kernels.is_empty() => "the program launched no kernel".into(),
            (CodeLocation::Kernel(name) | CodeLocation::Function(name), _) => {
                format!("among those launched, {}", unknown_kernel(name, &self.kernels))
            }
            (CodeLocation::Line { file, .. }, _)
                if file.file_name().is_some_and(|name| self.files.contains(&*name.to_string_lossy())) =>
            {
                format!(
                    "a file of that name holds kernels, but none that could be stepped has code at {place}"
                )
            }
            (_, Some((kernel, copy))) => format!(
                "no kernel that was launched has code at {place}. {} \
                 If a file has that very text, name its folder with 'cl set source_path DIR'",
                match self.copies.len() {
                    1 => format!("The source of {kernel} is shown in a copy, {copy}."),
                    count =>
                        format!("The sources of {count} kernels are shown in copies; `cl source` names each."),
                }
            ),
            (_, None) if self.files.is_empty() => format!("no kernel that was launched has {place}"),
            (_, None) => format!(
                "no kernel that was launched has {place}; their sources are in {}{}",
                joined(self.files.iter().take(MOST_LISTED), ", "),
                if self.files.len() > MOST_LISTED { " and others" } else { "" }
            ),
        }
    }
}

impl fmt::Display for CodeLocation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            CodeLocation::Kernel(glob) => write!(out, "kernel {glob}"),
            CodeLocation::Function(name) => out.write_str(name),
            CodeLocation::Line { file, line } => write!(out, "{}:{line}", file.display()),
        }
    }
}

/// A `cl break` in a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct KernelTrigger {
    pub place: CodeLocation,
    pub items: ItemFilter,
    pub launch: Option<u64>,
    /// An expression of OpenCL C.
    pub condition: Option<String>,
}

impl fmt::Display for KernelTrigger {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.place)?;
        match self.items {
            ItemFilter::First => {}
            ItemFilter::All => out.write_str(" item all")?,
            ItemFilter::Item(id) => write!(out, " item {}", id_text(id, 1))?,
            ItemFilter::Group(id) => write!(out, " group {}", id_text(id, 1))?,
        }
        self.launch.map_or(Ok(()), |launch| write!(out, " launch {launch}"))?;
        self.condition.as_ref().map_or(Ok(()), |condition| write!(out, " if {condition}"))
    }
}

/// One element of a memory object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WatchedElement {
    pub object: ObjectId,
    pub index: u64,
    #[serde(rename = "type")]
    pub ty: Type,
    /// The object that owns the storage, and where the element starts in it.
    pub root: ObjectId,
    pub root_offset: u64,
}

impl fmt::Display for WatchedElement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}[{}]", self.object, self.index)
    }
}

/// A breakpoint made with gdb's or LLDB's own command, which may be meant for a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NativeBreakpoint {
    pub number: u32,
    pub place: CodeLocation,
    pub condition: Option<String>,
}

/// The part of the directives that concerns stepping.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SteppingDirectives {
    pub plain_breakpoints: Vec<NativeBreakpoint>,
    /// The debugger shows no variables of OpenCL C, so kernels are to be described as C.
    pub describe_as_c: bool,
    /// The debugger gives a step up when its thread ends.
    pub keep_stepped_thread: bool,
    /// The debugger does not hear of changes to its breakpoints, and wants to look before the next launch.
    pub may_be_stale: bool,
    /// The messages that the process may not have read yet, in order, each with a rising number.
    pub messages: Vec<(u64, SteppingMessage)>,
}

/// What happened in the debugger while the process stood still.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SteppingMessage {
    /// The user saw this work-item stop, so it is in focus.
    Stopped(Id),
    /// Stop in whichever work-item runs.
    Interrupt,
    Edit(Edit),
    /// The work-item stood at the start of a line, and the user has made it go on with these registers.
    Jump {
        item: Id,
        registers: Registers,
    },
    Back {
        from: ItemPosition,
        to: Earlier,
    },
    /// Stop in `to`, on the line where `from` stands.
    Move {
        from: ItemPosition,
        to: ItemFilter,
    },
    /// Start the launch again from its inputs, with its program's latest build.
    Restart(Destination),
}

/// Where a launch is to stop first. A work-item that never comes to the line stops on its first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Destination {
    pub item: Id,
    pub line: Option<crate::finding::Location>,
    /// Which of the work-item's visits to the line, from 1. It takes the last if there are fewer.
    pub visit: u64,
}

/// Where in its past a work-item goes back to. From within a line, that line's start is the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Earlier {
    /// So many lines, each with the calls that it makes.
    Lines(u64),
    /// So many lines, those of called functions among them.
    Steps(u64),
    /// The line that called the present function.
    Caller,
    /// The last line at which a breakpoint held.
    Breakpoint,
}

/// The user changed memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// The work-item that was running at the stop.
    pub running: ItemPosition,
    pub address: u64,
    pub bytes: Vec<u8>,
}

/// A work-item of the group in focus, and where it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ItemPosition {
    pub item: Id,
    /// The program counter, if the debugger has selected the work-item's thread.
    pub address: Option<u64>,
}

/// A launch that is being stepped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SteppedLaunch {
    pub kernel: String,
    pub launch: u64,
    pub range: NdRange,
    /// The names of the kernel's variables and parameters in local memory.
    pub local_memory: Vec<String>,
    /// Whether the host may use the launch's memory meanwhile. No group can then run a second time.
    pub shares_memory: bool,
}

impl fmt::Display for SteppedLaunch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "launch {} of {}", self.launch, self.kernel)
    }
}

/// A place where a line of a kernel begins.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLine {
    pub function: String,
    pub location: Location,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display, strum::FromRepr,
)]
#[serde(rename_all = "kebab-case")]
#[repr(u64)]
pub enum ItemState {
    #[strum(to_string = "not started")]
    NotStarted,
    #[strum(to_string = "running")]
    Running,
    /// It has yielded to the other work-items, as in a spin lock.
    #[strum(to_string = "waiting")]
    Waiting,
    #[strum(to_string = "at a barrier")]
    AtBarrier,
    #[strum(to_string = "finished")]
    Finished,
}

/// A stop in a work-item. The work-item's own thread reports it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelStop {
    pub cause: StopCause,
    pub launch: SteppedLaunch,
    pub item: Id,
    pub line: SourceLine,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StopCause {
    Breakpoint,
    Finding(Box<Finding>),
    /// The work-item made the change at `written`, the line before the one it stands on.
    Watch {
        change: Change,
        written: Location,
    },
    Interrupt,
    /// `cl item` or `cl back` has arrived. If it could not go where the user asked, the text says why.
    Moved(Option<String>),
}

/// The bytes of a watched element before and after a write.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub element: WatchedElement,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

/// One expression in each work-item of a group, in the order of their local ids.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupValues {
    #[serde(rename = "type")]
    pub ty: Type,
    pub values: Vec<ItemValue>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ItemValue {
    Value(Vec<u8>),
    /// The work-item does not come to the line this time.
    Absent,
    /// The expression reads outside its memory, or divides by zero.
    Invalid,
}

/// What a group does on each line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupTrace {
    /// Whether the group was followed to its end.
    pub is_complete: bool,
    pub lines: Vec<LineTrace>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LineTrace {
    pub location: Location,
    pub work_items: u64,
    /// Of the work-item in focus, up to where it stands, as are `variables`.
    pub visits: u64,
    pub variables: Vec<VariableSample>,
}

/// A private variable, as a line has left it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariableSample {
    pub name: String,
    pub ty: Type,
    pub bytes: Vec<u8>,
    /// Absent if the variable was not in scope at the line's start.
    pub has_changed: Option<bool>,
}

#[cfg(test)]
mod tests {
    use super::*;

    const RANGE: NdRange = NdRange { dimensions: 2, offset: [8, 0, 0], global: [16, 4, 1], local: [8, 2, 1] };

    #[test]
    fn ids_outside_the_range_are_explained() {
        assert_eq!(ItemFilter::Item([23, 3, 0]).outside(&RANGE), None);
        assert_eq!(
            ItemFilter::Item([5, 0, 0]).outside(&RANGE).unwrap(),
            "there is no work-item 5: the ids go from 8,0 to 23,3"
        );
        assert_eq!(
            ItemFilter::Group([0, 0, 1]).outside(&RANGE).unwrap(),
            "there is no group 0,0,1: the groups go from 0,0 to 1,1"
        );
    }
}
