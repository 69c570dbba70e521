//! What the runtime must know about a piece of compiled code.

use std::collections::BTreeMap;
use std::ops::Range;

use clgdb_model::finding::{Checks, Kind, Location, Severity};
use clgdb_model::types::Type;
use serde::{Deserialize, Serialize};

use crate::Unsupported;
use crate::counts::{Conduct, Counters};
use crate::fences::Signal;
use crate::images::ImageCall;

/// One way to compile a program.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Variant {
    /// One kernel, optimised, with nothing that a debugger could see.
    Unseen { kernel: String, checks: Checks },
    /// Every kernel, as written, with debug information and line probes. `as_c` marks the code as C,
    /// for a debugger that does not know OpenCL C.
    Steppable { checks: Checks, as_c: bool },
    /// No code, only the program-scope variables, which all other variants share.
    Variables,
}

impl Variant {
    pub fn checks(&self) -> Checks {
        match self {
            Variant::Unseen { checks, .. } | Variant::Steppable { checks, .. } => *checks,
            Variant::Variables => Checks::NONE,
        }
    }

    /// Whether the code tells of misaligned accesses and of divisions that trap, even if their checks are off.
    pub fn sees_hazards(&self) -> bool {
        self.is_steppable() || self.checks() != Checks::NONE
    }

    pub fn is_steppable(&self) -> bool {
        matches!(self, Variant::Steppable { .. })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub checks: Checks,
    pub kernels: BTreeMap<String, Result<KernelFacts, Unsupported>>,
    /// Whether the entry runs a whole group, and not just the current work-item.
    pub loops_over_group: bool,
    /// Present if that entry runs only one [round](crate::rounds): the size of a work-item's frame.
    pub frame_bytes: Option<u64>,
    /// The accesses to local memory are aligned multiples of two to this power.
    pub local_grain: u32,
    /// Whether values travel with shadows: for `uninitialized`, or for the results that `divide-by-zero` and
    /// `overflow` spoil.
    pub follows_values: bool,
    /// Whether an atomic operation or a fence has the scope of a sub-group.
    pub has_sub_group_scope: bool,
    pub sites: Vec<Site>,
    pub conduct: Conduct,
    pub counters: Counters,
    /// The first `shared_variables` are in global or local memory, and have the same index among a
    /// worker's objects. The kernel's parameters follow them there.
    pub variables: Vec<Variable>,
    pub shared_variables: usize,
    /// The length of the table [`CONSTANTS`](crate::symbols::CONSTANTS).
    pub constants: usize,
    /// The host functions that steppable code calls, each through a pointer named [`import_symbol`](crate::symbols::import_symbol).
    pub imports: Vec<String>,
    /// The table of the line probes in steppable code.
    pub probes: serde_json::Value,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KernelFacts {
    /// Whether a work-item may have to wait for another.
    pub pauses: bool,
    pub has_async_copies: bool,
    /// The most stack that the compiled code needs, in bytes.
    pub stack: u64,
    /// How much of that its variables take.
    pub private_bytes: u64,
    /// For each parameter, unless the compiler lost sight of it.
    pub uses: Vec<Option<Uses>>,
    /// Whether it may take a pointer from memory, or make one from an integer.
    pub follows_pointers: bool,
    /// Whether OpenCL lets drivers differ in its results, as they do in rounding.
    pub depends_on_driver: bool,
    /// Whether a driver's rounding, or its order of atomic operations, may decide which bytes it writes.
    pub may_write_elsewhere: bool,
    /// Whether it computes with vectors whose sign is unknown, and whose `overflow` is not checked.
    pub hides_overflow: bool,
    /// The local variables that it reaches, as indices of the manifest's variables.
    pub local_variables: Vec<usize>,
}

/// What a kernel may do through a pointer.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Uses {
    pub writes: bool,
    /// Whether it may access only a part of four aligned bytes.
    pub splits_words: bool,
}

/// A variable as the source declares it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declaration {
    pub name: String,
    pub ty: Type,
    pub location: Option<Location>,
}

/// The numbers are those of the address spaces in clang's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::FromRepr)]
#[strum(serialize_all = "lowercase")]
#[repr(u32)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
    Generic,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    /// Absent for a literal or a temporary.
    pub declaration: Option<Declaration>,
    /// The function whose result it holds, if that may end without a `return`.
    pub result_of: Option<String>,
    pub space: Space,
    pub size: u64,
    /// What marks its unwritten bytes, or 0 if it has none. See [`crate::tags`].
    pub origin: u8,
    /// The runs of bytes that each store may change. Empty if that is not known.
    pub stored: Vec<Range<u64>>,
}

/// A place in the code that calls the runtime.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    pub location: Option<Location>,
    /// The rank of its line among those that have sites, by file and then by number.
    pub line_key: u32,
    pub action: Action,
}

impl Site {
    pub fn access(&self) -> Option<MemoryAccess> {
        if let Action::Access(access) = self.action { Some(access) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    Access(MemoryAccess),
    /// An index into an array that is part of something larger, on the way to an access.
    Index {
        access: MemoryAccess,
        length: u64,
    },
    /// A value decides something, so it must have been initialised.
    Use(Use),
    Division {
        is_remainder: bool,
    },
    /// An operator or a built-in function on floating-point numbers.
    Arithmetic {
        name: String,
        /// For each such operand, how many of its lanes go into one lane of the result.
        operands: Vec<u8>,
        is_double: bool,
    },
    Call,
    /// A call of one of the user's functions.
    Enter {
        callee: String,
    },
    Flaw(Box<Flaw>),
    Image(ImageCall),
    Overflow(Overflow),
}

/// An operation whose integer result may not hold the true value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Overflow {
    Signed {
        operator: char,
        bits: u32,
    },
    /// Of the least integer by -1, for the quotient or the remainder.
    Division,
    /// Of a floating-point number to this integer type.
    Conversion {
        to: String,
    },
    /// `mul24` or `mad24`.
    Product {
        function: String,
    },
}

/// What is wrong with an instruction whenever it runs, in a finding's words.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Flaw {
    pub kind: Kind,
    pub severity: Severity,
    pub message: String,
    pub help: Option<String>,
    /// Another place, with its label.
    pub related: Option<(String, Location)>,
}

impl Flaw {
    pub fn new(kind: Kind, message: String) -> Flaw {
        Flaw { kind, severity: kind.usual_severity(), message, help: None, related: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MemoryAccess {
    pub operation: Operation,
    pub size: u64,
    pub alignment: u64,
    pub is_atomic: bool,
    /// Only the engine's code has these.
    pub signal: Option<Signal>,
    /// A read that fetches the first guess for a compare-and-exchange loop.
    pub feeds_exchange: bool,
    pub change: Change,
}

/// How a write makes the new value from the old. Those of atomic updates have their numbers in LLVM's C API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::FromRepr)]
#[repr(i32)]
pub enum Change {
    /// A store of one lane of a vector, whose other lanes do not go there.
    LoneLane = -3,
    Other = -2,
    /// A store that may put back the old value with some bits set or cleared.
    Masked = -1,
    And = 3,
    Or = 5,
    Xor,
    Max,
    Min,
    UnsignedMax,
    UnsignedMin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operation {
    Read,
    Write,
    /// Computes the new value from the old one.
    Update,
    Exchange,
    CompareExchange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Use {
    Branch,
    Address,
    Print,
}
