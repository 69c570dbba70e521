//! All that is needed to compile a program again, and what compiling tells about it.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::finding::Location;
use crate::os_text;
use crate::spirv::Spirv;
use crate::types::Type;

/// What a kernel can see of the real device, and the limits that a launch must keep.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Device {
    pub name: String,
    pub vendor: String,
    pub platform: String,
    /// `CL_DEVICE_TYPE`.
    pub type_bits: u64,
    /// The device's OpenCL version as `__OPENCL_VERSION__` gives it: 120, 300.
    pub version: u32,
    /// The newest OpenCL C that it compiles, in the same form.
    pub c_version: u32,
    pub extensions: Vec<String>,
    /// OpenCL C 3.0's feature macros, such as `__opencl_c_fp64`.
    pub features: Vec<String>,
    pub embedded_profile: bool,
    pub image_support: bool,
    pub address_bits: u32,
    pub max_work_group_size: u64,
    pub max_work_item_sizes: [u64; 3],
    pub local_memory_size: u64,
    pub max_allocation_size: u64,
    /// In bytes.
    pub base_address_alignment: u64,
    pub non_uniform_groups: bool,
}

impl Device {
    /// The extension by which clgdb's own platform makes itself known.
    pub const VIRTUAL: &str = "cl_clgdb_virtual_device";
    /// That of a virtual device whose sub-groups run in lock-step.
    pub const LOCK_STEP: &str = "cl_clgdb_lock_step";

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|own| own == name)
    }

    /// Whether it runs on the engine in the host's memory, whatever it imitates.
    pub fn is_virtual(&self) -> bool {
        self.has_extension(Device::VIRTUAL)
    }
}

/// 120 for `OpenCL 1.2 ...` or `OpenCL C 1.2 ...`.
pub fn version_in(text: &str) -> u32 {
    let parse = |word: &str| {
        let (major, minor) = word.split_once('.')?;
        Some(major.parse::<u8>().ok().map(u32::from)? * 100 + minor.parse::<u8>().ok().map(u32::from)? * 10)
    };
    text.split_whitespace().find_map(parse).unwrap_or(100)
}

/// Lines of a program's text that stand one after another in one of the user's files.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Span {
    /// The first of these lines in the program's text, from 1. The span ends where the next begins.
    pub text_line: u32,
    /// Where in that line it begins, from 1. One line of text can come from many, as when string
    /// literals without `\n` are joined.
    pub text_column: u32,
    #[serde(with = "os_text")]
    #[schemars(with = "String")]
    pub file: PathBuf,
    pub file_line: u32,
    /// How far right the text stands in the file, as inside a string literal.
    pub column_offset: i32,
}

/// Where the user sees each line of a program's text: a `.cl` file, a host file, or a copy that clgdb wrote.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct SourceMap {
    /// In rising order of `text_line` and `text_column`, starting at 1.
    pub spans: Vec<Span>,
}

impl SourceMap {
    pub fn whole_file(file: impl Into<PathBuf>) -> SourceMap {
        SourceMap {
            spans: vec![Span {
                text_line: 1,
                text_column: 1,
                file: file.into(),
                file_line: 1,
                column_offset: 0,
            }],
        }
    }

    pub fn locate(&self, text_line: u32, column: Option<u32>) -> Option<Location> {
        let place = (text_line, column.unwrap_or(1).max(1));
        let later = self.spans.partition_point(|span| (span.text_line, span.text_column) <= place);
        let span = &self.spans[later.checked_sub(1)?];
        Some(Location {
            file: span.file.clone(),
            line: span.file_line + (text_line - span.text_line),
            column: column.map(|column| column.saturating_add_signed(span.column_offset).max(1)),
        })
    }
}

/// A source, or options, as text. Bytes that are not UTF-8 are kept as [`os_text`] keeps them.
pub fn source_text(bytes: &[u8]) -> String {
    os_text::encode_bytes(bytes)
}

/// The bytes that [`source_text`] turned into `text`.
pub fn source_bytes(text: &str) -> Vec<u8> {
    match text.is_ascii() {
        true => text.into(),
        false => os_text::decode_bytes(text),
    }
}

/// What a driver's compiler makes of a name before it has read any source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Macro {
    Undefined,
    /// The macro is defined, and its value is no integer.
    Defined,
    /// As the driver spells it, such as `0x10` or `(-2147483647-1)`.
    Integer(String),
}

pub type Macros = BTreeMap<String, Macro>;

/// The files that a unit may include, as they were when the application compiled it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Included {
    /// By their tidy paths, which are encoded by [`os_text`].
    pub files: BTreeMap<String, String>,
    /// When they were read. A file that is not among them must not have changed since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_at: Option<SystemTime>,
}

/// The time is left out, so that a later run finds the same unit in the cache.
impl Hash for Included {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.files.hash(hasher);
    }
}

/// One compilation: the text of one `cl_program`, with the options that it was built or compiled with.
/// A unit's texts come from [`source_text`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Unit {
    pub text: String,
    pub map: SourceMap,
    /// As the application wrote them.
    pub options: String,
    /// The embedded headers of `clCompileProgram`, by include name.
    pub headers: BTreeMap<String, String>,
    /// Relative include paths start here.
    #[serde(with = "os_text")]
    pub working_directory: PathBuf,
    #[serde(default)]
    pub included: Included,
    /// The driver's answers about the names that the unit tests. Other names follow from the device.
    #[serde(default)]
    pub macros: Macros,
    /// A unit that has this has no text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spirv: Option<Arc<Spirv>>,
}

impl Unit {
    /// Its own, and those of the files that it may include.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        [&self.text].into_iter().chain(self.headers.values()).chain(self.included.files.values())
    }
}

/// A built program: one unit, or the several that `clLinkProgram` joined.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProgramSource {
    pub units: Vec<Unit>,
    pub device: Device,
}

impl ProgramSource {
    pub fn has_spirv(&self) -> bool {
        self.units.iter().any(|unit| unit.spirv.is_some())
    }

    /// Whether these words stand in a unit, or in a file that it may include.
    pub fn mentions(&self, words: &str) -> bool {
        self.units.iter().flat_map(Unit::texts).any(|text| text.contains(words))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum AddressSpace {
    Global,
    Constant,
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Access {
    ReadWrite,
    ReadOnly,
    WriteOnly,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ParameterKind {
    Value(Type),
    Pointer {
        space: AddressSpace,
        element: Type,
        is_const: bool,
        #[serde(default)]
        is_restrict: bool,
    },
    /// The parameter's `type_name` tells the image's shape, such as `image2d_t`.
    Image(Access),
    Sampler,
    /// A pipe or a device queue.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Parameter {
    pub name: String,
    /// As a user would write it: `global const float *`.
    pub type_name: String,
    pub kind: ParameterKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct KernelSignature {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// The line with the kernel's name.
    pub location: Option<Location>,
    /// From `reqd_work_group_size`.
    pub required_group_size: Option<[u64; 3]>,
}

/// What a program declares.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ProgramInterface {
    pub kernels: Vec<KernelSignature>,
    /// The program's own structs, unions and typedefs, by name.
    pub types: BTreeMap<String, Type>,
    /// Whether the program has variables in global memory, whose values last from one launch to the next.
    pub has_program_variables: bool,
}

impl ProgramInterface {
    pub fn kernel(&self, name: &str) -> Option<&KernelSignature> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }
}
