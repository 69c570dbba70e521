//! Programs as applications give them: options, includes, several units, and what the engine refuses.

mod support;

use std::time::SystemTime;

use clgdb_model::finding::{Checks, Kind, Location};
use clgdb_model::program::{
    Access, AddressSpace, Device, Included, Macro, ParameterKind, SourceMap, Span, Unit,
};
use clgdb_model::types::{Scalar, Type};
use clgdb_runtime::Program;
use support::{Buffer, FILE, all_checks, call, device, program, program_of, program_on, unit};

/// What `kernel void k(global int *out)` writes.
fn results(program: &Program, count: usize) -> Vec<i32> {
    let out = Buffer::new(4 * count);
    call(program, "k", &[1], &[1]).buffer(&out).run_clean(Checks::NONE);
    out.read()
}

#[test]
fn the_interface_has_names_types_and_places() {
    let source = "typedef struct node { char tag; float3 at; ushort grid[2][3]; } point;
        typedef enum { RED } colour;
        __attribute__((reqd_work_group_size(8, 2, 1)))
        kernel void draw(global const point *points, local half *row, constant colour *c, uchar4 tint,
                         write_only image2d_t picture, sampler_t s) {}";
    let interface = program(source, "").interface().unwrap();
    let kernel = interface.kernel("draw").unwrap();
    assert_eq!(kernel.location, Some(Location { file: FILE.into(), line: 4, column: None }));
    assert_eq!((kernel.required_group_size, interface.has_program_variables), (Some([8, 2, 1]), false));
    assert_eq!(interface.types.keys().collect::<Vec<_>>(), ["colour", "point", "struct node"]);

    let point = &interface.types["point"];
    let Type::Struct { size: 48, fields, .. } = point else { panic!("{point:?}") };
    let fields: Vec<_> =
        fields.iter().map(|field| format!("{} {} at {}", field.ty, field.name, field.offset)).collect();
    assert_eq!(fields, ["char tag at 0", "float3 at at 16", "ushort[2][3] grid at 32"]);

    let declared: Vec<_> =
        kernel.parameters.iter().map(|one| format!("{} {}", one.type_name, one.name)).collect();
    assert_eq!(
        declared[..4],
        ["global const point * points", "local half * row", "constant colour * c", "uchar4 tint"]
    );
    let kind = |at: usize| kernel.parameters[at].kind.clone();
    assert_eq!(
        kind(0),
        ParameterKind::Pointer {
            space: AddressSpace::Global,
            element: point.clone(),
            is_const: true,
            is_restrict: false
        }
    );
    assert_eq!(kind(3), ParameterKind::Value(Type::Vector { element: Scalar::UChar, lanes: 4 }));
    assert_eq!([kind(4), kind(5)], [ParameterKind::Image(Access::WriteOnly), ParameterKind::Sampler]);
}

#[test]
fn findings_are_in_the_users_files_and_the_text_keeps_its_own_lines() {
    let text = "kernel void k(global int *out) {\n  /* a comment that\n goes on */ out[0] = __LINE__;\n  out[1] = 5;\n}";
    let span = |text_line, file: &str, file_line| Span {
        text_line,
        file: file.into(),
        file_line,
        text_column: 1,
        column_offset: 5,
    };
    let map = SourceMap { spans: vec![span(1, "/src/app.c", 40), span(3, "/src/my \"piéce\".h", 7)] };
    let (program, out) = (program_of(vec![Unit { map, ..unit(text, "") }]), Buffer::new(4));
    let outcome = call(&program, "k", &[1], &[1]).buffer(&out).run(all_checks());
    let place = Location { file: "/src/my \"piéce\".h".into(), line: 8, column: Some(15) };
    assert_eq!((&outcome.only(Kind::OutOfBounds).location, out.read::<i32>()), (&Some(place), vec![3]));
}

