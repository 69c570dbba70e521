//! The twins of the kernels in `twins/`, as text that a person can read. `UPDATE_GENERATED=1` renews them.

use std::path::Path;

use clgdb_compiler::{Config, rewrite_for_device};
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::device::Twin;
use clgdb_kernel_abi::device::races::{Alias, Premises, Races};
use clgdb_model::finding::{Checks, Group, Kind};
use clgdb_model::program::{Device, ProgramSource, SourceMap, Unit};

/// Each version of clang words its IR a little differently.
const CLANG: &str = "clang-15";
/// The line between the code that all twins share and the kernel's own.
const OWN_CODE: &str = "// The kernel, and what it uses.\n";

fn premises(axes: usize) -> Premises {
    Premises { axes, has_even_groups: true, ..Premises::default() }
}

fn twin(text: &str, options: &str) -> Result<Twin, Unsupported> {
    twin_with(
        text,
        options,
        Checks::of_group(Group::Kernel).without(Kind::DataRace).without(Kind::Uninitialized),
        &premises(1),
    )
}

fn twin_with(text: &str, options: &str, checks: Checks, premises: &Premises) -> Result<Twin, Unsupported> {
    Config { clang: Some(CLANG.into()), ..Config::default() }.install();
    let unit = Unit {
        text: text.into(),
        map: SourceMap::whole_file("/src/work.cl"),
        options: options.into(),
        working_directory: "/".into(),
        ..Unit::default()
    };
    let device = Device {
        platform: "NVIDIA CUDA".into(),
        version: 300,
        c_version: 200,
        address_bits: 64,
        extensions: vec!["cl_khr_int64_base_atomics".into()],
        image_support: true,
        max_work_item_sizes: [1024, 1024, 64],
        ..Device::default()
    };
    rewrite_for_device(&ProgramSource { units: vec![unit], device }, "work", checks, premises)
}

fn twin_of_body(body: &str) -> Twin {
    twin(&format!("kernel void work(global int *p, int n) {{ int i = get_global_id(0); {body} }}"), "")
        .unwrap()
}

fn twin_for_values(text: &str) -> Twin {
    twin_with(text, "", [Kind::OutOfBounds, Kind::Uninitialized].into_iter().collect(), &premises(1)).unwrap()
}

fn twin_for_races(text: &str, premises: &Premises) -> Twin {
    twin_with(text, "", [Kind::DataRace].into_iter().collect(), premises).unwrap()
}

fn races(body: &str, premises: &Premises) -> Races {
    let head = "kernel void work(global int *p, global int *q, local int *t, int n)";
    let ids = "int i = get_global_id(0), y = get_global_id(1), l = get_local_id(0);";
    twin_for_races(&format!("{head} {{ {ids} {body} }}"), premises).races
}

#[test]
fn snapshots_are_current() {
    for name in ["assembly", "early_return", "gather", "neighbours", "pixels", "unwritten"] {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/twins/{name}.cl"));
        let text = std::fs::read_to_string(&source).unwrap();
        let twin = match name {
            "neighbours" => twin_for_races(&text, &premises(1)),
            "unwritten" => twin_for_values(&text),
            _ => twin(&text, "").unwrap(),
        };
        let (snapshot, own) = (source.with_extension("twin.cl"), twin.source.split_once(OWN_CODE).unwrap().1);
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            std::fs::write(&snapshot, own).unwrap();
        }
        assert_eq!(std::fs::read_to_string(&snapshot).unwrap(), own, "{name}");
    }
}

