//! `clgdb.Contents`: a sequence of elements that also offers Python's buffer protocol.

use std::ffi::{CString, c_int};

use clgdb_inspect::{Array, Number, Typed};
use clgdb_model::types::Type;
use pyo3::exceptions::{PyBufferError, PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PySlice, PyTuple};
use pyo3::{IntoPyObjectExt, ffi};

/// A copy of an object's elements. NumPy takes it as it is.
#[pyclass(frozen, sequence, module = "clgdb")]
pub struct Contents {
    contents: clgdb_inspect::Contents,
    /// The bytes without padding between elements, if they have any.
    packed: Option<Vec<u8>>,
    format: CString,
    item_size: isize,
    axes: Vec<isize>,
    strides: Vec<isize>,
}

impl Contents {
    pub fn of(contents: clgdb_inspect::Contents) -> PyResult<Contents> {
        let array = Array::of(&contents);
        let (format, item_size) = (CString::new(array.format())?, array.item_size() as isize);
        let axes: Vec<isize> = array.shape.iter().map(|length| *length as isize).collect();
        let strides =
            (1..=axes.len()).map(|inner| item_size * axes[inner..].iter().product::<isize>()).collect();
        let packed = (array.bytes.len() != contents.bytes.len()).then(|| array.bytes.into_owned());
        Ok(Contents { contents, packed, format, item_size, axes, strides })
    }

    fn element<'py>(&self, py: Python<'py>, index: isize) -> PyResult<Bound<'py, PyAny>> {
        let element = usize::try_from(index).ok().and_then(|index| {
            let size = self.contents.element.size() as usize;
            Some(Typed {
                ty: &self.contents.element,
                bytes: self.contents.bytes.chunks_exact(size).nth(index)?,
            })
        });
        to_python(py, element.ok_or_else(|| PyIndexError::new_err("there is no such element"))?)
    }
}

#[pymethods]
impl Contents {
    /// The inverse of `__reduce__`.
    #[new]
    fn new(description: &str, bytes: &[u8]) -> PyResult<Contents> {
        let described: clgdb_inspect::Contents = serde_json::from_str(description).map_err(bad_value)?;
        let size =
            described.shape.iter().try_fold(described.element.size(), |size, axis| size.checked_mul(*axis));
        if size != Some(bytes.len() as u64) {
            return Err(bad_value("the bytes do not fit the shape"));
        }
        Contents::of(clgdb_inspect::Contents { bytes: bytes.into(), ..described })
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let (py, contents) = (this.py(), &this.get().contents);
        let description = serde_json::to_string(contents).map_err(bad_value)?;
        (this.get_type(), (description, PyBytes::new(py, &contents.bytes))).into_bound_py_any(py)
    }

    #[getter(r#type)]
    fn type_name(&self) -> String {
        self.contents.element.to_string()
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.contents.shape)
    }

    #[getter]
    fn notes(&self) -> Vec<String> {
        self.contents.notes.clone()
    }

    fn __len__(&self) -> usize {
        self.contents.elements().len()
    }

    fn __getitem__<'py>(&self, index: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, length) = (index.py(), self.__len__() as isize);
        let Ok(slice) = index.cast::<PySlice>() else {
            let index: isize = index.extract()?;
            return self.element(py, if index < 0 { index + length } else { index });
        };
        let slice = slice.indices(length)?;
        let elements =
            (0..slice.slicelength as isize).map(|step| self.element(py, slice.start + step * slice.step));
        elements.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
    }

    fn tolist<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        list(py, self.contents.elements())
    }

    fn __repr__(&self) -> String {
        format!("<clgdb.Contents: {} x {}>", self.__len__(), self.contents.element)
    }

    unsafe fn __getbuffer__(this: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        if flags & ffi::PyBUF_WRITABLE != 0 {
            return Err(PyBufferError::new_err("the contents are a copy; write() changes the object"));
        }
        let own = this.get();
        let bytes = own.packed.as_ref().unwrap_or(&own.contents.bytes);
        let wanted = |flag: c_int, numbers: &[isize]| match flags & flag == flag {
            true => numbers.as_ptr().cast_mut(),
            false => std::ptr::null_mut(),
        };
        let mut buffer = ffi::Py_buffer::new();
        (buffer.buf, buffer.len, buffer.readonly) =
            (bytes.as_ptr().cast_mut().cast(), bytes.len() as isize, 1);
        (buffer.itemsize, buffer.ndim) = (own.item_size, own.axes.len() as c_int);
        (buffer.shape, buffer.strides) =
            (wanted(ffi::PyBUF_ND, &own.axes), wanted(ffi::PyBUF_STRIDES, &own.strides));
        if flags & ffi::PyBUF_FORMAT != 0 {
            buffer.format = own.format.as_ptr().cast_mut();
        }
        buffer.obj = this.into_ptr();
        // SAFETY: Python gives a valid `view`. It points only into this frozen object, which it keeps alive.
        unsafe { view.write(buffer) };
        Ok(())
    }
}

fn bad_value(why: impl ToString) -> PyErr {
    PyValueError::new_err(why.to_string())
}

fn number(py: Python<'_>, number: Number) -> PyResult<Bound<'_, PyAny>> {
    match number {
        Number::Integer(value) => value.into_bound_py_any(py),
        _ => number.to_f64().into_bound_py_any(py),
    }
}

fn list<'py, 'a>(py: Python<'py>, values: impl Iterator<Item = Typed<'a>>) -> PyResult<Bound<'py, PyAny>> {
    Ok(PyList::new(py, values.map(|value| to_python(py, value)).collect::<PyResult<Vec<_>>>()?)?.into_any())
}

/// A vector is a tuple, an array a list, and a struct a dict.
fn to_python<'py>(py: Python<'py>, value: Typed) -> PyResult<Bound<'py, PyAny>> {
    match value.ty {
        Type::Void => Ok(py.None().into_bound(py)),
        Type::Scalar(scalar) => number(py, Number::read(*scalar, value.bytes)),
        Type::Pointer { .. } => value.pointer().into_bound_py_any(py),
        Type::Vector { element, lanes } => {
            let lanes = value.lanes(*element, *lanes).map(|lane| number(py, lane));
            Ok(PyTuple::new(py, lanes.collect::<PyResult<Vec<_>>>()?)?.into_any())
        }
        Type::Array { element, length } => list(py, value.elements(element, *length)),
        Type::Struct { fields, .. } => {
            let dict = PyDict::new(py);
            for field in fields {
                dict.set_item(&field.name, to_python(py, value.part(&field.ty, field.offset))?)?;
            }
            Ok(dict.into_any())
        }
    }
}