#[test]
fn the_kernel_sees_the_device_and_not_the_host() {
    let source = "kernel void k(global int *out) {
        #if defined(cl_khr_fp16) || defined(__x86_64__) || !defined(cl_khr_fp64) || !defined(cl_vendor_magic)
        #error
        #endif
        int linux = __IMAGE_SUPPORT__;
        out[0] = __OPENCL_VERSION__; out[1] = __OPENCL_C_VERSION__; out[2] = linux + SUM;
    }";
    assert_eq!(
        results(&program(source, "-D SUM=\"1 + 2\" -cl-nv-maxrregcount=32 -cl-mad-enable -Werror"), 3),
        [300, 120, 4]
    );
    assert_eq!(results(&program(source, "-DSUM -cl-std=CL3.0"), 3), [300, 300, 2]);
}

#[test]
fn a_changed_or_a_newly_hiding_include_file_is_not_served_from_the_cache() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, value: i32| {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, format!("#define VALUE {value}\r\n")).unwrap();
    };
    let source = "\u{feff}#include \"value.h\"\r\nkernel void k(global int *out) { *out = VALUE; }";
    let own = Unit { working_directory: folder.path().into(), ..unit(source, "-I first -I \"my headers\"") };
    for (name, value) in [("my headers/value.h", 1), ("my headers/value.h", 2), ("first/value.h", 3)] {
        write(name, value);
        assert_eq!(results(&program_of(vec![own.clone()]), 1), [value]);
    }
}

#[test]
fn the_working_directory_is_searched_in_the_drivers_order() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("given")).unwrap();
    std::fs::write(folder.path().join("value.h"), "#define VALUE 1").unwrap();
    std::fs::write(folder.path().join("given/value.h"), "#define VALUE 2").unwrap();
    let source = "#include <value.h>\nkernel void k(global int *out) { *out = VALUE; }";
    let own = Unit { working_directory: folder.path().into(), ..unit(source, "-I given") };
    for (platform, value) in [("Portable Computing Language", 1), ("NVIDIA CUDA", 1), ("rusticl", 2)] {
        let device = Device { platform: platform.into(), ..device() };
        assert_eq!(results(&program_on(device, vec![own.clone()]), 1), [value], "{platform}");
    }
}

#[test]
fn the_headers_of_c_exist_only_if_the_driver_has_them() {
    let source = "kernel void k(global int *out) {
        #if __has_include(<stddef.h>)
        *out = max(1, 0);
        #else
        *out = max(2, 0);
        #endif
        }";
    for (answer, value) in [(Macro::Defined, 1), (Macro::Undefined, 2)] {
        let macros = [("__has_include(<stdint.h>)".into(), answer)].into();
        assert_eq!(results(&program_of(vec![Unit { macros, ..unit(source, "") }]), 1), [value]);
    }
}

#[test]
fn units_are_linked_with_their_embedded_headers() {
    let header = "inline int twice(int x) { return 2 * x; }\nint rand(void);\nextern constant int base;";
    let with_header = |text| Unit { headers: [("lib/api.h".into(), header.into())].into(), ..unit(text, "") };
    let program = program_of(vec![
        with_header(
            "#include \"lib/api.h\"\nstatic int own() { return 1; }\nkernel void k(global int *out) { *out = twice(rand()) + own() + base; }",
        ),
        with_header(
            "#include <lib/api.h>\nconstant int base = 100;\nstatic int own() { return 5; }\nint rand(void) { return twice(own()); }",
        ),
    ]);
    assert_eq!(results(&program, 1), [121]);
}

#[test]
fn a_quoted_macro_is_a_string_where_nothing_else_compiles() {
    let source = "kernel void k(global int *out) { *out = sizeof(NAME); }";
    assert_eq!(results(&program(source, "-DNAME=\"two words\""), 1), [10]);
}

#[test]
fn denormals_are_kept_unless_the_options_say_otherwise() {
    let source =
        "kernel void k(global int *out) { *out = as_int(as_float(8 + (int)get_global_id(0)) * 0.5f); }";
    assert_eq!(["", "-cl-denorms-are-zero"].map(|options| results(&program(source, options), 1)[0]), [4, 0]);
}

