//! The native module of the `clgdb` Python package: it hands Python's calls to `clgdb-inspect`.

mod backend;
mod buffer;
mod contents;

use std::collections::BTreeMap;

use clgdb_inspect::{Context, Session};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

use backend::Backend;
use contents::Contents;

pyo3::create_exception!(clgdb, Error, PyException, "A command could not be done. The message is one line.");

/// clgdb's state in one debugger.
#[pyclass(frozen)]
struct Inspector {
    session: Session,
    backend: Py<PyAny>,
}

impl Inspector {
    fn with<T>(&self, py: Python, work: impl FnOnce(Context) -> clgdb_inspect::Result<T>) -> PyResult<T> {
        let backend = Backend::new(self.backend.bind(py));
        let result = work(Context { session: &self.session, debugger: &backend });
        // A fault of the back end's, or Ctrl-C, is passed on as it is.
        backend.into_exception().map_or_else(|| result.map_err(|error| Error::new_err(error.0)), Err)
    }
}

#[pymethods]
impl Inspector {
    #[new]
    fn new(backend: Py<PyAny>) -> Inspector {
        Inspector { session: Session::default(), backend }
    }

    fn execute(&self, py: Python, line: &str) -> PyResult<String> {
        self.with(py, |context| context.execute(line))
    }

    fn query(&self, py: Python, line: &str) -> PyResult<String> {
        self.with(py, |context| context.answer(line)?.json())
    }

    fn serve(&self, py: Python, request: &str) -> PyResult<String> {
        self.with(py, |context| context.serve(serde_json::from_str(request)?))
    }

    fn contents<'py>(&self, py: Python<'py>, line: &str) -> PyResult<Bound<'py, Contents>> {
        buffer::with_protocol(py, Contents::of(self.with(py, |context| context.contents(line))?)?)
    }

    fn complete(&self, py: Python, line: &str) -> PyResult<Vec<String>> {
        self.with(py, |context| Ok(context.complete(line)))
    }

    #[staticmethod]
    fn command_summaries() -> Vec<(&'static str, &'static str)> {
        Context::command_summaries()
    }

    fn environment(
        &self,
        py: Python,
        inherited: BTreeMap<String, String>,
    ) -> PyResult<Vec<(String, String)>> {
        self.with(py, |context| context.environment(&inherited))
    }

    fn on_stop(&self, py: Python, blob: u64, colour: bool) -> PyResult<String> {
        self.with(py, |context| Ok(serde_json::to_string(&context.on_stop(blob, colour)?)?))
    }

    fn keep_stack(&self, py: Python, registers: BTreeMap<String, u64>, end: u64) -> PyResult<Option<u64>> {
        self.with(py, |context| context.keep_stack(&registers, end))
    }

    fn send_directives(&self, py: Python) -> PyResult<()> {
        self.with(py, |context| context.send_directives())
    }

    fn withdraw_directives(&self, py: Python) -> PyResult<()> {
        self.with(py, |context| context.withdraw_directives())
    }

    fn add_hidden_breakpoint(&self, py: Python, trigger: &str) -> PyResult<u32> {
        self.with(py, |context| context.add_hidden_breakpoint(serde_json::from_str(trigger)?))
    }

    fn remove_hidden_breakpoint(&self, py: Python, number: u32) -> PyResult<()> {
        self.with(py, |context| context.remove_hidden_breakpoint(number))
    }

    fn set_native_breakpoints(&self, py: Python, described: &str, is_lldb: bool) -> PyResult<()> {
        self.with(py, |context| context.set_native_breakpoints(serde_json::from_str(described)?, is_lldb))
    }

    fn mark_native_breakpoints_stale(&self, py: Python) -> PyResult<()> {
        self.with(py, |context| context.mark_native_breakpoints_stale())
    }

    #[staticmethod]
    fn line_in_kernel_string(location: &str, file: &Bound<PyAny>) -> PyResult<Option<u32>> {
        // With no locale, a debugger's Python makes a path only of ASCII.
        let file: std::path::PathBuf =
            file.extract().or_else(|_| file.extract::<String>().map(Into::into))?;
        Ok(Context::line_in_kernel_string(location, &file))
    }

    fn on_debugger_stop(&self, py: Python, reason: &str) -> PyResult<String> {
        self.with(py, |context| {
            Ok(serde_json::to_string(&context.on_debugger_stop(serde_json::from_value(reason.into())?)?)?)
        })
    }

    fn on_memory_changed(&self, py: Python, address: u64, size: u64) -> PyResult<()> {
        self.with(py, |context| context.on_memory_changed(address, size))
    }

    fn copy_memory(&self, py: Python, is_likely: bool) -> PyResult<()> {
        self.with(py, |context| context.copy_memory(is_likely))
    }

    fn compare_memory(&self, py: Python, stays: bool) -> PyResult<()> {
        self.with(py, |context| context.compare_memory(stays))
    }

    fn compare_registers(&self, py: Python, stays: bool) -> PyResult<()> {
        self.with(py, |context| context.compare_registers(stays))
    }

    #[staticmethod]
    fn builtin_names() -> Vec<String> {
        Context::builtin_names()
    }

    #[staticmethod]
    fn expression_for_gdb(expression: &str) -> String {
        Context::expression_for_gdb(expression)
    }

    fn call_builtin(&self, py: Python, name: &str, arguments: &str) -> PyResult<String> {
        self.with(py, |context| {
            let arguments: Vec<_> = serde_json::from_str(arguments)?;
            Ok(serde_json::to_string(&context.call_builtin(name, &arguments)?)?)
        })
    }

    fn is_attached(&self, py: Python) -> PyResult<bool> {
        self.with(py, |context| context.is_attached())
    }

    fn describe_handle(&self, py: Python, handle: u64) -> PyResult<Option<String>> {
        self.with(py, |context| context.describe_handle(handle))
    }
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Inspector>()?;
    module.add("Contents", buffer::class(module.py())?)?;
    module.add("Error", module.py().get_type::<Error>())?;
    module.add("ROOT_SYMBOL", clgdb_model::shared::ROOT_SYMBOL)?;
    module.add("STOP_SYMBOL", clgdb_model::shared::STOP_SYMBOL)?;
    module.add("PROBE_SYMBOL", clgdb_model::stepping::PROBE_SYMBOL)?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))
}
