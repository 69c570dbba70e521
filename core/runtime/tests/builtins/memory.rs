//! The built-ins that reach memory: their results, and what the checks see of them.

use clgdb_model::finding::Kind;

use crate::harness::Test;

#[test]
fn vector_accesses_touch_just_their_own_scalars() {
    let source = "kernel void test(global short *p, global half *h, global float *out) {
        vstore3(vload3(1, p + 1) + (short)10, 0, p);
        vstore_half3_rtp((float3)(1.0001f, -1.0001f, 1e6f), 0, h);
        vstorea_half3_rtz((double3)(1.0009, -1e6, 1e-9), 1, h);
        vstore_half(0x1.002000001p0, 3, h);
        vstore4(vload_half4(0, h), 0, out);
        vstore3(vloada_half3(1, h), 0, out + 4);
    }";
    let test = Test::new(source).buffer(&[0_i16, 1, 2, 3, 4, 5, 6]).buffer(&[0_u16; 7]).buffer(&[0_f32; 7]);
    let outcome = test.run();
    assert_eq!(outcome.contents::<i16>(0), [14, 15, 16, 3, 4, 5, 6]);
    let after_one = 1.0 + 1.0 / 1024.0;
    assert_eq!(outcome.contents::<f32>(2), [after_one, -1.0, f32::INFINITY, after_one, 1.0, -65504.0, 0.0]);
}

#[test]
fn bad_accesses_are_found_on_the_callers_line() {
    let source = "kernel void test(global int *p, global half *h) {
        p[0] = vload4(0, p + 5).x;
        atomic_inc(p + 8);
        p[1] = vloada_half4(0, h + 1).x;
        frexp(1.0f, p - 1);
    }";
    let outcome = Test::new(source).buffer(&[0; 8]).buffer(&[0_u16; 8]).observe();
    let expected =
        [(Kind::OutOfBounds, 2), (Kind::OutOfBounds, 3), (Kind::Misaligned, 4), (Kind::OutOfBounds, 5)];
    assert_eq!(outcome.faults(), expected);
}

#[test]
fn lanes_that_nobody_reads_need_no_value() {
    let source = "kernel void test(global float *p) {
        float4 v, whole, nothing;
        v.xyz = vload3(0, p);
        float4 r = clamp(sign(v), -1.0f, 1.0f) + fract(exp(v), &whole) * 0 + cross(v, v) + max(v, 0.0f);
        r += convert_float4(convert_uchar4_sat_rte(v)) + select(nothing, v, (int4)-1);
        vstore3(r.xyz, 0, p);
    }";
    assert_eq!(Test::new(source).buffer(&[1_f32, 2.0, -3.0]).run().contents::<f32>(0), [4.0, 7.0, -4.0]);
}

#[test]
fn small_vectors_keep_their_lanes_apart() {
    let source = "kernel void test(global float *p) {
        float2 pair; short4 shorts; uchar4 bytes; float4 v;
        pair.x = p[0]; shorts.xy = (short2)-3; bytes.z = 200; v.xyz = 1;
        p[0] = sqrt(pair).x + convert_double2(pair).x + isnan(pair).x;
        p[1] = abs(shorts).y + add_sat(bytes, bytes).z + convert_float4(bytes).z + cross(v, v).w;
        p[2] = sqrt(pair).y;
    }";
    let outcome = Test::new(source).buffer(&[4_f32; 3]).observe();
    assert_eq!(outcome.faults(), [(Kind::Uninitialized, 6)]);
    assert_eq!(outcome.contents::<f32>(0)[..2], [6.0, 458.0]);
}

