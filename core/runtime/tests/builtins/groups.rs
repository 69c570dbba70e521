//! Work-group and sub-group functions, in groups that are not all full.

use crate::harness::{SUB_GROUP_SIZE, Test};

const ITEMS: usize = 16;
const GROUP_SIZE: usize = 10;

/// Takes the values of the group or sub-group, and the work-item's place in it.
type Reference = fn(&[i32], usize) -> i32;

const BOTH_SCOPES: &[(&str, Reference)] = &[
    ("group_reduce_add(x)", |all, _| all.iter().sum()),
    ("group_reduce_min((double)x)", |all, _| *all.iter().min().unwrap()),
    ("group_reduce_max((uint)x)", |all, _| *all.iter().max_by_key(|&&x| x as u32).unwrap()),
    ("group_scan_inclusive_add((float)x)", |all, own| all[..=own].iter().sum()),
    ("group_scan_exclusive_add((long)x)", |all, own| all[..own].iter().sum()),
    ("group_scan_exclusive_min(x)", |all, own| *all[..own].iter().min().unwrap_or(&i32::MAX)),
    ("group_scan_inclusive_max(x)", |all, own| *all[..=own].iter().max().unwrap()),
    ("group_broadcast(x, 1)", |all, _| all[1]),
    ("group_all(x > -5) != 0", |all, _| all.iter().all(|&x| x > -5).into()),
    ("group_any(x > 4) != 0", |all, _| all.iter().any(|&x| x > 4).into()),
];

const SHUFFLES: &[(&str, Reference)] = &[
    ("group_shuffle_xor(x, 1)", |all, own| all[own ^ 1]),
    ("group_shuffle(x, get_sub_group_size() - 1)", |all, _| all[all.len() - 1]),
    ("group_shuffle_up(x, get_sub_group_local_id() > 0)", |all, own| all[own.saturating_sub(1)]),
];

fn check(prefix: &str, team_size: usize, functions: &[(&str, Reference)]) {
    let values: Vec<_> = (0..ITEMS as i32).map(|item| item * 7 % 13 - 6).collect();
    let calls: String =
        functions.iter().map(|(call, _)| format!("*out = {prefix}{call}; out += {ITEMS};\n")).collect();
    let source = format!(
        "kernel void test(global int *in, global int *out) {{
            int x = in[get_global_id(0)];
            out += get_global_id(0);
            {calls} }}"
    );
    let test = Test::new(&source).options("-cl-std=CL2.0").items(ITEMS, GROUP_SIZE);
    let outcome = test.buffer(&values).buffer(&vec![0; ITEMS * functions.len()]).run();
    for ((call, reference), results) in functions.iter().zip(outcome.contents::<i32>(1).chunks(ITEMS)) {
        let teams = values.chunks(GROUP_SIZE).flat_map(|group| group.chunks(team_size));
        let expected = teams.flat_map(|team| (0..team.len()).map(|own| reference(team, own)));
        assert_eq!(results, expected.collect::<Vec<_>>(), "{prefix}{call}");
    }
}

#[test]
fn work_group_functions_combine_the_group() {
    check("work_", GROUP_SIZE, BOTH_SCOPES);
}

#[test]
fn intels_functions_reach_across_two_values_and_move_blocks() {
    let source = "kernel void test(global uint *in, global uint *out) {
        uint2 block = intel_sub_group_block_read2(in);
        uint down = intel_sub_group_shuffle_down(block.x, block.y, 3);
        intel_sub_group_block_write2(out, (uint2)(down, intel_sub_group_shuffle_up(block.x, block.y, 3)));
    }";
    let outcome = Test::new(source).items(4, 4).buffer(&[0, 1, 2, 3, 4, 5, 6, 7]).buffer(&[0; 8]).run();
    assert_eq!(outcome.contents::<u32>(1), [3, 4, 5, 6, 1, 2, 3, 4]);
}

#[test]
fn sub_group_functions_combine_the_sub_group() {
    check("sub_", SUB_GROUP_SIZE as usize, &[BOTH_SCOPES, SHUFFLES].concat());
}
