//! What the application's process asks of `clgdb-compile`, and the answers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use clgdb_kernel_abi::counts::Conduct;
use clgdb_kernel_abi::device::races::Premises;
use clgdb_kernel_abi::manifest::Variant;
use clgdb_model::finding::Checks;
use clgdb_model::os_text;
use clgdb_model::program::{Device, KernelSignature, ProgramInterface, ProgramSource};
use clgdb_sys::files;
use serde::{Deserialize, Serialize};

use crate::cache::{Cache, Key};
use crate::missing_files::MissingFile;
use crate::toolchain::Toolchain;

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub toolchain: Toolchain,
    pub cache: Cache,
    pub job: Job,
}

#[derive(Hash, Serialize, Deserialize)]
pub enum Job {
    /// Answered by [`Parsed`], with the units' bitcode as the payload.
    Parse(Box<ProgramSource>, Target),
    /// Takes that payload. Answered by a `Manifest`, with an object file as the payload.
    Generate { variant: Variant, kernels: Vec<String>, additions: Vec<DebugAdditions>, conduct: Conduct },
    /// Takes that payload too. Answered by the `Counters` of all its functions.
    ListCounters,
    /// Answered by the preprocessor's output for each unit, as the payload. The key is that of the include files.
    Preprocess(Box<ProgramSource>, Vec<Dialect>, Key),
    /// Takes that payload too, for a device's target. Answered by a `Twin`.
    Translate(Box<Translation>),
}

#[derive(Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct DebugMacro {
    /// With its parameters, if it has any.
    pub name: String,
    pub body: String,
}

/// What one unit's debug information gains in steppable code.
#[derive(Default, Hash, Serialize, Deserialize)]
pub struct DebugAdditions {
    pub macros: Vec<DebugMacro>,
    pub missing_files: Vec<MissingFile>,
}

/// The way of reading a unit that clang accepted.
#[derive(Clone, Hash, Serialize, Deserialize)]
pub struct Dialect {
    /// One of [`Options::readings`](crate::options::Options::readings).
    pub arguments: Vec<String>,
    pub standard: u32,
    pub has_whole_header: bool,
}

/// The machine that clang is told to compile for.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    Host,
    /// No machine in particular, so that vectors and structs are passed as the source passes them.
    Spir,
    /// NVIDIA's GPUs. No other target accepts the operands of their inline assembly.
    Ptx,
}

/// One kernel that is to be written as OpenCL C again, with checks.
#[derive(Hash, Serialize, Deserialize)]
pub struct Translation {
    pub kernel: KernelSignature,
    pub checks: Checks,
    pub premises: Premises,
    pub device: Device,
    /// The language version in which the driver read the program, as `__OPENCL_C_VERSION__` gives it.
    pub standard: u32,
    /// The build options that still matter once the source has been read.
    pub options: Vec<String>,
    /// Those of the device's extensions that the program names.
    pub extensions: Vec<String>,
    /// Whether the program turns `FP_CONTRACT` off somewhere.
    pub forbids_contraction: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Parsed {
    pub interface: ProgramInterface,
    pub includes: Vec<Include>,
    /// One for each unit.
    pub dialects: Vec<Dialect>,
    pub sees_groups: bool,
    /// For each kernel of SPIR-V, the checks that can judge only a part of it.
    pub blind_spots: BTreeMap<String, Checks>,
    pub linkage: Linkage,
}

/// What a driver knows about a program, beyond its interface.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Linkage {
    pub kernels: BTreeMap<String, KernelDetails>,
    /// The program's own functions that it calls and that no unit defines.
    pub undefined: BTreeSet<String>,
    /// The functions that several units define, also the `inline` ones.
    pub repeated: BTreeSet<String>,
    /// What its variables in global memory take.
    pub variable_bytes: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct KernelDetails {
    /// As the application names it, which in C++ is mangled.
    pub symbol: String,
    /// What its local variables take.
    pub local_bytes: u64,
    /// As `CL_KERNEL_ATTRIBUTES` gives them.
    pub attributes: String,
    pub required_sub_group_size: Option<u64>,
    /// Each parameter's type and qualifiers, as `clGetKernelArgInfo` gives them.
    pub types: Vec<(String, String)>,
}

/// A file that clang read, or looked for in vain, and that its unit does not carry.
#[derive(PartialEq, Hash, Serialize, Deserialize)]
pub struct Include {
    #[serde(with = "os_text")]
    pub(crate) path: PathBuf,
    content: Option<Key>,
    /// The index of its unit; none for a file that the engine wrote.
    pub(crate) unit: Option<usize>,
}

impl Include {
    pub fn as_it_is(path: PathBuf, unit: Option<usize>) -> Include {
        Include { content: std::fs::read(&path).ok().map(Key::of), path, unit }
    }

    /// Whether the driver cannot have read it as it is now.
    pub(crate) fn is_newer_than_its_unit(&self, source: &ProgramSource) -> bool {
        let read_at = self.unit.and_then(|unit| source.units.get(unit)?.included.read_at);
        let changed_at =
            self.path.metadata().ok().filter(|facts| facts.is_file()).map(|facts| files::changed_at(&facts));
        read_at.zip(changed_at).is_some_and(|(read_at, changed_at)| changed_at > read_at)
    }
}

/// The payload of [`Parsed`]: each unit's length, and then its bytes.
pub fn join_units(units: &[Vec<u8>]) -> Vec<u8> {
    units.iter().flat_map(|unit| [&unit.len().to_le_bytes()[..], unit].concat()).collect()
}

pub fn split_units(mut payload: &[u8]) -> Vec<&[u8]> {
    let mut units = Vec::new();
    while let Some((length, rest)) = payload.split_first_chunk() {
        let (unit, rest) = rest.split_at(usize::from_le_bytes(*length));
        units.push(unit);
        payload = rest;
    }
    units
}
