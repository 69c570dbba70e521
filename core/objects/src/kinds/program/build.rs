//! One build of a program: all that the engine needs to repeat it.

use std::any::Any;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use clgdb_api::Handle;
use clgdb_capture::sources;
use clgdb_kernel_abi::Unsupported;
use clgdb_model::finding::Location;
use clgdb_model::object::ObjectId;
use clgdb_model::program::{
    Device as DeviceInfo, Included, KernelSignature, Macros, ProgramInterface, ProgramSource, SourceMap, Unit,
};
use clgdb_model::settings::Settings;
use clgdb_model::spirv::Spirv;
use clgdb_runtime::Program;

use super::text::Text;
use super::{macros, overrides};
use crate::config::Config;
use crate::kinds::device::Device;
use crate::log::Log;

/// The file name of a text that has not been looked for.
const UNLOCATED: &str = "/clgdb/unlocated.cl";

/// One compilation.
#[derive(Clone)]
pub struct Part {
    pub text: Arc<Text>,
    pub options: String,
    pub headers: BTreeMap<String, String>,
    pub working_directory: PathBuf,
    pub included: Arc<Included>,
    /// If it has this, its text is empty.
    pub spirv: Option<Arc<Spirv>>,
}

pub struct Build {
    /// Or why clgdb has no source.
    pub parts: Result<Vec<Part>, Unsupported>,
    pub options: String,
    pub targets: Vec<Target>,
    /// The driver's program, if `cl reload` has made this build and the application has another.
    pub substitute: Option<clgdb_driver::Owned>,
    interface: OnceLock<Option<Arc<ProgramInterface>>>,
    log: &'static Log,
}

/// The build for one device.
pub struct Target {
    pub id: ObjectId,
    pub device: Arc<DeviceInfo>,
    /// A sub-device has the compiler of the whole device, and may be released before the program.
    whole_device: Handle,
    /// Whether its launches run on the engine, if program-scope variables tie them to one place.
    pub lives_on_engine: OnceLock<bool>,
    /// For such a program: whether the device runs each launch after the engine, so that its own copy of the
    /// variables is up to date. That ends with the first launch that it misses.
    pub device_keeps_up: Arc<AtomicBool>,
    /// The kernels that check themselves on the device, which the layer above keeps here.
    pub twins: OnceLock<Box<dyn Any + Send + Sync>>,
    /// The driver's, for each part.
    macros: OnceLock<Result<Vec<Macros>, Unsupported>>,
    program: OnceLock<Arc<Program>>,
}

impl Part {
    /// Reads the include files, which may have changed by the time that the engine compiles.
    pub fn compiled_now(text: Arc<Text>, options: String, headers: BTreeMap<String, String>) -> Part {
        let working_directory = std::env::current_dir().unwrap_or_default();
        Part { text, options, headers, working_directory, included: Arc::default(), spirv: None }
            .with_includes()
    }

    fn with_includes(self) -> Part {
        let unit = Unit { included: Included::default(), ..self.unit() };
        Part {
            included: sources::read_includes(&unit, &clgdb_compiler::include_folders(&unit)).into(),
            ..self
        }
    }

    /// Without its map and the driver's macros.
    fn unit(&self) -> Unit {
        Unit {
            text: self.text.exact(),
            options: self.options.clone(),
            headers: self.headers.clone(),
            working_directory: self.working_directory.clone(),
            included: Included::clone(&self.included),
            spirv: self.spirv.clone(),
            ..Unit::default()
        }
    }
}

impl Target {
    fn new(id: ObjectId, device: Arc<DeviceInfo>, whole_device: Handle) -> Target {
        let (lives_on_engine, device_keeps_up, twins, macros, program) = Default::default();
        Target { id, device, whole_device, lives_on_engine, device_keeps_up, twins, macros, program }
    }
}

impl Build {
    pub(crate) fn new(
        log: &'static Log,
        parts: Result<Vec<Part>, Unsupported>,
        options: String,
        devices: &[Device],
    ) -> Build {
        let target = |device: &Device| {
            Some(Target::new(device.id(), device.info()?, device.with_parents().last()?.handle()))
        };
        Build {
            parts,
            options,
            targets: devices.iter().filter_map(target).collect(),
            substitute: None,
            interface: OnceLock::new(),
            log,
        }
    }

    /// One that has only the engine's program.
    pub(crate) fn replayed(log: &'static Log, device: Device, program: Arc<Program>) -> Build {
        let build = Build::new(log, Ok(Vec::new()), String::new(), &[device]);
        build.targets[0].program.get_or_init(|| program);
        build
    }

    /// One that is only tried on clang. The driver is not asked about options that the application never gave it.
    pub fn trial(&self, part: Part, target: &Target) -> Build {
        let target = Target::new(target.id, target.device.clone(), target.whole_device);
        target.macros.get_or_init(|| Ok(vec![Macros::new()]));
        let options = part.options.clone();
        Build {
            parts: Ok(vec![part]),
            options,
            targets: vec![target],
            substitute: None,
            interface: OnceLock::new(),
            log: self.log,
        }
    }

