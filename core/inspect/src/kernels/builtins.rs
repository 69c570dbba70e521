//! OpenCL C's built-in functions, for a debugger's own expressions.

use clgdb_model::types::Type;
use clgdb_stepping::Calculator;

use crate::{Context, Error, Result};

impl Context<'_> {
    pub fn builtin_names() -> Vec<String> {
        Calculator::names()
    }

    pub fn expression_for_gdb(expression: &str) -> String {
        clgdb_stepping::expression_for_gdb(expression)
    }

    /// The arguments and the result are each a type with its bytes.
    pub fn call_builtin(&self, name: &str, arguments: &[(Type, Vec<u8>)]) -> Result<(Type, Vec<u8>)> {
        clgdb_runtime::Config::from_settings(&self.settings()?).compiler.install();
        self.session.calculator.call(name, arguments).map_err(Error)
    }
}
