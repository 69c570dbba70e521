//! A back end that is written in Python, as a [`Debugger`].

use std::cell::{OnceCell, RefCell};
use std::fs::File;
use std::os::unix::fs::FileExt;

use clgdb_inspect::{Debugger, Error, Result};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// Python makes a copy of what it reads, so large reads go in pieces that stay in the cache.
const READ_PIECE: usize = 1 << 20;
/// From this size on, reads go straight to the kernel where they can. LLDB's own are 20 times slower.
const DIRECT_READ: usize = 1 << 16;

pub struct Backend<'a, 'py> {
    object: &'a Bound<'py, PyAny>,
    /// The first exception that was not a `clgdb.Error`.
    exception: RefCell<Option<PyErr>>,
    memory: OnceCell<Option<File>>,
}

impl<'a, 'py> Backend<'a, 'py> {
    pub fn new(object: &'a Bound<'py, PyAny>) -> Self {
        Backend { object, exception: RefCell::default(), memory: OnceCell::new() }
    }

    pub fn into_exception(self) -> Option<PyErr> {
        self.exception.into_inner()
    }

    fn open_memory(&self) -> Option<File> {
        File::open(format!("/proc/{}/mem", self.ask("local_pid", &[]).ok()?.as_u64()?)).ok()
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
        let memory = (into.len() >= DIRECT_READ).then(|| self.memory.get_or_init(|| self.open_memory()));
        if memory.and_then(Option::as_ref).is_some_and(|memory| memory.read_exact_at(into, address).is_ok()) {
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

    fn ask(&self, service: &str, arguments: &[serde_json::Value]) -> Result<serde_json::Value> {
        let arguments = serde_json::to_string(arguments)?;
        let answer: String =
            self.attempt(|| self.object.call_method1("ask", (service, arguments))?.extract())?;
        Ok(serde_json::from_str(&answer)?)
    }
}
