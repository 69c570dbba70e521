//! The structures of `cl_khr_command_buffer_mutable_dispatch`, with pointers that are safe to read.

use crate::{Handle, Ptr};

/// `cl_mutable_dispatch_arg_khr`, and `cl_mutable_dispatch_exec_info_khr`, which has the same layout.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MutableValue<'a> {
    /// The argument's index, or the name of the execution information.
    pub key: u32,
    pub size: usize,
    pub value: Ptr<'a, u8>,
}

/// `cl_mutable_dispatch_config_khr`, from version 0.9.2 of mutable dispatch.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MutableDispatch<'a> {
    pub command: Handle,
    pub num_args: u32,
    pub num_svm_args: u32,
    pub num_exec_infos: u32,
    pub work_dim: u32,
    pub arg_list: Ptr<'a, MutableValue<'a>>,
    pub arg_svm_list: Ptr<'a, MutableValue<'a>>,
    pub exec_info_list: Ptr<'a, MutableValue<'a>>,
    pub global_work_offset: Ptr<'a, usize>,
    pub global_work_size: Ptr<'a, usize>,
    pub local_work_size: Ptr<'a, usize>,
}
