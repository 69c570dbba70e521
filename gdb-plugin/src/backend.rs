//! A back end that is written in Python, as a [`Debugger`].

use std::cell::{OnceCell, RefCell};

use clgdb_inspect::{Debugger, Error, Result};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// Python makes a copy of what it reads, so large reads go in pieces that stay in the cache.
const READ_PIECE: usize = 1 << 20;

pub struct Backend<'a, 'py> {
    object: &'a Bound<'py, PyAny>,
    /// The first exception that was not a `clgdb.Error`.
    exception: RefCell<Option<PyErr>>,
    local_pid: OnceCell<Option<libc::pid_t>>,
}

impl<'a, 'py> Backend<'a, 'py> {
    pub fn new(object: &'a Bound<'py, PyAny>) -> Self {
        Backend { object, exception: RefCell::default(), local_pid: OnceCell::new() }
    }

    pub fn into_exception(self) -> Option<PyErr> {
        self.exception.into_inner()
    }

    fn local_pid(&self) -> Option<libc::pid_t> {
        *self.local_pid.get_or_init(|| serde_json::from_value(self.ask("local_pid", &[]).ok()?).ok())
    }

    /// LLDB's own reads are 20 times slower. Tells whether the kernel could do it.
    fn read_directly(&self, address: u64, into: &mut [u8]) -> bool {
        let Some(pid) = self.local_pid() else { return false };
        let ours = libc::iovec { iov_base: into.as_mut_ptr().cast(), iov_len: into.len() };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: into.len() };
        // SAFETY: in this process it writes only `into`.
        unsafe { libc::process_vm_readv(pid, &ours, 1, &theirs, 1, 0) == into.len() as isize }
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
        let ours = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: bytes.len() };
        // SAFETY: in this process it only reads `bytes`.
        let written =
            self.local_pid().map(|pid| unsafe { libc::process_vm_writev(pid, &ours, 1, &theirs, 1, 0) });
        if written == Some(bytes.len() as isize) { Ok(()) } else { self.write(address, bytes) }
    }

    fn ask(&self, service: &str, arguments: &[serde_json::Value]) -> Result<serde_json::Value> {
        let arguments = serde_json::to_string(arguments)?;
        let answer: String =
            self.attempt(|| self.object.call_method1("ask", (service, arguments))?.extract())?;
        Ok(serde_json::from_str(&answer)?)
    }
}