#[test]
fn atomics_of_opencl_1_lose_no_update() {
    let source = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
    kernel void test(global int *p, global ulong *wide, global float *real) {
        int id = get_global_id(0);
        atomic_add(p, 2); atomic_sub(p + 1, 1); atomic_inc(p + 2); atomic_dec(p + 3);
        atomic_min(p + 4, 5 - id); atomic_max((global uint *)p + 5, -id); atomic_or(p + 6, 1 << id % 8);
        atomic_and(p + 7, ~(1 << id % 8)); atomic_xor(p + 8, id + 1);
        for (int old = 0, seen; (seen = atomic_cmpxchg(p + 9, old, old + 3)) != old;) old = seen;
        atom_add(wide, 1UL << 32); atom_max(wide + 1, -(ulong)id);
        atomic_xchg(real, 2.5f);
    }";
    let test = Test::new(source).items(1024, 16).buffer(&[0, 0, 0, 0, 0, 0, 0, -1, 0, 0]);
    let outcome = test.buffer(&[0_u64; 2]).buffer(&[0_f32]).run();
    assert_eq!(outcome.contents::<i32>(0), [2048, -1024, 1024, -1024, -1018, -1, 255, -256, 1024, 3072]);
    assert_eq!(outcome.contents::<u64>(1), [1024 << 32, u64::MAX]);
    assert_eq!(outcome.contents::<f32>(2), [2.5]);
}

#[test]
fn atomics_of_c11_lose_no_update_and_can_lock() {
    let source = "kernel void test(global atomic_int *p, global atomic_float *real, global atomic_flag *lock,
                                   global int *guarded) {
        atomic_fetch_add(p, 2);
        atomic_fetch_max_explicit(p + 1, get_global_id(0), memory_order_relaxed, memory_scope_device);
        float old = atomic_load(real);
        while (!atomic_compare_exchange_weak(real, &old, old + 0.5f)) {}
        while (atomic_flag_test_and_set_explicit(lock, memory_order_acquire)) {}
        ++*guarded;
        atomic_flag_clear_explicit(lock, memory_order_release);
    }";
    let test = Test::new(source).options("-cl-std=CL2.0").items(64, 8);
    let outcome = test.buffer(&[0, 0]).buffer(&[0_f32]).buffer(&[0]).buffer(&[0]).run();
    assert_eq!((outcome.contents(0), outcome.contents(1)), (&[128, 63][..], &[32_f32][..]));
    assert_eq!(outcome.contents::<i32>(3), [64]);
}

#[test]
fn async_copies_gather_and_scatter() {
    let source = "kernel void test(global int *p, global int3 *triples) {
        local int staged[4];
        local int3 staged_triples[2];
        event_t events[2] = {async_work_group_strided_copy(staged, p, 4, 2, 0),
                             async_work_group_copy(staged_triples, triples, 2, 0)};
        wait_group_events(2, events);
        staged[get_local_id(0)] += staged_triples[1].x;
        barrier(CLK_LOCAL_MEM_FENCE);
        event_t event = async_work_group_strided_copy(p + 1, staged, 2, 2, 0);
        async_work_group_strided_copy(p + 5, staged + 2, 2, 2, event);
        wait_group_events(1, &event);
        prefetch(p, 100);
    }";
    let test =
        Test::new(source).items(4, 4).buffer(&[1, 0, 2, 0, 3, 0, 4, 0]).buffer(&[0, 0, 0, 0, 10, 0, 0, 0]);
    assert_eq!(test.run().contents::<i32>(0), [1, 11, 2, 12, 3, 13, 4, 14]);
}

#[test]
fn printf_takes_every_kind_of_argument() {
    let source = r#"kernel void test(global int *status) {
        status[0] = printf("%s %c %d %lx %.1f|", "text", 'c', (char)-1, 1UL << 40, 1.5f);
        printf("%v2hhd %v3hd %v3hlg %v2lg %v2hlg|", (char2)-1, (short3)2, (float3)3, (double2)4, (float2)5);
        printf("%v3hhu %v8hld %v16ld %v4hg\n", (uchar3)6, (int8)7, (long16)8, (half4)9);
    }"#;
    let outcome = Test::new(source).buffer(&[1]).run();
    let wide = format!("{} {}", ["7"; 8].join(","), ["8"; 16].join(","));
    let expected = format!("text c -1 10000000000 1.5|-1,-1 2,2,2 3,3,3 4,4 5,5|6,6,6 {wide} 9,9,9,9\n");
    assert_eq!((&outcome.printed, outcome.contents(0)), (&expected, &[0][..]));
}
