//! Single results that the specification fixes. Each line of `facts.txt` is `EXPRESSION => VALUE`.

use crate::harness::Test;

fn check(options: &'static str, facts: &[(&str, &str)]) {
    let mut source =
        "kernel void test(global double2 *out) { float f; float4 f4; int i; int4 i4;\n".to_string();
    for (expression, value) in facts {
        source += &format!("*out++ = (double2)((double)({expression}), (double)({value}));\n");
    }
    let outcome = Test::new(&(source + "}")).options(options).buffer(&vec![[0.0, 1.0]; facts.len()]).run();
    let results = facts.iter().zip(outcome.contents::<[f64; 2]>(0));
    let is_wrong = |(_, [a, b]): &(_, &[f64; 2])| a.to_bits() != b.to_bits() && !(a.is_nan() && b.is_nan());
    assert_eq!(results.filter(is_wrong).collect::<Vec<_>>(), []);
}

#[test]
fn edge_cases_have_the_specified_results() {
    let facts: Vec<_> =
        include_str!("facts.txt").lines().filter_map(|line| line.split_once(" => ")).collect();
    assert!(facts.len() > 100);
    check("-cl-std=CL2.0", &facts);
}

#[test]
fn the_kernels_macros_and_options_do_not_reach_the_built_ins() {
    let facts =
        [("degrees((double)1)", "as_double(0x404ca5dc1a63c1f8)"), ("as_int(sign(as_float(-1)))", "0")];
    check("-cl-single-precision-constant -cl-fast-relaxed-math -Dx=1 -Dresult=2", &facts);
}
