//! A program as the debugger sees it: a shared library with debug information and probes.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clgdb_compiler::cache::{Cache, Key};
use clgdb_compiler::message::Message;
use clgdb_compiler::preprocessed::{Preprocessed, Scope};
use clgdb_compiler::{Compiled, FrontEnd, toolchain};
use clgdb_files::paths::private_folder;
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::manifest::Variant;
use clgdb_kernel_abi::probe_table::Table;
use clgdb_model::program::ProgramSource;
use clgdb_model::stepping::{CodeLocation, SourceLine};
use clgdb_runtime::code::Code;
use clgdb_runtime::imports;
use clgdb_sys::line_marker::{KERNEL_CALLER, Marker};
use clgdb_sys::modules;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::expression::{Expression, Purpose, explained};

/// The C source that is linked with the kernels.
const COMPANION: [&str; 2] = [include_str!("library.c"), KERNEL_CALLER];

/// The library is never unloaded, so that the debugger's breakpoints in it stay.
pub struct Steppable {
    pub(crate) code: Arc<Code>,
    pub(crate) table: Table,
    pub(crate) text: Range<usize>,
    /// By site. Code that cannot be reached has none.
    markers: Vec<Option<Marker>>,
    source: ProgramSource,
    /// For each unit. Stepping does without them if the preprocessor fails.
    preprocessed: Result<Vec<Preprocessed>, Unsupported>,
    /// Whether an expression needs the whole program, since other units or the order of variables depend on it.
    is_indivisible: bool,
    /// By site, text and purpose.
    expressions: Mutex<FxHashMap<(usize, String, Purpose), Compilation>>,
}

/// An expression, or clang's complaint.
type Compilation = Result<Arc<Expression>, String>;

impl Steppable {
    /// `hooks` has a function for each of the function pointers in `library.c`.
    pub(crate) fn load(
        front_end: &FrontEnd,
        variant: Variant,
        source: &ProgramSource,
        hooks: &[(&str, *const ())],
    ) -> Result<Steppable, Unsupported> {
        let preprocessed = front_end.preprocess(source);
        let Compiled { mut manifest, object } =
            front_end.compile_for_debugger(variant, source, preprocessed.as_deref().unwrap_or_default())?;
        let table: Table = serde_json::from_value(manifest.probes.take()).map_err(failed)?;
        let code = Arc::new(Code::from_library(&link(front_end, &object)?, manifest, imports::find)?);
        std::mem::forget(code.clone());
        for &(name, function) in hooks {
            let pointer = code.symbol(name).ok_or_else(|| failed(format!("it lacks {name}")))?;
            // SAFETY: `library.c` defines these as function pointers, and none of the code runs yet.
            unsafe { (pointer as *mut *const ()).write(function) };
        }
        let text =
            code.symbol("get_global_id").and_then(segment_around).ok_or_else(|| failed("it has no code"))?;
        let mut markers = vec![None; table.sites.len()];
        // SAFETY: this is the library's code.
        for marker in unsafe { Marker::all_in(text.clone()) } {
            markers.get_mut(marker.site()).into_iter().for_each(|slot| *slot = Some(marker));
        }
        let is_indivisible = source.units.len() > 1 || front_end.interface.has_program_variables;
        let (source, expressions) = (source.clone(), Mutex::default());
        Ok(Steppable { code, table, text, markers, source, preprocessed, is_indivisible, expressions })
    }

    /// The source line of each site.
    pub fn lines(&self) -> Vec<SourceLine> {
        (0..self.table.sites.len()).map(|site| self.table.line(site)).collect()
    }

    /// The line on which a breakpoint at `place` stops.
    pub fn line_for(&self, place: &CodeLocation) -> Option<u32> {
        self.table.sites_at(place).first().map(|site| self.table.sites[*site].location.line)
    }

    /// Whether the kernel of this name may come to `place`.
    pub fn reaches(&self, kernel: &str, place: &CodeLocation) -> bool {
        self.table.kernel(kernel).is_some_and(|kernel| !self.sites_for(kernel, place).is_empty())
    }

    /// Whether the kernel of this name may come to one of the debugger's own breakpoints.
    pub fn stops_at_breakpoint(&self, kernel: &str) -> bool {
        self.table.kernel(kernel).is_some_and(|kernel| self.has_breakpoint_for(kernel))
    }

    pub(crate) fn has_breakpoint_for(&self, kernel: usize) -> bool {
        let reached = self.table.reached_from(kernel);
        self.table
            .sites
            .iter()
            .zip(0..)
            .any(|(site, index)| reached[site.function] && self.has_breakpoint(index))
    }

    pub(crate) fn has_breakpoint(&self, site: usize) -> bool {
        self.markers[site].is_some_and(Marker::has_breakpoint)
    }

