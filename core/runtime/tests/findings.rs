//! What the checks do beyond one small launch: counts, order, aliases, and memory from launch to launch.

mod support;

use clgdb_model::finding::{Checks, Kind};
use clgdb_model::launch::{Argument, ImageLayout, ImageShape};
use clgdb_runtime::Initialized;
use support::{Buffer, all_checks, call, program};

#[test]
fn a_bad_access_does_not_happen_and_the_launch_goes_on() {
    let program = program("kernel void k(global int *part) { part[get_global_id(0)] = 1; }", "");
    let whole = Buffer::of([0; 8]);
    let outcome = call(&program, "k", &[6], &[1]).sub_buffer(&whole, 8..20).run(all_checks());
    let finding = outcome.only(Kind::OutOfBounds);
    assert_eq!((finding.count, finding.kernel.as_ref().unwrap().work_item), (3, Some([3, 0, 0])));
    assert_eq!(whole.read::<i32>(), [0, 0, 1, 1, 1, 0, 0, 0]);
}

#[test]
fn a_null_argument_is_named() {
    let program = program("kernel void k(global int *out) { out[2] = 1; }", "");
    let outcome = call(&program, "k", &[1], &[1]).argument(Argument::Null).run(all_checks());
    assert_eq!(
        outcome.only(Kind::OutOfBounds).message,
        "write of 4 bytes to out[2], but the argument for out is null"
    );
}

#[test]
fn a_pixel_outside_its_image_is_named() {
    let source = "kernel void k(write_only image2d_t picture) {
        write_imagef(picture, (int2)(get_global_id(0), get_global_id(1)), (float4)(1));
    }";
    let (program, pixels) = (program(source, ""), Buffer::new(24));
    let layout = ImageLayout {
        shape: ImageShape::Plane,
        channel_order: 0x10b5,
        channel_type: 0x10d2,
        pixel_size: 4,
        extent: [3, 2, 1],
        pitch: [12, 24],
    };
    let outcome = call(&program, "k", &[4, 2], &[2, 1])
        .region(&pixels, 0..24)
        .argument(Argument::Image { region: 0, layout })
        .run(all_checks());
    assert_eq!(
        outcome.only(Kind::OutOfBounds).message,
        "write to pixel (3,0) of picture, outside buffer#1 (3 x 2 pixels)"
    );
    assert_eq!(pixels.read::<u8>(), [255; 24]);
}

#[test]
fn a_race_gives_the_same_finding_and_the_same_memory_on_every_run() {
    let source = "kernel void k(global int *sums, global int *fresh) {
        int i = get_global_id(0);
        fresh[i] = i;
        sums[i < 90000 ? i : i - 90000] += 1;
    }";
    for _ in 0..3 {
        let (program, sums, fresh) = (program(source, ""), Buffer::of(vec![0; 90000]), Buffer::new(400_000));
        let outcome = call(&program, "k", &[100_000], &[100]).buffer(&sums).buffer(&fresh).run(all_checks());
        let finding = outcome.only(Kind::DataRace);
        assert_eq!(
            finding.message,
            "work-item 90000 reads sums[0] while work-item 0, in another group, writes it"
        );
        assert_eq!((finding.count, finding.related[0].label.as_str()), (20000, "work-item 0 writes it here"));
        assert_eq!(sums.read::<i32>().iter().sum::<i32>(), 100_000);
    }
}

#[test]
fn groups_that_run_again_after_a_race_find_their_memory_as_it_was() {
    let source = "typedef struct { uchar written, unwritten; } Pair;
    kernel void k(global Pair *pairs, global Pair *copies, global int *last) {
        int i = get_global_id(0);
        copies[i] = pairs[i];
        pairs[i].written++;
        pairs[i].unwritten = 7;
        if (i >= 19990)
            *last = i;
    }";
    let before = || (0..20_000).map(|i| [(i / 5000) as u8, 0]);
    let (mut pairs, copies, last) = (Buffer::of(before()), Buffer::new(40_000), Buffer::new(4));
    pairs.initialized = Initialized::none(40_000).into();
    (0..20_000).for_each(|i| pairs.initialized.mark(2 * i..2 * i + 1));
    let program = program(source, "");
    let call = call(&program, "k", &[20_000], &[10]).buffer(&pairs).buffer(&copies).buffer(&last);
    call.run(all_checks()).only(Kind::DataRace);
    assert!(copies.read::<[u8; 2]>().into_iter().eq(before()));
    assert!(
        copies.initialized.unwritten(0..40_000).into_iter().eq((0..20_000).map(|i| 2 * i + 1..2 * i + 2))
    );
}

