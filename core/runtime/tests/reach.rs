//! What a kernel's code tells of the memory that it reaches. The host brings and stores only that.

mod support;

use std::sync::Arc;

use clgdb_model::finding::Checks;
use clgdb_runtime::Kernel;
use support::{all_checks, program};

fn kernels(body: &str) -> [Arc<Kernel>; 2] {
    let source = format!(
        "typedef struct {{ global int *p; }} holder;
        kernel void k(global int *a, global const int *c, ulong number, holder h, local int *l) {{ {body} }}"
    );
    let program = program(&source, "-cl-std=CL2.0");
    [Checks::NONE, all_checks()].map(|checks| program.kernel("k", checks).unwrap())
}

#[test]
fn a_pointer_from_memory_or_from_an_integer_is_noticed() {
    for (body, follows) in [
        ("global int *p = number ? a : a + 1; p[get_global_id(0)] = c[0]; atomic_inc(a);", false),
        ("*(global int *)number = 1;", true),
        ("**(global int *global *)a = 1;", true),
        ("*h.p = 1;", true),
        ("union { ulong number; global int *p; } u = {number}; *u.p = 1;", true),
        ("((global int *)0x10000)[3] = 1;", true),
    ] {
        assert_eq!(kernels(body).map(|kernel| kernel.follows_pointers()), [follows; 2], "{body}");
    }
}

#[test]
fn a_sampler_is_no_pointer() {
    let source = "constant sampler_t shared = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP;
        kernel void k(read_only image2d_t image, sampler_t given, global float4 *out) {
            const sampler_t own = CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP_TO_EDGE;
            float2 at = 0.5f;
            *out = read_imagef(image, shared, at) + read_imagef(image, given, at) + read_imagef(image, own, at);
        }";
    let program = program(source, "");
    for checks in [Checks::NONE, all_checks()] {
        assert!(!program.kernel("k", checks).unwrap().follows_pointers());
    }
}

#[test]
fn no_write_is_taken_for_a_read() {
    for (body, only_reads) in [
        ("*a = c[0] + vload2(0, c).y;", true),
        ("vstore2((int2)1, 0, (global int *)c);", false),
        ("atomic_inc((global int *)c);", false),
        ("*a = frexp(1.5f, (global int *)c);", false),
        ("event_t e = async_work_group_copy((global int *)c, l, 4, 0); wait_group_events(1, &e);", false),
        ("holder own[2] = {{a}, {(global int *)c}}; *own[number].p = 1;", false),
    ] {
        assert_eq!(kernels(body).map(|kernel| kernel.only_reads(1)), [only_reads; 2], "{body}");
    }
}
