//! All that the commands need from gdb or LLDB.

use clgdb_model::finding::Frame;
use clgdb_model::types::Type;
use serde::Deserialize;

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProcessState {
    NoProcess,
    Live,
    Core,
}

/// The value of an expression of the program.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Evaluated {
    pub type_name: String,
    /// An integer, a pointer, or the handle inside a wrapper of the C++ bindings.
    pub word: Option<u64>,
    /// For a pointer or an array: where its elements start.
    pub elements_at: Option<u64>,
    /// For a pointer or an array: the type of its elements, if a kernel could have it.
    pub element: Option<Type>,
    /// For an array: its size in bytes.
    pub size: Option<u64>,
}

pub trait Debugger {
    /// Fills all of `into`.
    fn read(&self, address: u64, into: &mut [u8]) -> Result<()>;

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()>;

    /// For clgdb's own memory, of which the debugger need not hear.
    fn write_unseen(&self, address: u64, bytes: &[u8]) -> Result<()> {
        self.write(address, bytes)
    }

    /// Asks the back end for a service by name. The methods below are the ones that it always has.
    fn ask(&self, service: &str, arguments: &[serde_json::Value]) -> Result<serde_json::Value>;

    fn state(&self) -> Result<ProcessState> {
        Ok(serde_json::from_value(self.ask("state", &[])?)?)
    }

    /// The address of an exported symbol.
    fn symbol(&self, name: &str) -> Result<Option<u64>> {
        Ok(serde_json::from_value(self.ask("symbol", &[name.into()])?)?)
    }

    /// Evaluates in the selected frame.
    fn evaluate(&self, expression: &str) -> Result<Evaluated> {
        Ok(serde_json::from_value(self.ask("evaluate", &[expression.into()])?)?)
    }

    /// The names of the selected frame's variables.
    fn variable_names(&self) -> Result<Vec<String>> {
        Ok(serde_json::from_value(self.ask("variable_names", &[])?)?)
    }

    /// The layout of one of the program's types.
    fn find_type(&self, name: &str) -> Result<Option<Type>> {
        Ok(serde_json::from_value(self.ask("find_type", &[name.into()])?)?)
    }

    /// The frames of the call that returns to this address, innermost first: more than one if inlined.
    fn frames_at(&self, return_address: u64) -> Result<Vec<Frame>> {
        Ok(serde_json::from_value(self.ask("frames_at", &[return_address.into()])?)?)
    }

    /// Calls a function of no arguments, with breakpoints off and the application's other threads held.
    fn call(&self, function: u64, timeout_ms: u64) -> Result<u64> {
        Ok(serde_json::from_value(self.ask("call", &[function.into(), timeout_ms.into()])?)?)
    }
}
