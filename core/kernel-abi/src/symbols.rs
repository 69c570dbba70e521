//! The names that compiled code exports and imports.

/// The table of the code's constants, as `runtime::Object`s.
pub const CONSTANTS: &str = "__clgdb_constants";

/// The function that runs a kernel.
pub fn entry_symbol(kernel: &str) -> String {
    format!("__clgdb_run_{kernel}")
}

/// A pointer to a shared variable. In [`Variant::Variables`] it tells where the variable is; in
/// steppable code the runtime sets it, for the debugger's sake.
pub fn variable_symbol(index: usize) -> String {
    format!("__clgdb_variable_{index}")
}

pub fn import_symbol(function: &str) -> String {
    format!("__clgdb_import_{function}")
}

/// A function that takes a pointer and does nothing, which the optimiser cannot know.
pub const TOUCH: &str = "clgdb_host_touch";
/// Where work-items wait inside a collective function. Its argument is 0 if the whole group does.
pub const SYNC: &str = "__clgdb_sync";
/// From clang 21 on, a kernel's body is a function with this prefix. A stub has the kernel's own name.
pub const KERNEL_BODY: &str = "__clang_ocl_kern_imp_";
/// What clang calls to make a sampler from a constant.
pub const MAKE_SAMPLER: &str = "__translate_sampler_initializer";

/// The names that the code of a condition uses start so.
pub const EXPRESSION_PREFIX: &str = "clgdb_expression_";

/// Splits a mangled symbol into the function's name and its mangled parameters.
pub fn split_mangled(symbol: &str) -> Option<(&str, &str)> {
    let rest = symbol.strip_prefix("_Z")?;
    let (length, rest) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

/// The name that a symbol has in the kernel's source: `sqrt` for `_Z4sqrtf`.
pub fn source_name(symbol: &str) -> &str {
    split_mangled(symbol).map_or(symbol, |(name, _)| name)
}

/// Which work-items wait for each other at a barrier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BarrierScope {
    WorkGroup,
    SubGroup,
}

/// The scope, if `symbol` is an overload of a barrier function. Every overload takes the fences first.
pub fn barrier_scope(symbol: &str) -> Option<BarrierScope> {
    match split_mangled(symbol)?.0 {
        "barrier" | "work_group_barrier" => Some(BarrierScope::WorkGroup),
        "sub_group_barrier" => Some(BarrierScope::SubGroup),
        _ => None,
    }
}

pub fn is_barrier(symbol: &str) -> bool {
    barrier_scope(symbol).is_some()
}

/// Whether a work-item waits for others in this function: a barrier, or the inside of a collective function.
pub fn is_meeting(symbol: &str) -> bool {
    is_barrier(symbol) || symbol == SYNC
}
