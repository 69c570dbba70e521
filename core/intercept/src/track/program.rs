//! Programs: where they came from, and their builds.

use std::sync::Arc;

use clgdb_api::{Args, Ptr};
use clgdb_engine::Unsupported;
use clgdb_model::object::{Detail, ProgramDetail, ProgramOrigin};
use clgdb_model::program::ProgramInterface;
use parking_lot::Mutex;

use super::binaries;
use super::build::{Build, Part, Target};
use super::text::Text;
use crate::call::Call;
use crate::config::Wishes;
use crate::registry::{Object, State};

pub struct ProgramState {
    pub origin: ProgramOrigin,
    /// The source that it was made from.
    pub text: Option<Arc<Text>>,
    /// How a binary was built, if clgdb saw that.
    recalled: Option<Vec<Part>>,
    /// The latest last. A device has the last one that names it.
    builds: Mutex<Vec<Arc<Build>>>,
}

impl ProgramState {
    pub fn linked() -> ProgramState {
        ProgramState { origin: ProgramOrigin::Linked, text: None, recalled: None, builds: Mutex::default() }
    }

    pub fn latest_build(&self) -> Option<Arc<Build>> {
        self.builds.lock().last().cloned()
    }

    /// A device's build and its place among the targets. A sub-device may use its parent's.
    pub fn build_for(&self, device: &'static Object) -> Option<(Arc<Build>, usize)> {
        let builds = self.builds.lock();
        std::iter::successors(Some(device), |device| device.keeper()).find_map(|device| {
            let place = |build: &Build| build.targets.iter().position(|target| target.id == device.id());
            builds.iter().rev().find_map(|build| Some((build.clone(), place(build)?)))
        })
    }

    pub fn interface(&self, wishes: &Wishes) -> Option<Arc<ProgramInterface>> {
        self.latest_build()?.interface(wishes)
    }

    /// What a link gets from it.
    pub fn parts(&self) -> Result<Vec<Part>, Unsupported> {
        self.latest_build().map_or_else(|| self.inherited_parts(), |build| build.parts.clone())
    }

    pub fn inherited_parts(&self) -> Result<Vec<Part>, Unsupported> {
        self.recalled.clone().ok_or_else(|| {
            Unsupported(String::from(match self.origin {
                ProgramOrigin::Il => "its program was made from SPIR-V, which has no source to compile",
                ProgramOrigin::BuiltIn => "it is built into the device",
                _ => {
                    "its program was made from a binary that clgdb did not see being built; if the \
                     application caches its kernels, empty that cache once, and clgdb will know the \
                     binaries that fill it again (tinygrad: or set CCACHE=0; hashcat: its `kernels` \
                     folder, in ~/.cache/hashcat)"
                }
            }))
        })
    }

    pub fn add_build(&self, build: Arc<Build>) {
        let is_replaced = |old: &Target| build.targets.iter().any(|new| new.id == old.id);
        let mut builds = self.builds.lock();
        builds.retain(|old| !old.targets.iter().all(is_replaced));
        builds.push(build);
    }

    pub fn shown_text(&self) -> Option<Arc<Text>> {
        self.text.clone().or_else(|| Some(self.parts().ok()?.first()?.text.clone()))
    }
}

pub fn describe(call: &Call, object: &Object) {
    let (origin, text, recalled) = match *call.args {
        Args::clCreateProgramWithSource { count, strings, lengths, .. } => {
            let text = Text::new(source_strings(count, strings, lengths), call.stack, Vec::new());
            (ProgramOrigin::Source, Some(Arc::new(text)), None)
        }
        Args::clCreateProgramWithBinary { .. } => (ProgramOrigin::Binary, None, binaries::recall(call)),
        Args::clCreateProgramWithBuiltInKernels { .. } => (ProgramOrigin::BuiltIn, None, None),
        _ => (ProgramOrigin::Il, None, None),
    };
    let program = ProgramState { origin, text, recalled, builds: Mutex::default() };
    let source = program.shown_text().map(|text| text.joined());
    object.publish(&Detail::Program(ProgramDetail { origin, source, ..ProgramDetail::default() }));
    object.set_state(State::Program(Arc::new(program)));
}

/// A string with no length, or a length of 0, ends at its null. Some drivers end any string there.
pub fn source_strings(count: usize, strings: Ptr<usize>, lengths: Ptr<usize>) -> Vec<Vec<u8>> {
    let read = |(index, address)| {
        // SAFETY: the driver has just read these strings.
        let string = unsafe { Ptr::<u8>::at(address) };
        let bytes = lengths
            .nth(index)
            .get()
            .filter(|length| *length > 0)
            .map_or_else(|| string.c_string(), |length| string.bytes(length));
        bytes.unwrap_or_default().iter().copied().take_while(|byte| *byte != 0).collect()
    };
    strings.items(count).enumerate().map(read).collect()
}