#[test]
fn a_race_across_a_barrier_with_the_wrong_fence_shows_that_barrier() {
    let source = "kernel void k(global int *values) {
        int other = values[get_local_id(0) ^ 1];
        barrier(CLK_LOCAL_MEM_FENCE);
        values[get_local_id(0)] = other;
    }";
    let outcome = call(&program(source, ""), "k", &[2], &[2]).buffer(&Buffer::of([1, 2])).run(all_checks());
    let barrier = &outcome.only(Kind::DataRace).related[1];
    assert_eq!(
        (barrier.label.as_str(), barrier.location.as_ref().unwrap().line),
        ("this is the last barrier between them", 3)
    );
}

/// The line of each race in a kernel of 16 work-items with `body`, which starts on line 1.
fn lines_of_races(body: &str) -> Vec<u32> {
    let source = format!(
        "kernel void k(global int *values) {{ local int a[16], b[16]; int me = get_local_id(0), x = 0; {body} }}"
    );
    let race = Checks::NONE.with(Kind::DataRace);
    let outcome = call(&program(&source, ""), "k", &[16], &[16]).buffer(&Buffer::of([0; 16])).run(race);
    outcome.findings.iter().map(|finding| finding.location.as_ref().unwrap().line).collect()
}

#[test]
fn races_that_need_two_mends_are_two_findings() {
    let two_barriers = "a[me] = me;\n x += a[me ^ 1];\n b[me] = me;\n x += b[me ^ 1];";
    assert_eq!(lines_of_races(two_barriers), [2, 4]);
    let a_barrier_and_an_atomic = "a[me] = me;\n b[0] = me;\n x += a[me ^ 1];";
    assert_eq!(lines_of_races(a_barrier_and_an_atomic), [3, 2]);
    let two_fences = "a[me] = me;\n values[me] = me;\n x += a[me ^ 1];\n x += values[me ^ 1];";
    assert_eq!(lines_of_races(two_fences), [3, 4]);
}

#[test]
fn races_that_one_barrier_mends_are_one_finding_that_shows_their_lines() {
    let each =
        |statement: &str| (0..6).map(|row| statement.replace('#', &row.to_string())).collect::<String>();
    let source = format!(
        "kernel void k(global int *out) {{ local int tile[6][64]; int me = get_local_id(0), x = 0;\n{}{}}}",
        each("tile[#][me] = me;\n"),
        each("x += tile[#][me ^ 1];\n")
    );
    let outcome = call(&program(&source, ""), "k", &[6400], &[64]).buffer(&Buffer::new(4)).run(all_checks());
    let finding = outcome.only(Kind::DataRace);
    let others = finding.related.iter().filter(|related| related.label.starts_with("for the same reason"));
    assert_eq!(finding.count, 6 * 6400);
    assert_eq!(others.map(|other| other.location.as_ref().unwrap().line).collect::<Vec<_>>(), [9, 10, 11]);
}

#[test]
fn arguments_that_overlap_can_race() {
    let program = program(
        "kernel void k(global const int *in, global int *out) { int i = get_global_id(0); out[i] = in[i] + 1; }",
        "",
    );
    let shared = Buffer::of(0..9);
    call(&program, "k", &[8], &[4]).buffer(&shared).buffer(&shared).run_clean(all_checks());
    call(&program, "k", &[8], &[4])
        .sub_buffer(&shared, 4..36)
        .buffer(&shared)
        .run(all_checks())
        .only(Kind::DataRace);
}

#[test]
fn neighbouring_bytes_of_a_large_buffer_do_not_race() {
    let program = program("kernel void k(global uchar *bytes) { bytes[get_global_id(0)] += 1; }", "");
    call(&program, "k", &[270_000], &[27]).buffer(&Buffer::of(vec![0u8; 270_000])).run_clean(all_checks());
}

