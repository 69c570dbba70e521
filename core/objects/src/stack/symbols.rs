//! Turns return addresses into functions, files and lines.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use addr2line::Loader;
use clgdb_model::finding::Frame;
use clgdb_sys::modules::{self, Module};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

#[derive(Default)]
struct Symbols {
    files: FxHashMap<PathBuf, Option<Loader>>,
    /// An address has several frames where functions were inlined.
    known: FxHashMap<u64, Vec<Frame>>,
}

pub fn frames(addresses: &[u64]) -> Vec<Frame> {
    static SYMBOLS: LazyLock<Mutex<Symbols>> = LazyLock::new(Mutex::default);
    let unknown = addresses.iter().any(|address| !SYMBOLS.lock().known.contains_key(address));
    // Listing them takes the dynamic linker's lock, which a constructor that calls OpenCL holds.
    let modules = if unknown { modules::matching(|_| true) } else { Vec::new() };
    let mut symbols = SYMBOLS.lock();
    addresses.iter().flat_map(|address| symbols.at(*address, &modules)).collect()
}

impl Symbols {
    fn at(&mut self, address: u64, modules: &[Module]) -> Vec<Frame> {
        let files = &mut self.files;
        let look_up = || match modules.iter().find(|module| module.addresses.contains(&(address as usize))) {
            Some(module) => {
                let file = module.file();
                let loader = files.entry(file.clone()).or_insert_with(|| Loader::new(&file).ok());
                // The return address may belong to the next line, so look just before it.
                describe(loader.as_ref(), &file, address - module.bias as u64 - 1)
            }
            None => vec![Frame { module: Some(format!("{address:#x}")), ..Frame::default() }],
        };
        self.known.entry(address).or_insert_with(look_up).clone()
    }
}

fn describe(loader: Option<&Loader>, file: &Path, offset: u64) -> Vec<Frame> {
    let mut frames = loader.map_or_else(Vec::new, |loader| source_frames(loader, offset));
    if frames.is_empty() {
        frames.push(Frame::default());
    }
    if let Some(outermost) = frames.last_mut().filter(|frame| frame.function.is_none()) {
        let symbol = loader.and_then(|loader| loader.find_symbol(offset));
        outermost.function = symbol.map(|name| addr2line::demangle_auto(name.into(), None).into_owned());
    }
    for frame in frames.iter_mut().filter(|frame| frame.line.is_none()) {
        frame.module = Some(format!("{}+{offset:#x}", file.file_name().unwrap_or_default().display()));
    }
    frames
}

fn source_frames(loader: &Loader, offset: u64) -> Vec<Frame> {
    let Ok(mut found) = loader.find_frames(offset) else { return Vec::new() };
    let frames = std::iter::from_fn(|| found.next().ok().flatten()).map(|frame| Frame {
        function: frame.function.and_then(|name| Some(name.demangle().ok()?.into_owned())),
        file: frame.location.as_ref().and_then(|location| location.file).map(tidy),
        line: frame.location.and_then(|location| location.line),
        module: None,
    });
    frames.collect()
}

/// Debug information joins the build folder and a path such as `../src/app.c`.
fn tidy(file: &str) -> PathBuf {
    let file = Path::new(file);
    let climbs = file.components().any(|part| part == Component::ParentDir);
    climbs.then(|| file.canonicalize().ok()).flatten().unwrap_or_else(|| file.components().collect())
}
