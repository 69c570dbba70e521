//! A fault that a check found, in the shape that report files store.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoEnumIterator, IntoStaticStr};

/// The version of the report format.
pub const REPORT_VERSION: u32 = 1;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumIter,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Kind {
    ApiError,
    BuildError,
    InvalidHandle,
    UseAfterRelease,
    Leak,
    ArgMismatch,
    ThreadSafety,
    Mapping,
    HostPointer,
    Acquire,
    Deadlock,
    OutOfBounds,
    DataRace,
    BarrierDivergence,
    Uninitialized,
    AccessFlags,
    Misaligned,
    DivideByZero,
    Nan,
    DeviceMismatch,
    DeviceOverrun,
    Unsupported,
    // A kind's place is its bit in `Checks`, so new ones come last.
    CommandRace,
    ImageUse,
    Aliasing,
    PrintfFormat,
    Overflow,
    Assertion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Host,
    Kernel,
    OnRequest,
    AboutClgdb,
}

impl Kind {
    /// Such a fault in a kernel's function is likely to be its caller's, so each caller and buffer gets a finding.
    pub fn is_bad_access(self) -> bool {
        matches!(self, Kind::OutOfBounds | Kind::Misaligned | Kind::AccessFlags)
    }

    pub fn group(self) -> Group {
        use Kind::*;
        match self {
            ApiError | BuildError | InvalidHandle | UseAfterRelease | Leak | ArgMismatch | ThreadSafety
            | Mapping | HostPointer | Acquire | Deadlock | CommandRace => Group::Host,
            OutOfBounds | DataRace | BarrierDivergence | Uninitialized | AccessFlags | Misaligned
            | DivideByZero | ImageUse | Aliasing | PrintfFormat | Overflow | Assertion => Group::Kernel,
            Nan | DeviceMismatch | DeviceOverrun => Group::OnRequest,
            Unsupported => Group::AboutClgdb,
        }
    }

    pub fn usual_severity(self) -> Severity {
        match self {
            Kind::Leak | Kind::Overflow | Kind::Unsupported => Severity::Warning,
            _ => Severity::Error,
        }
    }
}

/// A set of kinds: the checks that are on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checks(u32);

impl Checks {
    pub const NONE: Checks = Checks(0);

    pub fn of_group(group: Group) -> Checks {
        Kind::iter().filter(|kind| kind.group() == group).collect()
    }

    #[inline]
    pub fn has(self, kind: Kind) -> bool {
        self.0 & (1 << kind as u32) != 0
    }

    pub fn with(self, kind: Kind) -> Checks {
        Checks(self.0 | 1 << kind as u32)
    }

    pub fn without(self, kind: Kind) -> Checks {
        Checks(self.0 & !(1 << kind as u32))
    }

    /// Those that `other` lacks.
    pub fn beyond(self, other: Checks) -> Checks {
        Checks(self.0 & !other.0)
    }

    /// A bit for each kind.
    pub fn bits(self) -> u32 {
        self.0
    }

    pub fn from_bits(bits: u32) -> Checks {
        Checks(bits)
    }

    pub fn kinds(self) -> impl Iterator<Item = Kind> {
        Kind::iter().filter(move |kind| self.has(*kind))
    }

    /// The checks among these that need the launch to run on the engine.
    #[inline]
    pub fn on_engine(self) -> Checks {
        static ON_ENGINE: LazyLock<Checks> =
            LazyLock::new(|| Checks::of_group(Group::Kernel).with(Kind::Nan));
        Checks(self.0 & ON_ENGINE.0)
    }
}

impl FromIterator<Kind> for Checks {
    fn from_iter<I: IntoIterator<Item = Kind>>(kinds: I) -> Checks {
        kinds.into_iter().fold(Checks::NONE, Checks::with)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Severity {
    /// Ordinary probing. It neither stops the debugger nor fails a run.
    Note,
    Warning,
    /// The program is wrong.
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    #[serde(with = "crate::os_text")]
    #[schemars(with = "String")]
    pub file: PathBuf,
    pub line: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file.display(), self.line)?;
        self.column.map_or(Ok(()), |column| write!(out, ":{column}"))
    }
}

/// One frame of a call stack. Code without debug information has only `module`, and perhaps `function`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Frame {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none", with = "crate::os_text::optional")]
    #[schemars(with = "Option<String>")]
    pub file: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The binary and the offset in it, such as `libapp.so+0x1a2b`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
}

/// Whether it belongs to the system, to a compiler, or to SYCL or the like.
pub fn is_library_header(file: &Path) -> bool {
    const FOLDERS: [&str; 6] =
        ["include/c++", "include/sycl", "include/CL", "include/oneapi", "include/hip", "lib/clang"];
    file.starts_with(clgdb_sys::files::HEADER_FOLDER)
        || file.ancestors().any(|folder| FOLDERS.iter().any(|name| folder.ends_with(name)))
}

impl Frame {
    pub fn location(&self) -> Option<Location> {
        Some(Location { file: self.file.clone()?, line: self.line?, column: None })
    }

    /// The file name in `module`.
    pub fn binary(&self) -> Option<&str> {
        Some(self.module.as_ref()?.rsplit_once('+')?.0)
    }

    /// Whether this is code that only passes the user's call on: the C++ bindings, SYCL or a system header.
    pub fn is_binding(&self) -> bool {
        const HEADERS: [&str; 3] = ["opencl.hpp", "cl2.hpp", "cl.hpp"];
        let starts = |name: Option<&str>, starts: &[&str]| {
            starts.iter().any(|it| name.is_some_and(|name| name.starts_with(it)))
        };
        let binary = self.module.as_ref().and_then(|path| path.rsplit('/').next());
        match &self.file {
            Some(file) => is_library_header(file) || HEADERS.iter().any(|name| file.ends_with(name)),
            None => {
                starts(self.function.as_deref(), &["cl::", "sycl::"])
                    || starts(binary, &["libsycl", "libur_", "libpi_", "libDPCTLSycl"])
            }
        }
    }