#[test]
fn a_race_on_one_small_element_of_a_large_buffer_names_its_writer() {
    let source = "kernel void k(global TYPE *values, global int *out, int target) {
        int i = get_global_id(0);
        for (int turn = 0; turn < 2; turn++)
            values[i] += 1;
        if (i == 299999)
            out[0] = values[target];
    }";
    for ty in ["uchar", "short"] {
        let program = program(source, &format!("-DTYPE={ty}"));
        let (values, out) = (Buffer::of(vec![0i16; 300_000]), Buffer::new(4));
        for target in 1000..1004 {
            let call = call(&program, "k", &[300_000], &[100]).buffer(&values).buffer(&out).value(target);
            assert_eq!(
                call.run(all_checks()).only(Kind::DataRace).message,
                format!(
                    "work-item 299999 reads values[{target}] while work-item {target}, in another group, writes it"
                )
            );
        }
    }
}

#[test]
fn bytes_of_a_large_buffer_are_read_back_by_their_writers_and_after_a_barrier() {
    let source = "kernel void k(global uchar *bytes, global uchar *out, int fences) {
        int i = get_global_id(0);
        bytes[i] = i;
        barrier(fences);
        out[i] = bytes[i] + (fences == CLK_GLOBAL_MEM_FENCE ? bytes[i ^ 1] : 0);
    }";
    let (program, [bytes, out]) = (program(source, ""), [(); 2].map(|()| Buffer::new(270_000)));
    for fences in [1, 2] {
        call(&program, "k", &[270_000], &[18])
            .buffer(&bytes)
            .buffer(&out)
            .value(fences)
            .run_clean(all_checks());
    }
}

#[test]
fn release_and_acquire_order_accesses_and_relaxed_atomics_do_not() {
    let source = "kernel void k(global atomic_int *ready, global int *data) {
        if (get_global_id(0) == 1) {
            data[0] = 42;
            atomic_store_explicit(ready, 1, RELEASE);
        } else {
            while (!atomic_load_explicit(ready, ACQUIRE));
            data[1] = data[0];
        }
    }";
    let run = |release, acquire| {
        let options =
            format!("-cl-std=CL2.0 -DRELEASE=memory_order_{release} -DACQUIRE=memory_order_{acquire}");
        call(&program(source, &options), "k", &[2], &[1])
            .buffer(&Buffer::of([0]))
            .buffer(&Buffer::new(8))
            .run(all_checks())
    };
    assert_eq!(run("release", "acquire").findings, []);
    run("relaxed", "relaxed").only(Kind::DataRace);
}

#[test]
fn a_sub_group_barrier_orders_its_own_sub_group_alone() {
    let source = "kernel void k(global int *out, int partner) {
        local int tile[8];
        tile[get_local_id(0)] = 1;
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        out[get_local_id(0)] = tile[get_local_id(0) ^ partner];
    }";
    let (program, out) = (program(source, "-cl-std=CL2.0"), Buffer::new(32));
    call(&program, "k", &[8], &[8]).buffer(&out).value(1).run_clean(all_checks());
    call(&program, "k", &[8], &[8]).buffer(&out).value(4).run(all_checks()).only(Kind::DataRace);
}

#[test]
fn a_barrier_that_is_reached_through_two_calls_shows_where_the_ways_part() {
    let source = "void wait(void) { barrier(CLK_LOCAL_MEM_FENCE); }
    void inner(void) { wait(); }
    void outer(int limit) {
        if (get_local_id(0) < limit)
            inner();
        else
            inner();
    }
    kernel void k(int limit) { wait(); outer(limit); wait(); }";
    let program = program(source, "");
    call(&program, "k", &[8], &[4]).value(4).run_clean(all_checks());
    let outcome = call(&program, "k", &[8], &[4]).value(3).run(all_checks());
    let related = outcome.only(Kind::BarrierDivergence).related.iter();
    assert_eq!(
        related.map(|call| (call.label.as_str(), call.location.as_ref().unwrap().line)).collect::<Vec<_>>(),
        [("work-item 3 makes this call", 7), ("work-item 0 makes this call", 5)]
    );
}