    /// The same from the files as they are now, if any has changed.
    pub fn edited(&self) -> Result<Option<Build>, String> {
        let (Ok(old), mut parts, mut has_changed) = (&self.parts, Vec::new(), false) else { return Ok(None) };
        for part in old {
            let text = part.text.edited()?.map(Arc::new);
            has_changed |= text.is_some();
            let new =
                Part { text: text.unwrap_or_else(|| part.text.clone()), ..part.clone() }.with_includes();
            // As for a text, files that are gone are no edit.
            has_changed |=
                new.included.files.iter().any(|(name, text)| part.included.files.get(name) != Some(text));
            parts.push(new);
        }
        Ok(has_changed.then(|| self.with_parts(parts)))
    }

    /// For a build of a binary, whose source the application has not given: the same under `--replace` and
    /// `--build-options`, if they change it.
    pub fn overridden(&self, settings: &Settings) -> Option<Build> {
        let (mut parts, mut has_changed) = (self.parts.clone().ok()?, false);
        for part in parts.iter_mut().filter(|part| part.spirv.is_none()) {
            let source = part.text.strings.concat();
            overrides::dump_source(self.log, settings, &source);
            let text = overrides::replacement(self.log, settings, &source)
                .map(|text| Arc::new(part.text.replaced_by(text)));
            let more = settings.build_options.as_ref().filter(|more| !part.options.ends_with(*more));
            has_changed |= text.is_some() || more.is_some();
            part.options.extend(more.map(|more| format!(" {more}")));
            *part = Part { text: text.unwrap_or_else(|| part.text.clone()), ..part.clone() }.with_includes();
        }
        has_changed.then(|| self.with_parts(parts))
    }

    fn with_parts(&self, parts: Vec<Part>) -> Build {
        let targets =
            self.targets.iter().map(|it| Target::new(it.id, it.device.clone(), it.whole_device)).collect();
        Build { targets, ..Build::new(self.log, Ok(parts), self.options.clone(), &[]) }
    }

    /// The driver's macros for each part. The first time, this may run a kernel on the device.
    pub fn macros<'a>(&self, target: &'a Target) -> Result<&'a [Macros], Unsupported> {
        let known = match target.macros.get() {
            Some(known) => known,
            None => {
                let parts = self.parts.as_ref().map_err(Clone::clone)?;
                let settings = &self.log.configs.current().settings;
                let ask =
                    |part: &Part| macros::ask(settings, &part.unit(), target.whole_device, &target.device);
                let answers = parts.iter().map(ask).collect();
                target.macros.get_or_init(|| answers)
            }
        };
        known.as_deref().map_err(Clone::clone)
    }

    fn program(&self, target: &Target, map: impl Fn(&Text) -> SourceMap) -> Result<Program, Unsupported> {
        let parts = self.parts.as_ref().map_err(Clone::clone)?;
        let unit = |(part, macros): (&Part, &Macros)| Unit {
            map: map(&part.text),
            macros: macros.clone(),
            ..part.unit()
        };
        let units = parts.iter().zip(self.macros(target)?).map(unit).collect();
        Ok(Program::new(ProgramSource { units, device: DeviceInfo::clone(&target.device) }))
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
    pub fn interface(&self, config: &Config) -> Option<Arc<ProgramInterface>> {
        if !config.needs_signatures() {
            return self.known_interface();
        }
        if self.interface.get().is_none() {
            // No thread should wait for another that is in the driver.
            _ = self.macros(self.targets.first()?);
        }
        let read = || {
            let target = self.targets.first()?;
            if config.may_use_engine() {
                self.on_engine(target).ok()?.interface().ok()
            } else {
                self.program(target, |_| SourceMap::whole_file(UNLOCATED))
                    .and_then(|program| program.interface())
                    .inspect_err(|why| self.tell_of_breakdown(why))
                    .ok()
            }
        };
        self.interface.get_or_init(read).clone()
    }

    /// With only host checks, no launch would report the breakdown.
    fn tell_of_breakdown(&self, why: &Unsupported) {
        if why.is_breakdown() {
            self.log
                .warn_once("signatures", &format!("kernel arguments are checked without their types: {why}"));
        }
    }

    pub fn known_interface(&self) -> Option<Arc<ProgramInterface>> {
        self.interface.get().cloned().flatten()
    }

    /// Whether a launch's global size need not be a multiple of its local size, on a device that has such groups.
    pub fn allows_uneven_groups(&self) -> bool {
        let allows = clgdb_rules::launch::allows_uneven_groups;
        // The driver is not asked just for this: a launch that the engine takes has its answers.
        let macros = self.targets.iter().find_map(|target| target.macros.get()?.as_deref().ok());
        let default = |index: usize| clgdb_compiler::default_standard(macros?.get(index)?);
        match &self.parts {
            Ok(parts) => parts.iter().enumerate().all(|(index, part)| allows(&part.options, default(index))),
            Err(_) => allows(&self.options, None),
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
