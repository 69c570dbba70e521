//! The extensions and features that the virtual platform has. A profile's others are not shown to a program.

const NAMES: &str = "cl_khr_3d_image_writes cl_khr_byte_addressable_store cl_khr_create_command_queue \
    cl_khr_depth_images cl_khr_extended_bit_ops cl_khr_fp16 cl_khr_fp64 cl_khr_global_int32_base_atomics \
    cl_khr_global_int32_extended_atomics cl_khr_icd cl_khr_il_program cl_khr_image2d_from_buffer cl_khr_int64_base_atomics \
    cl_khr_int64_extended_atomics cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics \
    cl_khr_srgb_image_writes cl_khr_subgroup_extended_types cl_khr_subgroup_shuffle \
    cl_khr_subgroup_shuffle_relative cl_khr_subgroups cl_khr_suggested_local_work_size \
    cl_amd_device_attribute_query cl_amd_media_ops cl_amd_media_ops2 cl_intel_required_subgroup_size \
    cl_intel_subgroups cl_intel_subgroups_char cl_intel_subgroups_long cl_intel_subgroups_short \
    cl_nv_compiler_options cl_nv_device_attribute_query cl_nv_pragma_unroll \
    __opencl_c_3d_image_writes __opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst \
    __opencl_c_atomic_scope_all_devices __opencl_c_atomic_scope_device __opencl_c_fp16 __opencl_c_fp64 \
    __opencl_c_generic_address_space __opencl_c_images __opencl_c_int64 \
    __opencl_c_program_scope_global_variables __opencl_c_read_write_images __opencl_c_subgroups \
    __opencl_c_work_group_collective_functions";

/// Those of the names in `text` that are offered.
pub fn among(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().filter(|name| NAMES.split_whitespace().any(|offered| offered == *name))
}