#[test]
fn only_the_loops_around_a_barrier_must_be_in_the_same_iteration() {
    let source = "void meet(void) { barrier(CLK_LOCAL_MEM_FENCE); }
    kernel void k(int mask) {
        int me = get_local_id(0);
        for (int outer = 0; outer < 2; outer++) {
            for (int own = 0; own < me; own++)
                if (own > 8)
                    meet();
            for (int inner = me; inner < me + 2 * ((me & mask) == outer); inner++)
                meet();
        }
    }";
    let program = program(source, "");
    call(&program, "k", &[4], &[4]).value(0).run_clean(all_checks());
    let outcome = call(&program, "k", &[4], &[4]).value(1).run(all_checks());
    assert!(outcome.only(Kind::BarrierDivergence).message.ends_with("in another iteration of a loop"));
}

#[test]
fn a_reduction_needs_its_whole_sub_group() {
    let source = "kernel void k(global int *out) {
        if (get_sub_group_local_id() < 3)
            out[get_local_id(0)] = sub_group_reduce_add(1);
    }";
    let (program, out) = (program(source, "-cl-std=CL2.0"), Buffer::new(16));
    let outcome = call(&program, "k", &[4], &[4]).buffer(&out).run(all_checks());
    assert!(
        outcome
            .only(Kind::BarrierDivergence)
            .message
            .starts_with("only 3 of the 4 work-items of a sub-group")
    );
}

#[test]
fn unwritten_memory_is_followed_from_launch_to_launch() {
    let source = "kernel void fill(global int *out) { out[get_global_id(0)] = 1; }
        kernel void copy(global const int *in, global int *out) { out[get_global_id(0)] = in[get_global_id(0)]; }
        kernel void add(global const int *in, global int *out) { out[get_global_id(0)] = in[get_global_id(0)] + 1; }";
    let (program, [first, second, out]) = (program(source, ""), [(); 3].map(|()| Buffer::new(40)));
    let add = |input| call(&program, "add", &[10], &[5]).buffer(input).buffer(&out).run(all_checks());
    call(&program, "fill", &[7], &[1]).buffer(&first).run_clean(all_checks());
    first.initialized.mark(32..36);
    call(&program, "copy", &[10], &[2]).buffer(&first).buffer(&second).run_clean(all_checks());
    let outcome = add(&second);
    let finding = outcome.only(Kind::Uninitialized);
    assert_eq!(
        finding.message,
        "the value written to out[7] is computed from in[7], uninitialised memory in buffer#1"
    );
    assert_eq!(finding.count, 2);

    call(&program, "copy", &[1], &[1]).buffer(&first).buffer(&second).run_clean(Checks::NONE);
    assert_eq!(add(&second).findings, []);
    add(&first).only(Kind::Uninitialized);
}

#[test]
fn generic_pointers_are_checked_in_every_space() {
    let source = "void put(int *to, int at, int value) { to[at] = value; }
    int get(const int *from, int at) { return from[at]; }
    kernel void k(global int *out, int written, int read) {
        local int tile[2];
        int own[2];
        put(own, written, 5);
        put(tile, 0, get(own, read));
        put(out, 0, get(tile, 0) + 1);
    }";
    let (program, out) = (program(source, "-cl-std=CL2.0"), Buffer::new(4));
    let run = |written: i32, read: i32| {
        call(&program, "k", &[1], &[1]).buffer(&out).value(written).value(read).run(all_checks())
    };
    assert_eq!((run(1, 1).findings, out.read::<i32>()), (vec![], vec![6]));
    assert!(run(0, 1).only(Kind::Uninitialized).message.contains("the private array own"));
    assert!(run(0, 2).only(Kind::OutOfBounds).message.contains("own[2]"));
}

#[test]
fn faults_that_do_not_follow_from_each_other_are_all_found() {
    let source = "kernel void k(global int *in, global int *out) {
        int i = get_global_id(0), unset, stray = in[i + 4];
        out[i + 4] = stray;
        out[0] = stray + i;
        in[i] = stray / in[i];
        in[i] = stray + unset;
        float inverse = 1.0f / stray;
    }";
    let (program, [input, out]) = (program(source, ""), [(); 2].map(|()| Buffer::of([0; 4])));
    let outcome =
        call(&program, "k", &[4], &[2]).buffer(&input).buffer(&out).run(all_checks().with(Kind::Nan));
    let found =
        outcome.findings.iter().map(|finding| (finding.kind, finding.location.as_ref().unwrap().line));
    use Kind::*;
    assert_eq!(
        found.collect::<Vec<_>>(),
        [(OutOfBounds, 2), (OutOfBounds, 3), (DivideByZero, 5), (Uninitialized, 6), (DataRace, 4)]
    );
}

