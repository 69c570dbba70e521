//! A saved launch, made ready to run here.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clgdb_capture::sim::{Dump, Sim};
use clgdb_capture::{Capture, View, sources};
use clgdb_files::{cache, paths};
use clgdb_model::launch::Argument;
use clgdb_model::program::{AddressSpace, KernelSignature, ParameterKind, ProgramSource};
use clgdb_model::settings::Settings;
use clgdb_runtime::{Initialized, Launch, Program, Region};

use crate::{addresses, source};

#[derive(Clone)]
pub struct Scene {
    pub capture: Capture,
    pub program: Arc<Program>,
    pub signature: KernelSignature,
}

impl Scene {
    /// With the sources as they were captured.
    pub fn of(capture: Capture, settings: &Settings) -> Result<Scene, String> {
        let lay_out = |folder: Result<PathBuf, String>| {
            let scratch = || paths::private_folder(&folder?.join(cache::CachePart::Replays.folder_name()));
            sources::lay_out(&capture, settings.cache_size.0, scratch)
        };
        let source = lay_out(cache::folder(settings.cache_dir.as_deref()))
            .or_else(|why| lay_out(paths::temporary_folder(&std::env::temp_dir())).map_err(|_| why))?;
        Scene::new(capture, Arc::new(Program::new(source)))
    }

    /// With the source files as they are now.
    pub fn edited(capture: Capture) -> Result<Scene, String> {
        let source = source::edited(&capture)?;
        Scene::with_source(capture, source)
    }

    /// Also gives what the file asks to print, and a warning.
    pub fn of_sim(file: &Path) -> Result<(Scene, Vec<Dump>, Option<String>), String> {
        let sim = Sim::open(file)?;
        let program = Arc::new(Program::new(sim.program.clone()));
        let cannot = |why| format!("cannot replay {}: {why}", file.display());
        let signature = signature(&program, &sim.kernel).map_err(cannot)?;
        let (capture, dumps, warning) = sim.launch(&signature)?;
        Ok((Scene::new(capture, program).map_err(cannot)?, dumps, warning))
    }

    pub fn with_source(capture: Capture, source: ProgramSource) -> Result<Scene, String> {
        Scene::new(capture, Arc::new(Program::new(source)))
    }

    pub fn new(capture: Capture, program: Arc<Program>) -> Result<Scene, String> {
        let mut scene = Scene { signature: signature(&program, &capture.manifest.kernel)?, capture, program };
        scene.fit_arguments().map(|()| scene)
    }

    /// Whether its memory or its arguments hold addresses of shared memory.
    pub fn holds_pointers(&self) -> bool {
        let moves = addresses::Moves::of(&self.capture, |_| 0);
        let values = self
            .capture
            .manifest
            .arguments
            .iter()
            .filter_map(|it| if let Argument::Value(bytes) = it { Some(&bytes[..]) } else { None });
        self.capture
            .memory
            .iter()
            .map(|contents| &*contents.before)
            .chain(values)
            .any(|bytes| moves.bear_on(bytes))
    }

    /// A launch that runs on the `before` memory itself. It is valid for as long as that stays where it is.
    pub fn launch_in_place(&mut self, follows_contents: bool) -> Launch {
        let places: Vec<_> = self.capture.memory.iter_mut().map(|it| it.before.as_mut_ptr() as u64).collect();
        addresses::relocate(&mut self.capture, &places);
        self.launch_at(&places, follows_contents)
    }

    /// A launch on stretches at these addresses.
    pub(crate) fn launch_at(&self, places: &[u64], follows_contents: bool) -> Launch {
        let Capture { manifest, memory, .. } = &self.capture;
        let written = |contents: &clgdb_capture::Contents| {
            let initialized = Initialized::none(contents.before.len() as u64);
            contents.written().for_each(|bytes| initialized.mark(bytes));
            Arc::new(initialized)
        };
        let written: Vec<_> =
            memory.iter().map(|contents| follows_contents.then(|| written(contents))).collect();
        let region = |&View { object, stretch, offset, size, access }: &View| Region {
            object,
            address: (places[stretch] + offset) as usize,
            size,
            access,
            initialized: written[stretch].clone(),
            root_offset: offset,
            is_shared: false,
            pager: None,
        };
        Launch {
            number: manifest.launch,
            range: manifest.range,
            sub_group_size: manifest.sub_group_size,
            reaches_host_memory: false,
            trial: None,
            arguments: manifest.arguments.clone(),
            regions: manifest.regions.iter().map(region).collect(),
        }
    }

    /// Finds the null buffers, and makes sure that each argument is what its parameter takes.
    fn fit_arguments(&mut self) -> Result<(), String> {
        let (parameters, arguments) = (&self.signature.parameters, &mut self.capture.manifest.arguments);
        if parameters.len() != arguments.len() {
            return Err(format!(
                "it has {} arguments, and the kernel takes {}",
                arguments.len(),
                parameters.len()
            ));
        }
        for (parameter, argument) in parameters.iter().zip(arguments) {
            let is_local =
                matches!(parameter.kind, ParameterKind::Pointer { space: AddressSpace::Local, .. });
            match (&parameter.kind, &*argument) {
                (_, Argument::Local(_)) if is_local => {}
                (ParameterKind::Pointer { .. }, Argument::Pointer(_) | Argument::Null) if !is_local => {}
                (ParameterKind::Pointer { .. }, Argument::Local(_)) => *argument = Argument::Null,
                (ParameterKind::Pointer { .. }, Argument::Value(bytes)) if !is_local && *bytes == [0; 8] => {
                    *argument = Argument::Null
                }
                (ParameterKind::Value(ty), Argument::Value(bytes)) if bytes.len() as u64 == ty.size() => {}
                (ParameterKind::Image(_), Argument::Image { .. })
                | (ParameterKind::Sampler, Argument::Sampler(_)) => {}
                _ => return Err(format!("its argument {} is not a {}", parameter.name, parameter.type_name)),
            }
        }
        Ok(())
    }
}

fn signature(program: &Program, kernel: &str) -> Result<KernelSignature, String> {
    let interface = program.interface().map_err(|why| why.to_string())?;
    interface.kernel(kernel).cloned().ok_or_else(|| format!("its program has no kernel `{kernel}`"))
}
