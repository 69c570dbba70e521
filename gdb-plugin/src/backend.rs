//! A back end that is written in Python, as a [`Debugger`].

use std::cell::{OnceCell, RefCell};

use clgdb_inspect::{Debugger, Error, Result};
use clgdb_sys::memory;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// Python makes a copy of what it reads, so large reads go in pieces that stay in the cache.
const READ_PIECE: usize = 1 << 20;

pub struct Backend<'a, 'py> {
    object: &'a Bound<'py, PyAny>,
    /// The first exception that was not a `clgdb.Error`.
    exception: RefCell<Option<PyErr>>,
    local_pid: OnceCell<Option<u32>>,
}

impl<'a, 'py> Backend<'a, 'py> {
    pub fn new(object: &'a Bound<'py, PyAny>) -> Self {
        Backend { object, exception: RefCell::default(), local_pid: OnceCell::new() }
    }

    pub fn into_exception(self) -> Option<PyErr> {
        self.exception.into_inner()
    }

    fn local_pid(&self) -> Option<u32> {
        *self.local_pid.get_or_init(|| serde_json::from_value(self.ask("local_pid", &[]).ok()?).ok())
    }

    /// LLDB's own reads are 20 times slower. Tells whether the kernel could do it.
    fn read_directly(&self, address: u64, into: &mut [u8]) -> bool {
        self.local_pid().is_some_and(|pid| memory::read_process(pid, address, into))
    }

    fn attempt<T>(&self, work: impl FnOnce() -> PyResult<T>) -> Result<T> {
        let py = self.object.py();
        work().map_err(|exception| {
            let message = exception.value(py).to_string();
            if !exception.is_instance_of::<crate::Error>(py) {
                self.exception.borrow_mut().get_or_insert(exception);
            }
            Error(message)
        })
    }
}

impl Debugger for Backend<'_, '_> {
    fn read(&self, address: u64, into: &mut [u8]) -> Result<()> {
        if self.read_directly(address, into) {
            return Ok(());
        }
        for (at, piece) in (address..).step_by(READ_PIECE).zip(into.chunks_mut(READ_PIECE)) {
            let bytes = self.attempt(|| {
                Ok(self.object.call_method1("read", (at, piece.len()))?.cast_into::<PyBytes>()?)
            })?;
            if bytes.as_bytes().len() != piece.len() {
                return Err(Error(format!("cannot read the program's memory at {at:#x}")));
            }
            piece.copy_from_slice(bytes.as_bytes());
        }
        Ok(())
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        self.attempt(|| self.object.call_method1("write", (address, bytes)).map(drop))
    }

    /// Before each write LLDB reads the process's whole map, which a group's threads make long.
    fn write_unseen(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let is_written = self.local_pid().is_some_and(|pid| memory::write_process(pid, address, bytes));
        if is_written { Ok(()) } else { self.write(address, bytes) }
    }

    fn ask(&self, service: &str, arguments: &[serde_json::Value]) -> Result<serde_json::Value> {
        let arguments = serde_json::to_string(arguments)?;
        let answer: String =
            self.attempt(|| self.object.call_method1("ask", (service, arguments))?.extract())?;
        Ok(serde_json::from_str(&answer)?)
    }
}
