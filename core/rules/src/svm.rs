//! The rules for shared virtual memory and pipes.

use clgdb_api::{Args, Word};
use opencl_sys as cl;

use crate::buffers;
use crate::facts::Facts;
use crate::inquiry::Inquiry;
use crate::rule;

pub fn examine(inquiry: &mut Inquiry<impl Facts>) {
    let call = inquiry.args();
    if let Args::clCreatePipe { pipe_packet_size, pipe_max_packets, .. } = call {
        return pipe(inquiry, pipe_packet_size as u64, pipe_max_packets);
    }
    if !call.entry().name().contains("SVM") || inquiry.call.device_handles().is_empty() {
        return;
    }
    let abilities = inquiry.limit(cl::CL_DEVICE_SVM_CAPABILITIES).unwrap_or(0);
    rule!(inquiry, abilities == 0, CL_INVALID_OPERATION, "the device has no shared virtual memory");
    if abilities == 0 {
        return;
    }
    for name in ["svm_ptr", "src_ptr", "dst_ptr"] {
        rule!(inquiry, call.word(name) == Some(0), CL_INVALID_VALUE, "{name} is NULL");
    }
    match call {
        Args::clSVMAlloc { flags, size, alignment, .. } => {
            allocation(inquiry, flags as u64, abilities);
            rule!(
                inquiry,
                alignment.count_ones() > 1,
                CL_INVALID_VALUE,
                "alignment {alignment} is not a power of two"
            );
            buffers::allocation_size(inquiry, size as u64);
        }
        Args::clEnqueueSVMMemcpy { dst_ptr, src_ptr, size, .. } => {
            let distance = dst_ptr.word().abs_diff(src_ptr.word());
            rule!(
                inquiry,
                distance < size,
                CL_MEM_COPY_OVERLAP,
                "src_ptr and dst_ptr are {distance} bytes apart, but size is {size}"
            );
        }
        Args::clEnqueueSVMMemFill { svm_ptr, pattern, pattern_size, size, .. } => {
            buffers::fill_pattern(
                inquiry,
                pattern,
                pattern_size,
                [("size", size), ("svm_ptr", svm_ptr.word())],
            );
        }
        Args::clEnqueueSVMMap { flags, .. } => buffers::map_flags(inquiry, flags as u64),
        _ => {}
    }
    rule!(
        inquiry,
        call.word("size") == Some(0) && inquiry.gave(cl::CL_INVALID_VALUE),
        CL_INVALID_VALUE,
        "size is 0"
    )
    .fallback();
}

fn allocation(inquiry: &mut Inquiry<impl Facts>, flags: u64, abilities: u64) {
    let (is_fine, has_atomics) =
        (flags & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER != 0, flags & cl::CL_MEM_SVM_ATOMICS != 0);
    rule!(
        inquiry,
        has_atomics && !is_fine,
        CL_INVALID_VALUE,
        "CL_MEM_SVM_ATOMICS needs CL_MEM_SVM_FINE_GRAIN_BUFFER"
    );
    rule!(
        inquiry,
        is_fine && abilities & cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER == 0,
        CL_INVALID_VALUE,
        "the device has no fine-grained buffers"
    );
    rule!(
        inquiry,
        has_atomics && abilities & cl::CL_DEVICE_SVM_ATOMICS == 0,
        CL_INVALID_VALUE,
        "the device has no SVM atomics"
    );
}

fn pipe(inquiry: &mut Inquiry<impl Facts>, packet_size: u64, packets: usize) {
    let most = inquiry.limit(cl::CL_DEVICE_PIPE_MAX_PACKET_SIZE).unwrap_or(0);
    rule!(inquiry, most == 0, CL_INVALID_OPERATION, "the device has no pipes");
    rule!(inquiry, packets == 0, CL_INVALID_PIPE_SIZE, "pipe_max_packets is 0");
    rule!(
        inquiry,
        most > 0 && !(1..=most).contains(&packet_size),
        CL_INVALID_PIPE_SIZE,
        "pipe_packet_size is {packet_size}, and the device takes 1 to {most}"
    );
}
