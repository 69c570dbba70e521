//! Gives `clgdb.Contents` Python's buffer protocol.
//!
//! The stable ABI lists that protocol only from Python 3.11 on, so PyO3 leaves it out of a module for 3.10. The
//! slot and the struct are the same in 3.10, and a subclass adds them here.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use crate::contents::Contents;

// From Python's typeslots.h and pybuffer.h.
const GET_BUFFER_SLOT: c_int = 1;
const WRITABLE: c_int = 0x1;
const FORMAT: c_int = 0x4;
const SHAPE: c_int = 0x8;
const STRIDES: c_int = 0x18;

/// `Py_buffer`.
#[repr(C)]
struct Buffer {
    start: *const u8,
    owner: *mut ffi::PyObject,
    length: isize,
    item_size: isize,
    is_read_only: c_int,
    dimensions: c_int,
    format: *const c_char,
    shape: *const isize,
    strides: *const isize,
    sub_offsets: *const isize,
    internal: *mut c_void,
}

pub fn class(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    static CLASS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let make = || {
        let slot = ffi::PyType_Slot { slot: GET_BUFFER_SLOT, pfunc: get_buffer as *mut c_void };
        let mut slots = [slot, ffi::PyType_Slot { slot: 0, pfunc: null_mut() }];
        let mut spec = ffi::PyType_Spec {
            name: c"clgdb.Contents".as_ptr(),
            basicsize: 0,
            itemsize: 0,
            flags: ffi::Py_TPFLAGS_DEFAULT as _,
            slots: slots.as_mut_ptr(),
        };
        let bases = PyTuple::new(py, [py.get_type::<Contents>()])?;
        // SAFETY: the slots end in a null one, the name is static, and the result is a new reference or null.
        unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyType_FromSpecWithBases(&mut spec, bases.as_ptr())) }
            .map(Bound::unbind)
    };
    Ok(CLASS.get_or_try_init(py, make)?.bind(py))
}

/// `contents` as an instance of [`class`].
pub fn with_protocol(py: Python<'_>, contents: Contents) -> PyResult<Bound<'_, Contents>> {
    let object = Bound::new(py, contents)?;
    object.setattr("__class__", class(py)?).map(|()| object)
}

unsafe extern "C" fn get_buffer(object: *mut ffi::PyObject, view: *mut Buffer, flags: c_int) -> c_int {
    // SAFETY: Python calls this with its lock held, on an instance of the class that has the slot.
    let this: Bound<Contents> =
        unsafe { Bound::from_borrowed_ptr(Python::assume_attached(), object).cast_into_unchecked() };
    if flags & WRITABLE != 0 {
        PyBufferError::new_err("the contents are a copy; write() changes the object").restore(this.py());
        return -1;
    }
    let (own, wants) = (this.get(), |flag: c_int| flags & flag == flag);
    let buffer = Buffer {
        start: own.packed_bytes().as_ptr(),
        length: own.packed_bytes().len() as isize,
        item_size: own.item_size,
        is_read_only: 1,
        dimensions: own.axes.len() as c_int,
        format: if wants(FORMAT) { own.format.as_ptr() } else { null() },
        shape: if wants(SHAPE) { own.axes.as_ptr() } else { null() },
        strides: if wants(STRIDES) { own.strides.as_ptr() } else { null() },
        sub_offsets: null(),
        internal: null_mut(),
        owner: this.into_ptr(),
    };
    // SAFETY: Python gives a valid `view`. It points only into this frozen object, which it keeps alive.
    unsafe { view.write(buffer) };
    0
}
