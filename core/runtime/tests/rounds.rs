//! Kernels that are cut at their barriers, so that a loop runs their work-items.

mod support;

use clgdb_model::finding::{Checks, Kind};
use support::{Buffer, all_checks, call, program};

const SOURCE: &str = "
__attribute__((noinline)) int from_next(local int *tile, int value) {
    int own = get_local_linear_id(), size = get_local_size(0) * get_local_size(1);
    tile[own] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = tile[(own + 1) % size];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}
kernel void keeps(global int *out, int turns) {
    local int tile[12];
    int own = get_local_linear_id(), history[4], one = own, other = 100 * own;
    int4 lanes = (int4)(own, 1, 2, 3);
    for (int turn = 0; turn < turns; turn++) {
        history[turn] = from_next(tile, one);
        int swapped = one;
        one = other, other = swapped;
        lanes = lanes.yzwx;
    }
    out[get_global_linear_id()] = history[0] + history[turns - 1] + one + lanes.y;
}
kernel void leaves(global int *out) {
    local int tile[12];
    if (get_global_id(0) == 5) return;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] += 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] += 1;
}
kernel void borrows(global int *out) {
    private int *local shared;
    int own = get_local_id(0);
    if (own == 0) shared = &own;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[own] = *shared;
}";

#[test]
fn values_outlast_barriers_in_loops_and_calls_and_in_groups_of_any_size() {
    let program = program(SOURCE, "-cl-std=CL2.0");
    for checks in [Checks::NONE, all_checks()] {
        assert!(program.kernel("keeps", checks).unwrap().manifest().frame_bytes.is_some());
        let out = Buffer::new(4 * 7 * 5);
        call(&program, "keeps", &[7, 5], &[4, 3]).buffer(&out).value(3).run_clean(checks);
        let expected = (0..7 * 5).map(|id| {
            let (x, y) = (id % 7, id / 7);
            let (width, height) = (if x < 4 { 4 } else { 3 }, if y < 3 { 3 } else { 2 });
            let own = y % 3 * width + x % 4;
            2 * ((own + 1) % (width * height)) + 100 * own + own
        });
        assert_eq!(out.read::<i32>(), Vec::from_iter(expected));
    }
}

#[test]
fn a_work_item_that_leaves_early_stays_away_from_its_own_group_alone() {
    let (program, out) = (program(SOURCE, "-cl-std=CL2.0"), Buffer::of([0; 40]));
    let outcome = call(&program, "leaves", &[40], &[4]).buffer(&out).run(all_checks());
    assert!(outcome.only(Kind::BarrierDivergence).message.contains("work-item 5"));
    assert_eq!(out.read::<i32>(), Vec::from_iter((0..40).map(|id| if id == 5 { 0 } else { 2 })));
}

#[test]
fn the_frame_of_another_work_item_is_out_of_bounds() {
    let (program, out) = (program(SOURCE, "-cl-std=CL2.0"), Buffer::of([0; 4]));
    let outcome = call(&program, "borrows", &[4], &[4]).buffer(&out).run(all_checks());
    assert_eq!(outcome.only(Kind::OutOfBounds).count, 3);
}
