//! A launch from a file, made ready to run here.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clgdb_capture::sim::{self, Dump, Sim};
use clgdb_capture::{Capture, sources};
use clgdb_files::{cache, paths};
use clgdb_kernel_abi::Unsupported;
use clgdb_model::launch::Argument;
use clgdb_model::program::{AddressSpace, KernelSignature, ParameterKind, ProgramSource};
use clgdb_objects::Process;
use clgdb_runtime::Program;

pub struct Scene {
    /// The launch runs on its `before` memory.
    pub capture: Capture,
    pub program: Arc<Program>,
    pub signature: KernelSignature,
    pub dumps: Vec<Dump>,
    pub is_sim: bool,
}

fn compile(
    file: &Path,
    source: ProgramSource,
    kernel: &str,
) -> Result<(Arc<Program>, KernelSignature), String> {
    let program = Arc::new(Program::new(source));
    let signature = program.interface().and_then(|interface| {
        interface
            .kernel(kernel)
            .cloned()
            .ok_or_else(|| Unsupported::new(format!("its program has no kernel `{kernel}`")))
    });
    signature
        .map(|signature| (program, signature))
        .map_err(|why| format!("cannot replay {}: {why}", file.display()))
}

impl Scene {
    pub fn load(process: &Process, file: &Path) -> Result<Scene, String> {
        if sim::is_sim(file) {
            let sim = Sim::open(file)?;
            let (program, signature) = compile(file, sim.program.clone(), &sim.kernel)?;
            let (capture, dumps, warning) = sim.launch(&signature)?;
            warning.inspect(|line| process.log.warn(line));
            return Ok(Scene { capture, program, signature, dumps, is_sim: true });
        }
        let mut capture = clgdb_capture::read(file)?;
        let lay_out = |folder: Result<PathBuf, String>| {
            let scratch = || paths::private_folder(&folder?.join(cache::CachePart::Replays.folder_name()));
            sources::lay_out(&capture, process.config().settings.cache_size.0, scratch)
        };
        let source = lay_out(cache::folder(process.config().settings.cache_dir.as_deref()))
            .or_else(|why| lay_out(paths::temporary_folder(&std::env::temp_dir())).map_err(|_| why))
            .map_err(|why| format!("cannot replay {}: {why}", file.display()))?;
        let (program, signature) = compile(file, source, &capture.manifest.kernel)?;
        relocate_shared_memory(&mut capture);
        Ok(Scene { capture, program, signature, dumps: Vec::new(), is_sim: false })
    }

    /// Finds the null buffers, and makes sure that each argument is what its parameter takes.
    pub fn fit_arguments(&mut self) -> Result<(), String> {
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

/// Shared virtual memory lies elsewhere now. A word that points into where it was is a pointer: no
/// other data is likely to hold such a number.
fn relocate_shared_memory(capture: &mut Capture) {
    let stretches = capture.manifest.stretches.iter().zip(&capture.memory);
    let moves: Vec<(Range<u64>, u64)> = stretches
        .filter_map(|(stretch, contents)| {
            let start = stretch.address?;
            Some((start..start.saturating_add(stretch.size), contents.before.as_ptr() as u64))
        })
        .collect();
    if moves.is_empty() {
        return;
    }
    let memory =
        capture.memory.iter_mut().flat_map(|contents| [Some(&mut contents.before), contents.after.as_mut()]);
    let values = capture.manifest.arguments.iter_mut().filter_map(|argument| match argument {
        Argument::Value(bytes) => Some(&mut bytes[..]),
        _ => None,
    });
    for word in
        memory.flatten().map(|bytes| &mut **bytes).chain(values).flat_map(|bytes| bytes.as_chunks_mut().0)
    {
        let pointer = u64::from_ne_bytes(*word);
        if let Some((old, new)) = moves.iter().find(|(old, _)| old.contains(&pointer)) {
            *word = (new + (pointer - old.start)).to_ne_bytes();
        }
    }
}