#[test]
fn what_cannot_be_written_is_refused_by_name() {
    for (text, words) in [
        ("global int total; kernel void work() { total++; }", "program-scope variable total"),
        ("kernel void work(global int *p) { __sync_fetch_and_add(p, 1); }", "own atomics (/src/work.cl:1)"),
        ("void elsewhere(void); kernel void work() { elsewhere(); }", "it calls elsewhere"),
        ("kernel void work(read_only pipe int p) {}", "a pipe"),
    ] {
        let refusal = twin(text, "-cl-std=CL2.0").unwrap_err().message;
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn assembly_is_a_gap_only_if_it_may_access_memory() {
    assert_eq!(twin_of_body(r#"asm("brev.b32 %0, %1;" : "=r"(p[i]) : "r"(n));"#).gaps, []);
    let twin = twin_of_body(r#"asm volatile("red.global.add.u32 [%0], 1;" :: "l"(p + i));"#);
    assert_eq!(twin.gaps.len(), 1);
    assert!(twin.uses[0].is_none());
}

#[test]
fn a_twin_lists_only_the_checks_that_it_does_in_full() {
    let does = |kind, body| twin_of_body(body).checks.has(kind);
    let sieves = |kind, body| twin_of_body(body).sieved.has(kind);
    assert!(!sieves(Kind::DivideByZero, "p[i] = n > 0 ? i / n : i % 3;"));
    assert!(sieves(Kind::DivideByZero, "p[i] = n >= 0 ? i / n : 0;"));
    let follows = |body| twin_for_values(&format!("kernel void work(global int *p) {{ {body} }}")).checks;
    assert!(follows("local int own[4]; p[0] = own[p[1]];").has(Kind::Uninitialized));
    assert!(!follows("p[0] = **(global int *global *)p;").has(Kind::Uninitialized));
    assert!(does(
        Kind::Overflow,
        "for (int k = 0; k < n; k++) p[i] = k / 2 * 2u + convert_int_sat(1.5f * k);"
    ));
    assert!(does(Kind::Overflow, "p[i] += n;"));
    assert!(sieves(Kind::Overflow, "p[i] = 1.5f * n;"));
    assert!(does(Kind::BarrierDivergence, "if (i < n) barrier(CLK_LOCAL_MEM_FENCE);"));
    assert!(!does(Kind::BarrierDivergence, "local int own[4]; async_work_group_copy(own, p, 4, 0);"));
}

#[test]
fn what_is_sure_to_be_good_is_not_checked() {
    let body = "int own[8]; for (int k = 0; k < n; k++) { own[k & 7] = i; barrier(CLK_LOCAL_MEM_FENCE); }";
    assert_eq!(twin_of_body(body).slots, []);
}

#[test]
fn only_accesses_that_may_race_are_recorded() {
    let shared =
        |is_equal| Premises { aliases: vec![Alias { parameter: 1, leader: 0, is_equal }], ..premises(1) };
    let (row, plane, uneven) = (premises(1), premises(2), Premises { has_even_groups: false, ..premises(1) });
    for (body, premises, reads_and_writes) in [
        ("p[n - 1 - i] += q[q[i]];", &row, (0, 0)),
        ("p[2 * i] = p[2 * i + 1];", &row, (0, 0)),
        ("p[2 * i] = p[2 * i + 2];", &row, (1, 1)),
        ("p[(uchar)i] = i;", &row, (0, 1)),
        ("p[i + l] = i;", &row, (0, 1)),
        ("p[i + get_group_id(0) * n] = i;", &row, (0, 1)),
        ("p[get_group_id(0) * get_local_size(0) + l] = i;", &row, (0, 0)),
        ("p[get_group_id(0) * get_local_size(0) + l] = i;", &uneven, (0, 1)),
        ("p[i] = q[i];", &shared(true), (0, 0)),
        ("p[i] = q[i];", &shared(false), (1, 1)),
        ("p[i] = y;", &plane, (0, 1)),
        ("p[y * n + i] = y;", &plane, (0, 1)),
        ("if (i < n) p[y * n + i] = y;", &plane, (0, 0)),
        ("if (i <= n) p[y * n + i] = y;", &plane, (0, 1)),
        ("p[y * get_global_size(0) + i] = y;", &plane, (0, 0)),
        ("p[y * get_global_size(0) + i] = y;", &premises(3), (0, 1)),
        ("t[l] = i; barrier(CLK_LOCAL_MEM_FENCE); p[i] = t[n];", &row, (0, 0)),
        ("t[l] = i; barrier(CLK_GLOBAL_MEM_FENCE); p[i] = t[n];", &row, (1, 1)),
        ("p[n] = 1; q[i] = p[n];", &row, (0, 1)),
        ("atomic_inc(p + q[i]);", &row, (0, 0)),
        ("int old; do old = *p; while (atomic_cmpxchg(p, old, old * 3) != old);", &row, (0, 0)),
    ] {
        let Races { obstacle, readers, writers, .. } = races(body, premises);
        assert_eq!((obstacle, (readers.len(), writers.len())), (None, reads_and_writes), "{body}");
    }
}

#[test]
fn reads_are_recorded_in_one_group_only_if_all_groups_are_alike() {
    for (body, is_alike) in [
        ("t[l] = i; p[i] = t[(l + n) % 8];", true),
        ("t[l] = i; p[i] = t[i % 8];", false),
        ("t[l] = i; p[i] = t[p[i]];", false),
        ("t[l] = i; if (get_group_id(0) == 3) p[i] = t[l ^ 1];", false),
        ("if (p[i]) t[l] = i; p[i] = t[l ^ 1];", false),
        ("t[l] = i; if (get_group_id(0) == 0) barrier(CLK_LOCAL_MEM_FENCE); p[i] = t[l ^ 1];", false),
    ] {
        let ids = "int i = get_global_id(0), l = get_local_id(0);";
        let text = format!("kernel void work(global int *p, local int *t, int n) {{ {ids} {body} }}");
        assert_eq!(twin_for_races(&text, &premises(1)).source.contains("group != 0 ||"), is_alike, "{body}");
    }
}

#[test]
fn a_work_items_own_pixel_is_not_recorded() {
    for (at, axes, writers) in [
        ("(x, y)", 2, 0),
        ("(2 * x + n, y - 1)", 2, 0),
        ("(x, n)", 1, 0),
        ("(x, n)", 2, 1),
        ("(x / 2, y)", 2, 1),
    ] {
        let ids = "int x = get_global_id(0), y = get_global_id(1);";
        let text = format!(
            "kernel void work(write_only image2d_t image, int n) {{ {ids} write_imagef(image, (int2){at}, x); }}"
        );
        let races = twin_for_races(&text, &premises(axes)).races;
        assert_eq!((races.obstacle, races.writers.len()), (None, writers), "{at}");
    }
}

#[test]
fn races_that_a_cell_cannot_judge_are_left_out() {
    for (body, words) in [
        ("while (atomic_xchg(p, 1)); q[0]++; atomic_xchg(p, 0);", "atomic operations"),
        (
            "q[i] = 1; mem_fence(CLK_GLOBAL_MEM_FENCE); if (atomic_inc(p) == n) q[0] = q[1];",
            "atomic operations",
        ),
        ("(*(global int *global *)p)[0] = i;", "stored pointers"),
    ] {
        assert!(
            races(body, &premises(1)).obstacle.is_some_and(|obstacle| obstacle.contains(words)),
            "{body}"
        );
    }
}

#[test]
fn a_kernel_is_known_to_write_its_variables_first_only_on_every_way() {
    for (body, is_known) in [
        ("int x; if (n) x = 1; else x = 2; p[i] = x;", true),
        ("int own[4] = {0}; own[i & 3] = 1; p[i] = own[n & 3];", true),
        ("float whole; float part = fract((float)n, &whole); p[i] = whole + part;", true),
        ("int own[2]; own[0] = 1; own[1] = 2; p[i] = own[n & 1];", true),
        ("int3 v; v.xy = (int2)(n); v.z = 1; p[i] = (v * v).y;", true),
        ("struct { char c; int x; } a, b; a.c = 1; a.x = 2; b = a; p[i] = b.x;", true),
        ("for (int k = 0; k < n; k++) { int x; if (k == 0) x = 1; p[i] = x; }", false),
        ("int x; if (n) x = 1; p[i] = x;", false),
        ("int sum; for (int k = 0; k < n; k++) sum += k; p[i] = sum;", false),
        ("int own[4]; own[0] = 1; p[i] = own[n & 3];", false),
        ("int2 pair; pair.x = 1; p[i] = pair.y;", false),
        ("int x; *(char *)&x = 1; p[i] = x;", false),
        ("local int total; p[i] = total;", false),
    ] {
        assert_eq!(twin_of_body(body).reads_only_written, is_known, "{body}");
    }
    let text = "int f(int n) { if (n) return 1; } kernel void work(global int *p) { *p = f(*p); }";
    assert!(!twin(text, "").unwrap().reads_only_written);
}