#[test]
fn a_kernel_may_call_another() {
    let source = "typedef struct { int a, b, c, d, e; } five;
        kernel void inner(global int *out, five f) { *out = f.e; }
        kernel void k(global int *out) { five f = {1, 2, 3, 4, 5}; inner(out + 1, f); out[0] = 4; }";
    assert_eq!(results(&program(source, ""), 2), [4, 5]);
}

#[test]
fn only_the_kernels_that_reach_something_unsupported_are_refused() {
    let source = r#"int vendor_special(int);
        int fall(int n) { return n ? fall(n - 1) : 0; }
        kernel void assembly() { __asm__ volatile("nop"); }
        kernel void unknown(global int *out) { *out = vendor_special(1); }
        kernel void piped(read_only pipe int in, global int *out) { read_pipe(in, out); }
        kernel void parent() { enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{}); }
        kernel void recursive(global int *out) { *out = fall(3); }
        kernel void k(global int *out) { *out = 1; }"#;
    let program = program(source, "-cl-std=CL2.0");
    for (kernel, reason) in [
        ("assembly", "it has inline assembly, of which the engine lacks `nop` (/src/kernel.cl:3)"),
        ("unknown", "it calls vendor_special, which the engine does not have"),
        ("piped", "it uses a pipe"),
        ("parent", "it enqueues kernels from the device"),
        ("recursive", "fall is recursive"),
        ("absent", "has no kernel absent"),
    ] {
        let refusal = program.kernel(kernel, Checks::NONE).err().unwrap().message;
        assert!(refusal.contains(reason), "{refusal}");
    }
    assert_eq!(results(&program, 1), [1]);
}

#[test]
fn a_source_that_clang_refuses_is_refused_with_its_first_error() {
    let refusal = program("kernel void k() {\n  oops = 1;\n}", "").interface().unwrap_err().message;
    assert!(refusal.ends_with("/src/kernel.cl:2:3: error: use of undeclared identifier 'oops'"), "{refusal}");
}

#[test]
fn an_argument_of_the_wrong_size_is_refused() {
    let program = program("kernel void k(long n) {}", "");
    let refusal = call(&program, "k", &[1], &[1]).value(1).try_run(Checks::NONE).unwrap_err().message;
    assert_eq!(refusal, "its parameter n takes 8 bytes on the host, and was given 4 bytes");
}

#[test]
fn the_drivers_macros_and_language_version_count() {
    let source = "kernel void k(global int *out) {
            int own = 0, *generic_pointer = &own;
            generic_pointer = out;
            generic_pointer[0] = __OPENCL_C_VERSION__;
            #if defined(__x86_64__) && defined(min) && !defined(__clang__) && defined(M_PI_F)
                out[1] = min(VENDOR, (int)M_PI_F);
            #endif
        }";
    let integer = |value: &str| Macro::Integer(value.into());
    let macros = [
        ("__OPENCL_C_VERSION__", integer("120")),
        ("__x86_64__", integer("1")),
        ("VENDOR", integer("(-0x10-1)")),
        ("min", Macro::Defined),
        ("M_PI_F", Macro::Defined),
        ("__clang__", Macro::Undefined),
    ];
    let macros = macros.map(|(name, answer)| (name.into(), answer)).into();
    assert_eq!(results(&program_of(vec![Unit { macros, ..unit(source, "") }]), 2), [120, -17]);
}

#[test]
fn a_source_is_refused_if_the_drivers_compiler_has_other_built_ins() {
    let macros = [("__has_builtin(__builtin_vendor)".into(), Macro::Defined)].into();
    let refusal =
        program_of(vec![Unit { macros, ..unit("kernel void k() {}", "") }]).interface().unwrap_err().message;
    assert!(refusal.ends_with("answers __has_builtin(__builtin_vendor) otherwise"), "{refusal}");
}

