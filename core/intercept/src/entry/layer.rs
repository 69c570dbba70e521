//! The library as a layer of the ICD loader.

use std::sync::OnceLock;

use clgdb_api::{Ptr, PtrMut, SLOTS, answer_query, dispatch_table};
use clgdb_driver::dispatch;
use opencl_sys::cl_layer::{CL_LAYER_API_VERSION, CL_LAYER_API_VERSION_100, CL_LAYER_NAME};
use opencl_sys::{CL_INVALID_VALUE, CL_SUCCESS};

use super::wrappers;

#[unsafe(no_mangle)]
extern "C" fn clGetLayerInfo(name: u32, size: usize, value: PtrMut<u8>, size_out: PtrMut<usize>) -> i32 {
    match name {
        CL_LAYER_API_VERSION => answer_query(&CL_LAYER_API_VERSION_100.to_ne_bytes(), size, value, size_out),
        CL_LAYER_NAME => answer_query(b"clgdb\0", size, value, size_out),
        _ => CL_INVALID_VALUE,
    }
}

/// The loader fills this layer's empty slots, and those past its end, from `target`.
#[unsafe(no_mangle)]
extern "C" fn clInitLayer(
    length: u32,
    target: Ptr<usize>,
    length_out: PtrMut<u32>,
    table_out: PtrMut<usize>,
) -> i32 {
    static TABLE: OnceLock<[usize; SLOTS]> = OnceLock::new();
    if target.is_null() || length_out.is_null() || table_out.is_null() {
        return CL_INVALID_VALUE;
    }
    // SAFETY: the loader gives its own table.
    unsafe { dispatch::use_layer_table(&target.items(length as usize).collect::<Vec<_>>()) };
    let table = TABLE.get_or_init(|| dispatch_table(wrappers::address));
    length_out.set(length.min(SLOTS as u32));
    table_out.set(table.as_ptr() as usize);
    CL_SUCCESS
}

/// Newer loaders refuse a layer that lacks this.
#[unsafe(no_mangle)]
extern "C" fn clInitLayerWithProperties(
    length: u32,
    target: Ptr<usize>,
    length_out: PtrMut<u32>,
    table_out: PtrMut<usize>,
    _properties: Ptr<usize>,
) -> i32 {
    clInitLayer(length, target, length_out, table_out)
}

/// The library reports after the last exit handler, so it has nothing to do here.
#[unsafe(no_mangle)]
extern "C" fn clDeinitLayer() -> i32 {
    CL_SUCCESS
}
