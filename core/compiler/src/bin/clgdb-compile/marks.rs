//! The kinds of metadata by which one pass tells later ones about an instruction or a global.

/// On a variable: its `Declaration`, as JSON.
pub const DECLARATION: &str = "clgdb.declaration";
/// On an instruction that is the engine's own, and is not checked.
pub const TRUSTED: &str = "clgdb.trusted";
/// On the `memset`, or in a twin the `freeze`, that stands for a declaration without an initial value.
pub const UNWRITTEN: &str = "clgdb.unwritten";
/// In a twin, on the `freeze` that tells whether a variable has been set. The next instruction gives its value.
pub const IS_SET: &str = "clgdb.is_set";
/// On the variable for the result of a function that may end without a `return`.
pub const RESULT: &str = "clgdb.result";
/// On the instructions of `vload_half`, `vstore_half` and their kin, whose conversions count as copying.
pub const COPYING: &str = "clgdb.copying";
/// On an instruction that is wrong whenever it runs: its `Flaw`, as JSON.
pub const FLAW: &str = "clgdb.flaw";
/// On a variable that may be accessed as any type.
pub const MAY_ALIAS: &str = "clgdb.may_alias";
/// On the store of a lane that goes there without the others of its vector.
pub const LONE_LANE: &str = "clgdb.lone_lane";
/// On a sum, a difference or a product of signed integers, which must not overflow. A twin has it only on vectors.
pub const SIGNED: &str = "clgdb.signed";
/// On what would be [`SIGNED`], in a source that may use signed vectors as unsigned ones.
pub const MAYBE_SIGNED: &str = "clgdb.maybe_signed";
/// In a twin that traces, on an instruction that has steps: the index of the first.
pub const STEP: &str = "clgdb.step";
/// On an access that may order others: its `Signal`, as JSON.
pub const SIGNAL: &str = "clgdb.signal";
/// On inline assembly: its first instruction that the engine does not have.
pub const UNKNOWN_PTX: &str = "clgdb.unknown_ptx";
/// On a kernel of SPIR-V: its name before it was demangled.
pub const SYMBOL: &str = "clgdb.symbol";
/// On a function of SPIR-V that an optimiser has changed. It may compute more than its source does.
pub const OPTIMISED: &str = "clgdb.optimised";
/// What stands for a failed assertion, and carries its [`FLAW`]. It is an intrinsic that no pass removes.
pub const ASSERTION: &str = "llvm.sideeffect";
/// On the zeros with which clang fills a variable that has no initial value. The kind is LLVM's own.
pub const FILL: &str = "annotation";
