//! Correct kernels give the right results, with no checks and with all.

mod support;

use clgdb_model::finding::Checks;
use clgdb_model::launch::Argument;
use support::{Buffer, all_checks, call, program};

fn with_and_without_checks(test: impl Fn(Checks)) {
    [Checks::NONE, all_checks()].into_iter().for_each(test);
}

#[test]
fn work_items_know_where_they_are() {
    let source = "kernel void k(global ulong *out) {
        global ulong *own = out + 8 * get_global_linear_id();
        for (uint axis = 0; axis < 4; axis++) {
            own[axis] = get_global_id(axis) * 1000 + get_group_id(axis) * 100 + get_local_id(axis) * 10 + get_local_size(axis);
            own[4 + axis] = get_global_size(axis) * 1000 + get_num_groups(axis) * 100
                + get_global_offset(axis) * 10 + get_enqueued_local_size(axis);
        }
        #ifdef WAIT
        barrier(CLK_GLOBAL_MEM_FENCE);
        #endif
    }";
    for options in ["-cl-std=CL2.0", "-cl-std=CL2.0 -DWAIT"] {
        let (program, out) = (program(source, options), Buffer::new(5 * 3 * 4 * 64));
        let mut call = call(&program, "k", &[5, 3, 4], &[2, 3, 3]).buffer(&out);
        call.launch.range.offset = [1, 0, 7];
        call.run_clean(Checks::NONE);
        let out = out.read::<u64>();
        assert_eq!(out[..8], [1002, 3, 7003, 1, 5312, 3103, 4273, 1101]);
        assert_eq!(out[8 * 23..][..4], [4112, 1013, 8013, 1]);
        assert_eq!(out[8 * 59..][..4], [5201, 2023, 10101, 1]);
    }
}

#[test]
fn groups_have_their_own_local_memory() {
    let source = "void add(local int *part, int me, int gap) { if (me < gap) part[me] += part[me + gap]; barrier(CLK_LOCAL_MEM_FENCE); }
    kernel void k(global const int *in, global int *sums, local int *part) {
        local int first[2];
        int me = get_local_id(0);
        part[me] = in[get_global_id(0)];
        if (me == 0) first[1] = part[0];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int gap = get_local_size(0) / 2; gap > 0; gap /= 2) add(part, me, gap);
        if (me == 5) sums[get_group_id(0)] = part[0] - first[1];
    }";
    with_and_without_checks(|checks| {
        let (program, input, sums) = (program(source, ""), Buffer::of(0..64 * 200), Buffer::new(800));
        call(&program, "k", &[64 * 200], &[64])
            .buffer(&input)
            .buffer(&sums)
            .argument(Argument::Local(256))
            .run_clean(checks);
        assert_eq!(sums.read::<i32>(), (0..200).map(|group| 63 * 64 * group + 2016).collect::<Vec<_>>());
    });
}

#[test]
fn values_of_every_shape_arrive() {
    let source = "typedef struct { char tag; float4 v; short s[3]; } record;
    float total(record r, float2 extra) { return r.tag + r.v.y + r.s[2] + extra.y; }
    record doubled(record r) { r.v *= 2; return r; }
    kernel void k(global float *out, char c, record r, float3 v, double16 wide, uchar3 bytes, global int *none) {
        out[0] = c; out[1] = total(doubled(r), v.xz); out[2] = wide.sf + r.v.y; out[3] = convert_float3(bytes).z; out[4] = none == 0;
    }";
    with_and_without_checks(|checks| {
        let (program, out) = (program(source, ""), Buffer::new(20));
        let record = [3, 0, 0, 0, 0, 2.5f32.to_bits(), 0, 0, 0, 100, 0, 0];
        let wide: [f64; 16] = std::array::from_fn(|lane| lane as f64);
        let call = call(&program, "k", &[1], &[1])
            .buffer(&out)
            .value(-4i8)
            .value(record)
            .value([1f32, 2.0, 3.0, 0.0]);
        call.value(wide).value([7u8, 8, 9, 0]).argument(Argument::Null).run_clean(checks);
        assert_eq!(out.read::<f32>(), [-4.0, 111.0, 17.5, 9.0, 1.0]);
    });
}

