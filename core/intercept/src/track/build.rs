//! One build of a program: all that the engine needs to repeat it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once, OnceLock};

use clgdb_engine::{Program, Unsupported};
use clgdb_model::finding::{Kind, Location};
use clgdb_model::object::ObjectId;
use clgdb_model::program::{Device, KernelSignature, ProgramInterface, ProgramSource, SourceMap, Unit};

use super::text::Text;
use crate::config::Wishes;
use crate::{launch, report};

/// The file name of a text that has not been looked for.
const UNLOCATED: &str = "/clgdb/unlocated.cl";

/// One compilation.
#[derive(Clone)]
pub struct Part {
    pub text: Arc<Text>,
    pub options: String,
    pub headers: BTreeMap<String, String>,
    pub working_directory: PathBuf,
}

pub struct Build {
    /// Or why clgdb has no source.
    pub parts: Result<Vec<Part>, Unsupported>,
    pub options: String,
    pub targets: Vec<Target>,
    interface: OnceLock<Option<Arc<ProgramInterface>>>,
}

/// The build for one device.
pub struct Target {
    pub id: ObjectId,
    pub device: Arc<Device>,
    /// Whether its launches run on the engine, if program-scope variables tie them to one place.
    pub lives_on_engine: OnceLock<bool>,
    program: OnceLock<Arc<Program>>,
}

impl Part {
    fn unit(&self, map: SourceMap) -> Unit {
        Unit {
            text: self.text.joined(),
            map,
            options: self.options.clone(),
            headers: self.headers.clone(),
            working_directory: self.working_directory.clone(),
        }
    }
}

impl Build {
    pub fn new(
        parts: Result<Vec<Part>, Unsupported>,
        options: String,
        devices: Vec<(ObjectId, Arc<Device>)>,
    ) -> Build {
        let target =
            |(id, device)| Target { id, device, lives_on_engine: OnceLock::new(), program: OnceLock::new() };
        Build {
            parts,
            options,
            targets: devices.into_iter().map(target).collect(),
            interface: OnceLock::new(),
        }
    }

    /// One that has only the engine's program.
    pub fn replayed(device: (ObjectId, Arc<Device>), program: Arc<Program>) -> Build {
        let build = Build::new(Ok(Vec::new()), String::new(), vec![device]);
        build.targets[0].program.get_or_init(|| program);
        build
    }

    fn program(&self, target: &Target, map: impl Fn(&Text) -> SourceMap) -> Result<Program, Unsupported> {
        let units = self.parts.as_ref().map_err(Clone::clone)?.iter().map(|part| part.unit(map(&part.text)));
        Ok(Program::new(ProgramSource { units: units.collect(), device: Device::clone(&target.device) }))
    }

    /// The engine's program for one of the targets, with its lines in the user's files.
    pub fn on_engine(&self, target: &Target) -> Result<Arc<Program>, Unsupported> {
        if let Some(program) = target.program.get() {
            return Ok(program.clone());
        }
        let program = self.program(target, |text| text.map().clone())?;
        Ok(target.program.get_or_init(|| Arc::new(program)).clone())
    }

    /// The kernels and types, if anything has a use for them and clang can read the source. Host
    /// checks alone do not pay for finding the source's file.
    pub fn interface(&self, wishes: &Wishes) -> Option<Arc<ProgramInterface>> {
        if !needs_interface(wishes) {
            return self.known_interface();
        }
        let read = || {
            let target = self.targets.first()?;
            if launch::is_possible(wishes) {
                self.on_engine(target).ok()?.interface().ok()
            } else {
                self.program(target, |_| SourceMap::whole_file(UNLOCATED))
                    .ok()?
                    .interface()
                    .inspect_err(tell_of_breakdown)
                    .ok()
            }
        };
        self.interface.get_or_init(read).clone()
    }

    pub fn known_interface(&self) -> Option<Arc<ProgramInterface>> {
        self.interface.get().cloned().flatten()
    }

    /// Whether a launch's global size need not be a multiple of its local size, on a device that has such groups.
    pub fn allows_uneven_groups(&self) -> bool {
        let allows = |options: &str| {
            let is_new =
                ["-cl-std=CL2", "-cl-std=CL3", "-cl-std=CLC++"].iter().any(|option| options.contains(option));
            is_new && !options.contains("-cl-uniform-work-group-size")
        };
        match &self.parts {
            Ok(parts) => parts.iter().all(|part| allows(&part.options)),
            Err(_) => allows(&self.options),
        }
    }

    /// The line of the user's file on which a kernel is declared.
    pub fn kernel_location(&self, signature: &KernelSignature) -> Option<Location> {
        let location = signature.location.clone()?;
        match self.parts.as_deref() {
            _ if location.file != Path::new(UNLOCATED) => Some(location),
            Ok([only]) => only.text.map().locate(location.line, location.column),
            _ => None,
        }
    }
}

/// With no launch on the engine, nothing else would.
fn tell_of_breakdown(why: &Unsupported) {
    static TOLD: Once = Once::new();
    if why.is_breakdown() {
        TOLD.call_once(|| report::warn(&format!("kernel arguments are checked without their types: {why}")));
    }
}

pub fn needs_interface(wishes: &Wishes) -> bool {
    launch::is_possible(wishes) || wishes.checks(Kind::ArgMismatch) || wishes.checks(Kind::InvalidHandle)
}