#[test]
fn a_check_that_is_off_says_nothing() {
    let program = program(
        "kernel void k(global int *out) { int unset; out[get_global_id(0)] = 1; out[0] += unset + 1; }",
        "",
    );
    for kind in [Kind::OutOfBounds, Kind::DataRace, Kind::Uninitialized] {
        call(&program, "k", &[3], &[3]).buffer(&Buffer::of([0, 0])).run(Checks::NONE.with(kind)).only(kind);
    }
}

#[test]
fn a_kernel_may_find_the_aligned_places_in_the_hosts_own_memory() {
    let source = "kernel void k(global int *values, int further) {
        while ((size_t)values % 16)
            values++;
        *(global int4 *)(values + further) = 1;
    }";
    let (program, whole) = (program(source, ""), Buffer::of([0; 16]));
    let run = |further: i32| {
        let mut call = call(&program, "k", &[1], &[1]).sub_buffer(&whole, 4..64).value(further);
        call.launch.regions[0].root_offset = 0;
        call.run(all_checks())
    };
    assert_eq!(run(0).findings, []);
    assert!(run(2).only(Kind::Misaligned).message.contains("at byte 20 of buffer#1"));
}

#[test]
fn with_system_svm_a_stored_pointer_may_lead_to_any_memory_of_the_host() {
    let source = "typedef struct { global int *from, *to; } link;
    kernel void k(global link *stored) { link own = *stored; *own.to = *stored->from + 1; }";
    let program = program(source, "-cl-std=CL2.0");
    let run = |from: usize, to: usize, reaches_host_memory| {
        let stored = Buffer::of([from, to]);
        let mut call = call(&program, "k", &[1], &[1]).buffer(&stored);
        call.launch.reaches_host_memory = reaches_host_memory;
        call.run(all_checks())
    };
    static READ_ONLY: i32 = 41;
    let (constant, host) = (&raw const READ_ONLY as usize, Buffer::of([0]));
    assert_eq!((run(constant, host.address(), true).findings, host.read::<i32>()), (vec![], vec![42]));
    assert!(run(host.address(), constant, true).only(Kind::OutOfBounds).message.starts_with("write"));
    for unmapped in [0, 1 << 62, usize::MAX - 3] {
        assert!(run(unmapped, host.address(), true).only(Kind::OutOfBounds).message.starts_with("read"));
    }
    run(constant, host.address(), false).only(Kind::OutOfBounds);
}

#[test]
fn single_bits_are_followed_from_launch_to_launch() {
    let source = "kernel void set(global uint *flags) { flags[get_global_id(0)] |= 1; atomic_or(flags + 4, 2); }
    kernel void test(global const uint *flags, global int *out, int at, uint mask) { *out = (flags[at] & mask) != 0; }";
    let (program, flags, out) = (program(source, ""), Buffer::new(20), Buffer::new(4));
    call(&program, "set", &[4], &[2]).buffer(&flags).run_clean(all_checks());
    let test = |at: i32, mask: u32| {
        call(&program, "test", &[1], &[1]).buffer(&flags).buffer(&out).value(at).value(mask).run(all_checks())
    };
    assert_eq!((test(3, 1).findings, test(4, 2).findings), (vec![], vec![]));
    test(3, 2).only(Kind::Uninitialized);
    test(4, 1).only(Kind::Uninitialized);
}

#[test]
fn unwritten_bits_are_followed_through_collective_functions() {
    let source = "kernel void k(global int *out, int member, int mask) {
        int id = get_sub_group_local_id(), value;
        if (id < 2)
            value = (value & ~1) | id;
        int sum = sub_group_scan_inclusive_add(value);
        out[id] = (sub_group_broadcast(value, member) & mask) + sub_group_any(value) + (id < 2 ? sum & 1 : 0);
    }";
    let (program, out) = (program(source, "-cl-std=CL2.0"), Buffer::new(16));
    let run = |member: i32, mask: i32| {
        call(&program, "k", &[4], &[4]).buffer(&out).value(member).value(mask).run(all_checks())
    };
    assert_eq!(run(1, 1).findings, []);
    assert!(run(1, 2).only(Kind::Uninitialized).message.contains("the private variable value"));
    run(2, 1).only(Kind::Uninitialized);
}