    pub(crate) fn sites_for(&self, kernel: usize, place: &CodeLocation) -> Vec<usize> {
        let reached = self.table.reached_from(kernel);
        let is_reached = |function: usize| {
            if let CodeLocation::Kernel(_) = place { function == kernel } else { reached[function] }
        };
        self.table
            .sites_at(place)
            .into_iter()
            .filter(|site| is_reached(self.table.sites[*site].function))
            .collect()
    }

    /// The function that holds an instruction, if that comes after its first marker.
    pub(crate) fn function_at(&self, address: usize) -> Option<usize> {
        let markers = self
            .markers
            .iter()
            .zip(&self.table.sites)
            .filter_map(|(marker, site)| Some((marker.as_ref()?.address(), site)));
        let before = markers.filter(|(start, _)| *start <= address && self.text.contains(&address));
        before.max_by_key(|(start, _)| *start).map(|(_, site)| site.function)
    }

    /// Compiles `text` for `site`.
    pub(crate) fn expression(&self, site: usize, text: &str, purpose: Purpose) -> Compilation {
        let key = (site, text.into(), purpose);
        self.expressions.lock().entry(key).or_insert_with(|| self.compile(site, text, purpose)).clone()
    }

    fn compile(&self, site: usize, text: &str, purpose: Purpose) -> Compilation {
        let SourceLine { function, location } = self.table.line(site);
        let units = &self.source.units;
        let index =
            units.iter().position(|unit| unit.map.spans.iter().any(|span| span.file == location.file));
        let index = index.unwrap_or(0);
        let preprocessed = &self.preprocessed.as_ref().map_err(|why| why.message.clone())?[index];
        let text = preprocessed
            .expand(text, &Scope { function: &function, line: location.line, map: &units[index].map })?;
        preprocessed.refuse_local_types(&text, &function)?;
        let kernel = Expression::source(&Expression::variables(&self.table, site, &text), &text, purpose)?;
        let own = preprocessed.unit_with(&units[index], &kernel, self.is_indivisible).map_err(explained)?;
        let mut units = [&units[..index], &[own], &units[index + 1..]].concat();
        // An expression has no declarations by which to call into SPIR-V.
        units.retain(|unit| unit.spirv.is_none());
        Expression::compile(&ProgramSource { units, device: self.source.device.clone() })
            .map(Arc::new)
            .map_err(explained)
    }
}

fn failed(why: impl std::fmt::Display) -> Unsupported {
    Unsupported::new(format!("cannot make the kernels' library for the debugger: {why}"))
}

/// Gives the library's path. The file must last, since the debugger reads it whenever it likes.
fn link(front_end: &FrontEnd, object: &[u8]) -> Result<PathBuf, Unsupported> {
    const NAME: &str = "clgdb-kernels.so";
    let (cache, key) = (Cache::configured(), Key::of((object, COMPANION)));
    let checksum = |library: &Path| std::fs::read(library).ok().map(Key::of);
    if let Some(library) = cache.folder_for(key).map(|folder| folder.join(NAME)) {
        // Loading a damaged library would crash the application.
        if cache.get::<Key>(key).is_some_and(|kept| Some(kept.head) == checksum(&library)) {
            // gdb warns of a source that is newer, and a copy's time tells when it was last used.
            clgdb_files::cache::touch(&library);
            return Ok(library);
        }
        if link_as(&library, front_end, object).is_ok() {
            cache.put(key, &Message { head: checksum(&library), payload: Vec::new() });
            return Ok(library);
        }
    }
    let folder = tempfile::Builder::new().prefix("clgdb-").tempdir().map_err(failed)?;
    link_as(&folder.path().join(NAME), front_end, object)?;
    Ok(folder.keep().join(NAME))
}

/// All the work is done beside `library`, which appears whole.
fn link_as(library: &Path, front_end: &FrontEnd, object: &[u8]) -> Result<(), Unsupported> {
    let folder = private_folder(library.parent().unwrap_or(library)).map_err(failed)?;
    let scratch = tempfile::tempdir_in(folder).map_err(failed)?;
    let (input, linked) = (scratch.path().join("kernels.o"), scratch.path().join("kernels.so"));
    std::fs::write(&input, object).map_err(failed)?;
    let mut command = toolchain::command(front_end.clang());
    command
        .env("TMPDIR", scratch.path())
        .args(["-shared", "-nostdlib", "-fPIC", "-gdwarf-4", "-Wl,-Bsymbolic", "-o"])
        .args([&linked, &input]);
    let outcome = toolchain::run(command.args(["-x", "c", "-"]), COMPANION.concat().as_bytes())?;
    if outcome.status.is_some_and(|status| !status.success()) || !linked.exists() {
        return Err(failed(outcome.errors.lines().next().unwrap_or("the linker failed")));
    }
    std::fs::rename(linked, library).map_err(failed)
}

/// The loaded segment that holds `address`.
fn segment_around(address: usize) -> Option<Range<usize>> {
    let mut found = None;
    modules::each(|module| {
        found = found.take().or(module.segments().find(|segment| segment.contains(&address)))
    });
    found
}
