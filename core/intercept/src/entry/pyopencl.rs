//! Has PyOpenCL's memory pools report the blocks that they hand out.
//!
//! A pool reuses a block without any OpenCL call, so this wraps the pools' methods. That happens when PyOpenCL creates
//! a context, since no pool can exist before one. The wrappers are native, so Python's tracebacks do not show them.

use std::ffi::{CStr, c_char, c_int};
use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Entry, Handle};
use clgdb_model::finding::Kind;
use clgdb_objects::tracking::pools;
use clgdb_objects::{Call, Config, Phase, Stage};
use clgdb_sys::linking::global_symbol;

use super::pool;

/// A `PyObject *`.
type Raw = *mut u8;

/// Defines [`Python`], since the library is not linked with an interpreter.
macro_rules! functions {
    ($($field:ident = $name:literal: fn($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        /// The functions of CPython's C API. Only the first two may be called without the interpreter's lock.
        struct Python {
            $($field: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Python {
            fn get() -> Option<&'static Python> {
                static FOUND: OnceLock<Option<Python>> = OnceLock::new();
                // SAFETY: these are the functions' types in every version of Python 3.
                let find = || unsafe {
                    Some(Python {$($field: std::mem::transmute::<usize, unsafe extern "C" fn($($parameter),*) $(-> $result)?>(
                        global_symbol($name)?
                    ),)*})
                };
                FOUND.get_or_init(find).as_ref()
            }
        }
    };
}

functions! {
    is_initialized = c"Py_IsInitialized": fn() -> c_int;
    has_lock = c"PyGILState_Check": fn() -> c_int;
    modules = c"PyImport_GetModuleDict": fn() -> Raw;
    item = c"PyMapping_GetItemString": fn(Raw, *const c_char) -> Raw;
    element = c"PySequence_GetItem": fn(Raw, isize) -> Raw;
    attribute = c"PyObject_GetAttrString": fn(Raw, *const c_char) -> Raw;
    set_attribute = c"PyObject_SetAttrString": fn(Raw, *const c_char, Raw) -> c_int;
    call = c"PyObject_Call": fn(Raw, Raw, Raw) -> Raw;
    new_function = c"PyCFunction_NewEx": fn(*const MethodDefinition, Raw, Raw) -> Raw;
    new_method = c"PyInstanceMethod_New": fn(Raw) -> Raw;
    integer = c"PyLong_AsLongLong": fn(Raw) -> i64;
    clear_error = c"PyErr_Clear": fn();
    release = c"Py_DecRef": fn(Raw);
}

/// A `PyMethodDef`.
#[repr(C)]
struct MethodDefinition {
    name: *const c_char,
    function: unsafe extern "C" fn(Raw, Raw, Raw) -> Raw,
    flags: c_int,
    documentation: *const c_char,
}

/// `METH_VARARGS | METH_KEYWORDS`.
const TAKES_ANY_ARGUMENTS: c_int = 3;
const WRAPPER: &MethodDefinition = &MethodDefinition {
    name: c"allocate".as_ptr(),
    function: allocate,
    flags: TAKES_ANY_ARGUMENTS,
    documentation: null(),
};

/// One reference to an object. It exists only while this thread has the interpreter's lock.
struct Reference(NonNull<u8>, &'static Python);

impl Reference {
    /// Takes the result of a function that gives a new reference. Its failure must not reach the program.
    ///
    /// # Safety
    /// The thread must keep the interpreter's lock for as long as the reference lives.
    unsafe fn new(python: &'static Python, object: Raw) -> Option<Reference> {
        if object.is_null() {
            // SAFETY: the caller has the lock.
            unsafe { (python.clear_error)() };
        }
        Some(Reference(NonNull::new(object)?, python))
    }

    fn attribute(&self, name: &CStr) -> Option<Reference> {
        // SAFETY: the object is alive, and the thread has the lock.
        unsafe { Reference::new(self.1, (self.1.attribute)(self.0.as_ptr(), name.as_ptr())) }
    }

    /// `None` unless it is an integer that is not negative.
    fn number(&self) -> Option<u64> {
        // SAFETY: the object is alive, and the thread has the lock.
        unsafe { (self.1.integer)(self.0.as_ptr()).try_into().inspect_err(|_| (self.1.clear_error)()).ok() }
    }

    /// Puts [`allocate`] in the place of one of this class's methods.
    fn wrap_method(&self, name: &CStr) -> Option<()> {
        let (python, original) = (self.1, self.attribute(name)?);
        // SAFETY: the objects are alive, the definition lasts, and the thread has the lock.
        unsafe {
            let function =
                Reference::new(python, (python.new_function)(WRAPPER, original.0.as_ptr(), null_mut()))?;
            let method = Reference::new(python, (python.new_method)(function.0.as_ptr()))?;
            if (python.set_attribute)(self.0.as_ptr(), name.as_ptr(), method.0.as_ptr()) != 0 {
                (python.clear_error)();
            }
        }
        Some(())
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        // SAFETY: this owns one reference, and the thread has the lock.
        unsafe { (self.1.release)(self.0.as_ptr()) }
    }
}

static ARE_POOLS_WRAPPED: AtomicBool = AtomicBool::new(false);

pub fn stages() -> [Stage; 2] {
    let is_wanted = |config: &Config| config.checks(Kind::OutOfBounds) || config.checks(Kind::Uninitialized);
    let contexts = [Entry::clCreateContext, Entry::clCreateContextFromType];
    [
        Stage::new(
            Phase::Intervene,
            move |entry, config| contexts.contains(&entry) && is_wanted(config),
            |_| _ = wrap_pools(),
        ),
        Stage::new(
            Phase::Intervene,
            move |entry, config| entry == Entry::clGetMemObjectInfo && is_wanted(config),
            note_size_query,
        ),
    ]
}

/// A pooled buffer's `size` is that of its whole block, and a correct program may use as much as it has been told.
fn note_size_query(call: &mut Call) {
    if ARE_POOLS_WRAPPED.load(Relaxed)
        && call.word("param_name") == Some(opencl_sys::CL_MEM_SIZE as usize)
        && let Some(buffer) = call.subject_as()
    {
        pools::allow_whole(buffer);
    }
}

fn wrap_pools() -> Option<()> {
    let python = Python::get()?;
    // SAFETY: the first two functions need no lock, and the thread keeps the lock until its call returns.
    let module = unsafe {
        ((python.is_initialized)() != 0 && (python.has_lock)() != 0).then_some(())?;
        Reference::new(python, (python.item)((python.modules)(), c"pyopencl._cl".as_ptr()))?
    };
    (!ARE_POOLS_WRAPPED.swap(true, Relaxed)).then_some(())?;
    for class in [c"MemoryPool", c"SVMPool"].into_iter().filter_map(|name| module.attribute(name)) {
        class.wrap_method(c"__call__");
        class.wrap_method(c"allocate");
    }
    Some(())
}

/// Calls a pool's `original` method, whose arguments are the pool and a size, and reports the block that it gives.
unsafe extern "C" fn allocate(original: Raw, arguments: Raw, keywords: Raw) -> Raw {
    let Some(python) = Python::get() else { return null_mut() };
    // SAFETY: the interpreter calls this with its lock and with live objects. The result's reference is passed on.
    unsafe {
        let result = (python.call)(original, arguments, keywords);
        let Some(block) = NonNull::new(result).map(|it| ManuallyDrop::new(Reference(it, python))) else {
            return result;
        };
        let named =
            || Reference::new(python, (python.item)(NonNull::new(keywords)?.as_ptr(), c"size".as_ptr()));
        let size = Reference::new(python, (python.element)(arguments, 1)).or_else(named);
        let handle = block.attribute(c"int_ptr").or_else(|| block.attribute(c"svm_ptr"));
        if let Some(handle) = handle.and_then(|handle| handle.number()) {
            pool::note_allocation(Handle(handle as usize), size.and_then(|size| size.number()));
        }
        result
    }
}
