//! The built-in functions of OpenCL C, written on demand for the symbols that a kernel leaves undefined.
//!
//! The functions are templates in OpenCL C, a file for each family under `templates/`; `template.rs`
//! describes their form. What OpenCL C cannot say well, they ask of the runtime's host functions.

#[cfg(test)]
mod completeness;
mod generate;
mod names;
pub mod signature;
mod template;
pub mod types;
mod variables;

/// How to compile `Definitions::source`. The target's options must be the kernel's, so that vectors are
/// passed alike; none of the user's options may be given.
///
/// `-O1` turns the choice between two values into a `select`, which is no use of an uninitialised lane.
pub const CLANG_OPTIONS: &[&str] = &[
    "-cl-std=CL2.0",
    "-cl-no-stdinc",
    "-O1",
    "-ffp-contract=off",
    "-fno-builtin",
    "-fwrapv",
    "-fno-strict-aliasing",
    "-w",
];

#[derive(Debug, Default)]
pub struct Definitions {
    /// OpenCL C that defines each known symbol, and no other. It leaves undefined only the host functions
    /// and the runtime's, which `templates/runtime.cl` declares.
    pub source: String,
    /// The symbols that are no built-in function, or one that the engine lacks.
    pub unknown: Vec<String>,
}

pub fn definitions(undefined_symbols: &[&str]) -> Definitions {
    let mut source = generate::Source::default();
    let unknown = undefined_symbols.iter().filter(|symbol| !source.define(symbol));
    let unknown = unknown.map(|symbol| symbol.to_string()).collect();
    Definitions { source: source.finish(), unknown }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mutated_symbol_is_refused_or_holds_its_name() {
        for symbol in clgdb_fuzz::text_mutations("_Z6remquoDv4_fS_PU3AS1VDv4_i14ocl_image2d_roS0_", 5000) {
            assert!(signature::Signature::parse(&symbol).is_none_or(|read| symbol.contains(read.name)));
        }
    }
}
