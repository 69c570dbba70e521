//! `clgdb.Contents`: a sequence of elements whose bytes `buffer` offers to NumPy.

use std::ffi::CString;

use clgdb_inspect::{Array, Number, Typed};
use clgdb_model::types::Type;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PySlice, PyTuple};

/// A copy of an object's elements. NumPy takes it as it is.
#[pyclass(frozen, sequence, subclass, module = "clgdb", name = "_Elements")]
pub struct Contents {
    contents: clgdb_inspect::Contents,
    /// The bytes without padding between elements, if they have any.
    packed: Option<Vec<u8>>,
    pub format: CString,
    pub item_size: isize,
    pub axes: Vec<isize>,
    pub strides: Vec<isize>,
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

    pub fn packed_bytes(&self) -> &[u8] {
        self.packed.as_ref().unwrap_or(&self.contents.bytes)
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