    /// Whether this is a line of an installed Python package, or of Python's own library.
    pub fn is_in_package(&self) -> bool {
        let parts: Vec<_> = self.file.iter().flatten().map(|part| part.to_string_lossy()).collect();
        parts.windows(2).any(|pair| {
            matches!(&*pair[0], "site-packages" | "dist-packages")
                || (pair[0].starts_with("lib") && pair[1].starts_with("python3."))
        })
    }
}

/// The frame that made an OpenCL call, from the user's point of view.
pub fn user_frame(stack: &[Frame]) -> Option<&Frame> {
    stack.iter().find(|frame| !frame.is_binding()).or(stack.first())
}

/// The frame to show first: like [`user_frame`], but past the installed packages that a script called.
pub fn own_frame(stack: &[Frame]) -> Option<&Frame> {
    stack.iter().find(|frame| !frame.is_binding() && !frame.is_in_package()).or(user_frame(stack))
}

/// The launch, and perhaps the work-item, in which a fault happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct KernelContext {
    pub name: String,
    pub device: String,
    /// Counts from 1 for each kernel name.
    pub launch: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub work_item: Option<[u64; 3]>,
    /// Which of the two found the fault. Absent unless a kernel check did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checked_on: Option<CheckedOn>,
}

impl KernelContext {
    /// The launch as a whole.
    pub fn new(name: impl Into<String>, device: String, launch: u64) -> KernelContext {
        KernelContext { name: name.into(), device, launch, work_item: None, checked_on: None }
    }
}

/// Where kernel checks run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum CheckedOn {
    Device,
    Engine,
}

/// The text of one of a finding's lines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Quote {
    pub location: Location,
    pub text: String,
}

/// Another place that explains a finding, such as where a buffer was created.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Related {
    pub label: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stack: Vec<Frame>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub version: u32,
    pub pid: u32,
    /// Counts from 1 in each process.
    pub id: u32,
    pub kind: Kind,
    pub severity: Severity,
    /// How often this fault happened at this place.
    pub count: u64,
    /// One line.
    pub message: String,
    /// The line that the user must look at. Absent when the code has no line information.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// The text of that line, by which a suppression knows it after it has moved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_line: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernel: Option<KernelContext>,
    /// The kernel's parameter or variable whose memory the fault is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
    /// The stack inside the kernel, innermost first. Absent for a fault in the kernel's own body, or found on the device.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kernel_stack: Vec<Frame>,
    /// The host's stack, innermost first, without clgdb's or the loader's frames.
    #[serde(default)]
    pub stack: Vec<Frame>,
    #[serde(default)]
    pub related: Vec<Related>,
    /// The OpenCL function.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// The error that the call gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<i32>,
    /// Lines to show as they are: a build log, a struct's layout, a chain of events.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// What to do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// If present, the part of `message` that makes this one finding, at whatever place it happens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The text of those of its lines that `#line` puts in a missing file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quotes: Vec<Quote>,
}

pub type AccessPath = (Vec<Frame>, Option<String>);

impl Finding {
    /// An `uninitialized` fault may repeat more often than its count says, once that has reached this.
    pub const MOST_COUNTED: u64 = 100_000;

    /// Such as `3 times`.
    pub fn times(&self) -> String {
        let is_bound = self.kind == Kind::Uninitialized && self.count >= Finding::MOST_COUNTED;
        format!("{}{} times", if is_bound { "at least " } else { "" }, self.count)
    }

    /// A finding that has happened once. It gets its `pid` and `id` when it is reported.
    pub fn new(kind: Kind, message: impl Into<String>) -> Finding {
        Finding {
            version: REPORT_VERSION,
            pid: 0,
            id: 0,
            kind,
            severity: kind.usual_severity(),
            count: 1,
            message: message.into(),
            location: None,
            source_line: None,
            kernel: None,
            variable: None,
            kernel_stack: Vec::new(),
            stack: Vec::new(),
            related: Vec::new(),
            call: None,
            code: None,
            detail: None,
            help: None,
            cause: None,
            quotes: Vec::new(),
        }
    }

    /// What tells apart two `unsupported` findings of one place. Another size or object is no other reason.
    pub fn reason(&self) -> Option<String> {
        (self.kind == Kind::Unsupported).then(|| self.message.replace(|it: char| it.is_ascii_digit(), ""))
    }

    /// The host's call, where `location` does not show it and the fault may be that call's own: one that went through an
    /// installed package, or a launch whose kernel misuses a memory object that it was given.
    pub fn blamed_call(&self) -> Option<&Frame> {
        let is_about_object = self.related.iter().any(|related| !related.stack.is_empty());
        let is_blamed = match self.kernel.as_ref().and_then(|kernel| kernel.checked_on) {
            Some(_) => self.access_path().is_some() && is_about_object,
            None => self.kind != Kind::Unsupported && own_frame(&self.stack) != user_frame(&self.stack),
        };
        own_frame(&self.stack).filter(|_| is_blamed)
    }

    /// What sets a fault apart from others at its place: its variable, and for a bad access its callers inside the kernel.
    pub fn access_path(&self) -> Option<AccessPath> {
        match self.kind {
            Kind::Uninitialized => Some((Vec::new(), self.variable.clone())),
            kind => kind.is_bad_access().then(|| (self.kernel_stack.clone(), self.variable.clone())),
        }
    }
}