#[test]
fn output_comes_in_the_order_of_work_items() {
    let source = r#"kernel void k() { int i = get_global_id(0); printf("%d %s %v2hlf;", i, "x", (float2)(i, 0.5f)); }"#;
    with_and_without_checks(|checks| {
        let output = call(&program(source, ""), "k", &[300], &[2]).run_clean(checks);
        assert_eq!(
            output,
            (0..300).map(|item| format!("{item} x {item}.000000,0.500000;")).collect::<String>()
        );
    });
}

#[test]
fn program_variables_last_and_are_shared_by_all_variants() {
    let source = "global int count = 10; global int table[3] = {1, 2, 3}; global int *global chosen = &table[1];
    int bump(int *p) { return ++*p; }
    kernel void add() { bump(&count); bump(chosen); }
    kernel void get(global int *out) { int own = 4; out[0] = count; out[1] = table[1]; out[2] = bump(&own); }";
    let (program, out) = (program(source, "-cl-std=CL2.0"), Buffer::new(12));
    assert!(program.interface().unwrap().has_program_variables);
    with_and_without_checks(|checks| _ = call(&program, "add", &[1], &[1]).run_clean(checks));
    call(&program, "get", &[1], &[1]).buffer(&out).run_clean(all_checks());
    assert_eq!(out.read::<i32>(), [12, 4, 5]);
}

#[test]
fn pointers_in_shared_virtual_memory_are_followed() {
    let source = "typedef struct node { global struct node *next; long value; } node;
    kernel void k(global node *list, global long *sum) { *sum = 0; for (; list; list = list->next) *sum += list->value; }";
    with_and_without_checks(|checks| {
        let (program, tail, sum) = (program(source, "-cl-std=CL2.0"), Buffer::of([0u64, 30]), Buffer::new(8));
        let head = Buffer::of([tail.address() as u64, 12]);
        call(&program, "k", &[1], &[1]).buffer(&head).buffer(&sum).region(&tail, 0..16).run_clean(checks);
        assert_eq!(sum.read::<i64>(), [42]);
    });
}

#[test]
fn collective_functions_span_their_teams() {
    let source = "kernel void k(global int2 *out) {
        int i = get_global_id(0);
        out[i] = (int2)(work_group_scan_inclusive_add(i), sub_group_reduce_add(1) * 10 + get_sub_group_id());
    }";
    with_and_without_checks(|checks| {
        let (program, out) = (program(source, "-cl-std=CL2.0"), Buffer::new(48));
        call(&program, "k", &[6], &[6]).buffer(&out).run_clean(checks);
        assert_eq!(out.read::<i32>(), [0, 40, 1, 40, 3, 40, 6, 40, 10, 21, 15, 21]);
    });
}

#[test]
fn part_of_a_sub_group_may_shuffle() {
    let source = "kernel void k(global int *out) {
        int own = get_sub_group_local_id(), v = own + 1;
        for (int round = 0; round < 2; round++) {
            v = sub_group_shuffle(v, 3 - own);
            if (own < 2)
                v = 10 * sub_group_shuffle_xor(v, 1);
        }
        for (int round = 0; round < own / 2 * 3; round++)
            v = sub_group_shuffle_xor(v, 1) + 1;
        v += 100 * sub_group_shuffle(v, 3);
        out[own] = v + 10000 * sub_group_reduce_add(1);
    }";
    with_and_without_checks(|checks| {
        let (program, out) = (program(source, "-cl-std=CL2.0"), Buffer::new(16));
        call(&program, "k", &[4], &[4]).buffer(&out).run_clean(checks);
        assert_eq!(out.read::<i32>(), [20, 10, 33, 43].map(|v| v + 4300 + 40000));
    });
}

#[test]
fn work_items_may_write_lanes_of_one_vector() {
    let source = "kernel void k(global int4 *out, global int3 *odd) {
        switch (get_global_id(0)) {
            case 0: out->x = 1; odd->zx = (int2)(7, 5); break;
            case 1: out->wy = (int2)(4, 2); break;
            default: out->z = 3; odd->y = out->z * 2;
        }
    }";
    with_and_without_checks(|checks| {
        let (program, out, odd) = (program(source, ""), Buffer::new(16), Buffer::new(16));
        call(&program, "k", &[3], &[1]).buffer(&out).buffer(&odd).run_clean(checks);
        assert_eq!((out.read::<i32>(), odd.read::<i32>()), (vec![1, 2, 3, 4], vec![5, 6, 7, 0]));
    });
}

