//! The kernels in `kernels/`: each planted fault is found on its line, and its correct twin gives nothing.

mod support;

use std::path::Path;

use clgdb_model::finding::{Checks, Finding, Kind};
use clgdb_model::launch::Argument;
use clgdb_model::program::Access;
use clgdb_runtime::Program;
use support::{Buffer, all_checks, call, program};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kernels");

struct Case<'a> {
    name: &'a str,
    words: Option<&'a str>,
    line: Option<u32>,
}

fn cases(source: &str) -> Vec<Case<'_>> {
    let lines: Vec<_> = source.lines().collect();
    let case = |(at, line): (usize, &&'_ str)| {
        let name = lines[at].strip_prefix("KERNEL(")?.split(')').next().filter(|_| line.ends_with('{'))?;
        let in_helper = lines.iter().position(|line| line.ends_with(&format!("<-- here: {name}")));
        let marked = in_helper.or_else(|| (at..lines.len()).find(|at| lines[*at].ends_with("<-- here")));
        Some(Case {
            name,
            words: lines[at - 1].strip_prefix("// expect: "),
            line: marked.map(|at| at as u32 + 1),
        })
    };
    lines.iter().enumerate().filter_map(case).collect()
}

fn findings(program: &Program, kernel: &str, checks: Checks) -> Vec<Finding> {
    let (mut input, data, fresh, mut out) =
        (Buffer::of(0..64), Buffer::of([0; 64]), Buffer::new(256), Buffer::new(256));
    (input.access, out.access) = (Access::ReadOnly, Access::WriteOnly);
    let call = call(program, kernel, &[64], &[16]).buffer(&input).buffer(&data).buffer(&fresh).buffer(&out);
    call.argument(Argument::Local(64)).value(64).run(checks).findings
}

/// A file is named after its kind of finding, which `-bits` may follow.
fn check_file(name: &str, usual: Checks) {
    let source = std::fs::read_to_string(Path::new(FOLDER).join(name).with_extension("cl")).unwrap();
    let [correct, faulty] =
        [0, 1].map(|faulty| program(&source, &format!("-I \"{FOLDER}\" -DFAULTY={faulty}")));
    let kind: Option<Kind> = name.trim_end_matches("-bits").parse().ok();
    let checks = kind.map_or(usual, |kind| usual.with(kind));
    let mut failures = Vec::new();
    assert!(!cases(&source).is_empty());
    for case in cases(&source) {
        let brief = |finding: &Finding| {
            (finding.kind, finding.location.as_ref().map(|at| at.line), finding.message.clone())
        };
        let found: Vec<_> = findings(&correct, case.name, checks).iter().map(brief).collect();
        failures.extend((!found.is_empty()).then(|| format!("{}, correct: {found:?}", case.name)));
        if let Some(kind) = kind {
            let found: Vec<_> = findings(&faulty, case.name, checks).iter().map(brief).collect();
            let is_right = matches!(&found[..], [(own, line, message)] if (*own, *line) == (kind, case.line) && message.contains(case.words.unwrap()));
            failures.extend(
                (!is_right).then(|| format!("{}, faulty on line {:?}: {found:?}", case.name, case.line)),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

macro_rules! files {
    ($($test:ident),*) => {
        $(#[test]
        fn $test() {
            check_file(&stringify!($test).replace('_', "-"), all_checks());
        })*
    };
}

files!(
    out_of_bounds,
    data_race,
    barrier_divergence,
    uninitialized,
    uninitialized_bits,
    access_flags,
    misaligned,
    divide_by_zero,
    nan,
    printf_format,
    aliasing,
    overflow,
    none
);

#[test]
fn divide_by_zero_alone() {
    check_file("divide-by-zero", Checks::NONE);
}

#[test]
fn an_overflow_does_not_hide_the_overrun_that_it_causes() {
    let source = "#include \"case.h\"\nKERNEL(far) { out[ID] = in[mul24(n << 20, 1)]; }";
    let found = findings(&program(source, &format!("-I \"{FOLDER}\"")), "far", all_checks());
    assert_eq!(Vec::from_iter(found.iter().map(|it| it.kind)), [Kind::Overflow, Kind::OutOfBounds]);
}
