//! Lists the source files that a binary knows of: those in its debug information, and `.cl` names in its data.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use addr2line::gimli::{self, DwarfSections, EndianSlice, NativeEndian};
use object::{Object, ObjectSection};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

const MAX_NAMES: usize = 256;
const MAX_UNITS: usize = 4000;
const MAX_SECTION_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub struct Known {
    /// Names of kernel files that it may open, perhaps relative.
    pub names: Vec<PathBuf>,
    /// The files that it was compiled from, headers included.
    pub sources: BTreeSet<PathBuf>,
}

/// A binary is read once.
pub fn known_to(binary: &Path) -> Arc<Known> {
    static READ: LazyLock<Mutex<FxHashMap<PathBuf, Arc<Known>>>> = LazyLock::new(Mutex::default);
    let earlier = READ.try_lock().and_then(|read| read.get(binary).cloned());
    earlier.unwrap_or_else(|| {
        let known = Arc::new(read(binary).unwrap_or_default());
        READ.try_lock().map(|mut read| read.insert(binary.into(), known.clone()));
        known
    })
}

pub fn read(binary: &Path) -> Option<Known> {
    // SAFETY: a process runs this very file or is about to, so nobody may change it.
    let bytes = unsafe { memmap2::Mmap::map(&std::fs::File::open(binary).ok()?) }.ok()?;
    let file = object::File::parse(&*bytes).ok()?;
    let section = |name: &str| {
        let section = file.section_by_name(name).filter(|section| section.size() <= MAX_SECTION_BYTES);
        section.and_then(|section| section.uncompressed_data().ok()).unwrap_or_default()
    };
    let sections = DwarfSections::load(|id| Ok::<Cow<[u8]>, ()>(section(id.name()))).ok()?;
    let dwarf = sections.borrow(|section| EndianSlice::new(section, NativeEndian));
    let mut units = dwarf.units();
    let units = std::iter::from_fn(|| dwarf.unit(units.next().ok()??).ok()).take(MAX_UNITS);
    let sources = units.flat_map(|unit| unit_files(unit.unit_ref(&dwarf))).collect();
    Some(Known { names: kernel_file_names(&section(".rodata")), sources })
}

fn path(bytes: &[u8]) -> PathBuf {
    clgdb_sys::os_str::path(bytes)
}

fn unit_files(unit: gimli::UnitRef<EndianSlice<NativeEndian>>) -> Vec<PathBuf> {
    let Some(header) = unit.line_program.as_ref().map(|program| program.header()) else { return Vec::new() };
    let text = |value| Some(path(unit.attr_string(value).ok()?.slice()));
    let build_folder = unit.comp_dir.map(|folder| path(folder.slice())).unwrap_or_default();
    let files = header.file_names().iter().filter_map(|file| {
        let folder = file.directory(header).and_then(text).unwrap_or_default();
        Some(build_folder.join(folder).join(text(file.path_name())?))
    });
    files.collect()
}

fn kernel_file_names(data: &[u8]) -> Vec<PathBuf> {
    let name = |end: usize| {
        let length = data[..end].iter().rev().take(1024).take_while(|byte| **byte >= b' ').count();
        path(&data[end - length..end + ".cl".len()])
    };
    memchr::memmem::find_iter(data, b".cl\0").take(MAX_NAMES).map(name).collect()
}