#[test]
fn an_include_file_that_the_unit_does_not_carry_must_be_older_than_the_unit() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("value.h"), "#define VALUE 4").unwrap();
    let source = "#include \"value.h\"\nkernel void k(global int *out) { *out = VALUE; }";
    let read_at = |time| {
        let included = Included { files: [].into(), read_at: Some(time) };
        program_of(vec![Unit { included, working_directory: folder.path().into(), ..unit(source, "") }])
    };
    assert_eq!(results(&read_at(SystemTime::now()), 1), [4]);
    let refusal = read_at(SystemTime::UNIX_EPOCH).interface().unwrap_err().message;
    assert!(refusal.ends_with("value.h has changed since the driver compiled the program"), "{refusal}");
}

#[test]
fn the_c_librarys_names_are_free() {
    let source = "typedef struct { int a[300]; } big;
        float roundf(float x) { return round(x) + 1; }
        float fmodf(float x, float y) { return x + y; }
        int memcpy(int x) { return x + 1; }
        kernel void memset(global int *out) {
            big zeros = {0}, copy = zeros;
            out[0] = roundf(1.5f + get_global_id(0));
            out[1] = fmodf(7, 4);
            out[2] = memcpy(copy.a[get_global_id(0)]);
        }";
    let out = Buffer::new(12);
    call(&program(source, ""), "memset", &[1], &[1]).buffer(&out).run_clean(Checks::NONE);
    assert_eq!(out.read::<i32>(), [3, 11, 1]);
}

#[test]
fn an_undefined_value_is_still_some_value() {
    let values = ["(uint)-1.0f", "(uint)minus", "convert_int(1e20f)", "((uint2)(-1.0f, zero)).x", "1 / 0"];
    for value in
        values.into_iter().chain(["lanes[zero + 9]", "__builtin_clz(zero)", "never()", "large[4000]"])
    {
        let source = format!(
            "__attribute__((noreturn)) void stop() {{}}
            int never() {{ stop(); }}
            kernel void k(global int *out) {{
                float minus = -1;
                int zero = 0;
                int4 lanes = 1;
                int large[5000];
                uint n = {value};
                if (n > 5) out[0] = 7; else out[0] = 7 + out[1];
                out[1] = 7;
            }}"
        );
        assert_eq!(results(&program(&source, ""), 2), [7, 7], "{value}");
    }
}

#[test]
fn no_promise_removes_a_guard() {
    for promise in ["__builtin_assume(i < 4);", "if (i >= 4) __builtin_unreachable();"] {
        let source = format!(
            "kernel void k(global int *out, uint i) {{ int marks[4] = {{0}}; {promise} marks[i] = 1; *out = marks[i % 4]; }}"
        );
        let (program, out) = (program(&source, ""), Buffer::new(4));
        let found = call(&program, "k", &[1], &[1]).buffer(&out).value(50_000_000).run(all_checks());
        assert_eq!(
            found.findings.iter().map(|finding| finding.kind).collect::<Vec<_>>(),
            [Kind::OutOfBounds],
            "{promise}"
        );
    }
}

#[test]
fn geometric_functions_keep_their_digits_at_any_size() {
    let source = "kernel void k(global double2 *v) { v[1] = (double2)(length(*v), distance(-*v / 2, *v / 2)); *v = normalize(*v); }";
    let program = program(source, "");
    let sizes = [1e-307, 1e-200, 3e-151, 1e-145, 1e-100, 1.0, 1e100, 3e150, 1e160, 1e308];
    for (x, y) in sizes.into_iter().flat_map(|x| sizes.map(|y| (x, -y))) {
        let out = Buffer::of([x, y, 0.0, 0.0]);
        call(&program, "k", &[1], &[1]).buffer(&out).run_clean(Checks::NONE);
        let length = f64::hypot(x, y);
        for (got, exact) in out.read::<f64>().into_iter().zip([x / length, y / length, length, length]) {
            assert!(
                (got - exact).abs() <= (exact.abs() * 1e-15).max(1e-323),
                "{x:e} {y:e}: {got:e} {exact:e}"
            );
        }
    }
}