#[test]
fn spin_locks_make_progress() {
    let source = "kernel void k(global int *lock, global int *total) {
        while (atomic_cmpxchg(lock, 0, 1) != 0);
        *total += 1;
        atomic_xchg(lock, 0);
    }";
    with_and_without_checks(|checks| {
        let (program, lock, total) = (program(source, ""), Buffer::of([0]), Buffer::of([0]));
        call(&program, "k", &[2000], &[50]).buffer(&lock).buffer(&total).run_clean(checks);
        assert_eq!(total.read::<i32>(), [2000]);
    });
}

#[test]
fn work_items_may_wait_for_later_ones_and_for_later_groups() {
    let source = "kernel void k(global int *arrived) {
        atomic_inc(arrived);
        while (atomic_add(arrived, 0) < get_global_size(0));
    }";
    with_and_without_checks(|checks| {
        let (program, arrived) = (program(source, ""), Buffer::of([0]));
        call(&program, "k", &[160], &[8]).buffer(&arrived).run_clean(checks);
        assert_eq!(arrived.read::<i32>(), [160]);
    });
}

#[test]
fn a_group_may_wait_for_later_ones_between_barriers() {
    let source = "kernel void k(global int *arrived) {
        local int seen;
        if (get_local_id(0) == 0) atomic_inc(arrived);
        do {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0) == 0) seen = atomic_or(arrived, 0);
            barrier(CLK_LOCAL_MEM_FENCE);
        } while (seen < get_num_groups(0));
    }";
    let (program, arrived) = (program(source, ""), Buffer::of([0]));
    call(&program, "k", &[40], &[4]).buffer(&arrived).run_clean(all_checks());
    assert_eq!(arrived.read::<i32>(), [10]);
}

#[test]
fn volatile_local_memory_keeps_lock_step() {
    let source = "kernel void k(global int *out) {
        volatile local int part[64];
        int me = get_local_id(0);
        part[me] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < 32) for (int gap = 32; gap > 0; gap /= 2) part[me] += part[me + gap];
        if (me == 0) *out = part[0];
    }";
    let (program, out) = (program(source, ""), Buffer::new(4));
    call(&program, "k", &[64], &[64]).buffer(&out).run_clean(Checks::NONE);
    assert_eq!(out.read::<i32>(), [64]);
}

#[test]
fn a_wait_that_never_ends_is_given_up_and_explained() {
    let program = program("kernel void k(volatile global int *flag) {\n while (*flag == 0);\n}", "");
    let reason = call(&program, "k", &[8], &[2])
        .buffer(&Buffer::of([0]))
        .try_run(Checks::NONE)
        .unwrap()
        .aborted
        .unwrap()
        .0;
    assert!(reason.contains("has waited at /src/kernel.cl:2"), "{reason}");
}

#[test]
fn faults_do_not_crash_a_run_without_checks() {
    let source = "kernel void k(global int *out, int zero, long far) {
        int own[4] = {1, 2, 3, 4};
        own[far] = 9;
        out[far] = *(global int *)far;
        out[0] = 7 / zero + INT_MIN % (zero - 1);
        *(global int4 *)(out + 1) = (int4)(own[zero + 3]) + out[-far];
    }";
    let (program, out) = (program(source, ""), Buffer::new(20));
    call(&program, "k", &[1], &[1]).buffer(&out).value(0).value(1i64 << 33).run_clean(Checks::NONE);
    assert_eq!(out.read::<i32>(), [7, 4, 4, 4, 4]);
}

#[test]
fn large_private_arrays_run_and_absurd_ones_are_refused() {
    let source = "kernel void k(global int *out) {
        int big[LENGTH][1000];
        for (int i = 0; i < LENGTH; i++) big[i][out[1]] = i;
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (get_global_id(0) == 0) out[0] = big[out[1] + 2900][out[1]];
    }";
    let out = Buffer::of([0, 5]);
    with_and_without_checks(|checks| {
        _ = call(&program(source, "-DLENGTH=3000"), "k", &[2], &[2]).buffer(&out).run_clean(checks)
    });
    assert_eq!(out.read::<i32>(), [2905, 5]);
    let refusal = call(&program(source, "-DLENGTH=400000"), "k", &[4096], &[4096])
        .buffer(&out)
        .try_run(Checks::NONE)
        .unwrap_err();
    assert!(refusal.message.contains("for its private variables"), "{refusal}");
}
