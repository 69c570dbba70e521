//! Oclgrind's `.sim` files: a kernel's file and name, its sizes, and the value of each argument.

mod argument;
mod dump;
mod words;

use std::path::{Path, PathBuf};

use clgdb_model::launch::NdRange;
use clgdb_model::os_text;
use clgdb_model::program::{Device, KernelSignature, ProgramSource, SourceMap, Unit, source_text};
use clgdb_model::text::{byte_size, reason};

pub use dump::Dump;
use words::Words;

use crate::manifest::check_range;
use crate::{Capture, Manifest, Place, VERSION};

const MAX_TEXT: u64 = 256 << 20;

pub fn is_sim(file: &Path) -> bool {
    file.extension().is_some_and(|end| end.eq_ignore_ascii_case("sim"))
}

/// A file that has been read as far as its arguments, whose meaning depends on the kernel's parameters.
pub struct Sim {
    pub kernel: String,
    pub program: ProgramSource,
    range: NdRange,
    file: PathBuf,
    words: Words,
}

fn read_text(file: &Path) -> Result<String, String> {
    let read = || match file.metadata()?.len() {
        size if size > MAX_TEXT => {
            Err(std::io::Error::other(format!("it is over the limit of {}", byte_size(MAX_TEXT))))
        }
        _ => std::fs::read(file),
    };
    let bytes = read().map_err(|error| format!("cannot read {}: {}", file.display(), reason(&error)))?;
    Ok(source_text(&bytes).trim_start_matches('\u{feff}').into())
}

impl Sim {
    pub fn open(file: &Path) -> Result<Sim, String> {
        Sim::parse(file, read_text(file)?)
    }

    pub(crate) fn parse(file: &Path, text: String) -> Result<Sim, String> {
        let mut words = Words::new(text);
        let start = read_start(&mut words)
            .and_then(|(name, kernel, range)| Ok((find_program(file, &name)?, kernel, range)));
        let (unit, kernel, range) = start.map_err(|why| words.locate(file, &why))?;
        Ok(Sim {
            kernel,
            program: ProgramSource { units: vec![unit], device: device() },
            range,
            file: file.into(),
            words,
        })
    }

    /// The launch, the arguments to print after it, and perhaps a warning.
    pub fn launch(
        mut self,
        signature: &KernelSignature,
    ) -> Result<(Capture, Vec<Dump>, Option<String>), String> {
        let manifest = Manifest {
            version: VERSION,
            kernel: self.kernel,
            launch: 1,
            ran_on: Place::Engine,
            program: self.program,
            include_folders: vec![Vec::new()],
            range: self.range,
            local_size_was_open: false,
            sub_group_size: self.range.local.iter().product::<u64>() as u32,
            arguments: Vec::new(),
            regions: Vec::new(),
            stretches: Vec::new(),
        };
        let mut capture = Capture { manifest, files: [].into(), memory: Vec::new() };
        let mut dumps = Vec::new();
        for parameter in &signature.parameters {
            let read = argument::read(&mut self.words, parameter, &mut capture);
            dumps.extend(read.map_err(|why| {
                self.words.locate(&self.file, &format!("argument {}: {why}", parameter.name))
            })?);
        }
        // Oclgrind ignores the rest of the last argument's line.
        let unread = |word| format!("`{word}` comes after the kernel's last argument, and is ignored");
        let warning = self.words.next().map(|word| self.words.locate(&self.file, &unread(word)));
        Ok((capture, dumps, warning))
    }
}

fn read_start(words: &mut Words) -> Result<(String, String, NdRange), String> {
    let program = words.expect("the name of a .cl file")?;
    let kernel = words.expect("a kernel's name")?;
    let mut sizes = [0; 6];
    for (index, size) in sizes.iter_mut().enumerate() {
        let what = if index < 3 { "three global sizes" } else { "three local sizes" };
        let word = words.expect(what)?;
        *size = word.parse().map_err(|_| format!("expected {what}, but found `{word}`"))?;
    }
    let [global, local] = [0, 3].map(|first| std::array::from_fn(|axis| sizes[first + axis]));
    let range = NdRange { dimensions: 3, offset: [0; 3], global, local };
    check_range(&range).map(|()| (program, kernel, range))
}

/// Oclgrind looks in the working folder. Beside the `.sim` file is the other place that people mean.
fn find_program(sim: &Path, name: &str) -> Result<Unit, String> {
    let beside = sim.with_file_name(name);
    let file = if Path::new(name).exists() || !beside.exists() { Path::new(name) } else { &beside };
    let text = read_text(file)?;
    if text.starts_with("BC") && text.contains('\0') {
        return Err(format!("{name} is LLVM bitcode, and the engine needs source"));
    }
    let file = std::path::absolute(file).map_err(|error| reason(&error))?;
    Ok(Unit {
        text,
        options: format!("-I \"{}\"", os_text::encode(file.parent().unwrap_or(&file))),
        map: SourceMap::whole_file(file),
        working_directory: std::env::current_dir().unwrap_or_default(),
        ..Unit::default()
    })
}

/// A device with what kernels written for Oclgrind expect.
fn device() -> Device {
    const EXTENSIONS: &str = "fp64 3d_image_writes global_int32_base_atomics global_int32_extended_atomics \
        local_int32_base_atomics local_int32_extended_atomics int64_base_atomics int64_extended_atomics \
        byte_addressable_store";
    Device {
        name: "no device".into(),
        version: 120,
        c_version: 120,
        extensions: EXTENSIONS.split(' ').map(|name| format!("cl_khr_{name}")).collect(),
        image_support: true,
        address_bits: 64,
        max_work_group_size: 1024,
        max_work_item_sizes: [1024; 3],
        local_memory_size: 32 << 10,
        max_allocation_size: crate::MAX_MEMORY,
        base_address_alignment: 128,
        ..Device::default()
    }
}
