//! Tests of finding a program's source, and of reading build logs.

use std::fs;

use tempfile::TempDir;

use super::*;

const KERNEL: &str =
    "kernel void scale(global float *v, float by)\n{\n    int i = get_global_id(0);\n    v[i] *= by;\n}\n";

/// A folder of files, in which a program runs.
struct Project {
    folder: TempDir,
    hints: Hints,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Project {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("project/run")).unwrap();
        let hints = Hints { cache_dir: Some(folder.path().join("cache")), ..Hints::default() };
        let project = Project { folder, hints };
        for (name, text) in files {
            fs::create_dir_all(project.path(name).parent().unwrap()).unwrap();
            fs::write(project.path(name), text).unwrap();
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("project/run").join(name)
    }

    fn called_from(mut self, name: &str, line: u32) -> Project {
        self.hints.callers.push(Location { file: self.path(name), line, column: None });
        self
    }

    fn locate(&self, strings: &[&str], token: &str) -> Location {
        let surroundings = Surroundings { working_folder: self.path(""), ..Surroundings::default() };
        let bytes: Vec<_> = strings.iter().map(|string| string.as_bytes()).collect();
        let text = strings.concat();
        let (line, column) = squeezed::Lines::of(text.as_bytes()).place(text.find(token).unwrap());
        locate_in(&bytes, &self.hints, &surroundings).locate(line, Some(column)).unwrap()
    }

    /// The name of the file in which `token` is said to be, once the token has been seen at that very place.
    fn file_of(&self, strings: &[&str], token: &str) -> String {
        let Location { file, line, column } = self.locate(strings, token);
        let text = fs::read_to_string(&file).unwrap();
        let there = &text.lines().nth(line as usize - 1).unwrap()[column.unwrap() as usize - 1..];
        assert!(there.starts_with(token), "`{token}` is not at {line}:{column:?} of\n{text}");
        let is_copy = file.starts_with(self.folder.path().join("cache"));
        if is_copy { "copy".into() } else { file.file_name().unwrap().to_string_lossy().into() }
    }
}

#[track_caller]
fn check_host(name: &str, host: &str, text: &str) {
    for host in [host.into(), format!("\u{feff}\r\n{}", host.replace('\n', "\r\n"))] {
        let project = Project::new(&[(name, &host)]).called_from(name, 99);
        for token in ["scale", "get_global_id", "v[i]"] {
            assert_eq!(project.file_of(&[text], token), name);
        }
    }
}

fn each_line(before: &str, after: &str) -> String {
    KERNEL.lines().map(|line| format!("{before}{line}{after}\n")).collect()
}

#[test]
fn literals_of_c_and_cpp() {
    let joined = KERNEL.replace('\n', "");
    check_host(
        "a.c",
        &format!("char q = '\"'; // don't\nchar *s =\n{};", each_line("  \"", "\\n\" /* \" */")),
        KERNEL,
    );
    check_host("a.c", &format!("char *s = \\\n{};", each_line("\"", "\" \\")), &joined);
    check_host("a.c", &format!("char *s = \"\\\n{}\";", each_line("", "\\n\\")), KERNEL);
    check_host("a.c", &format!("char *s[] = {{\n{}}};", each_line("  \"", "\\x0a\",")), KERNEL);
    check_host("a.cpp", &format!("auto s = R\"CL({KERNEL})CL\";"), KERNEL);
    check_host("a.cpp", &each_line("    out << \"", "\" << std::endl;"), KERNEL);
    check_host("a.c", &format!("char *s = SOURCE(\n{});", each_line("  ", " // why")), &joined);
    let with_directive = format!("#define N 4\n{joined}");
    check_host("a.c", &format!("char *s = \"#define N 4\\n\" STRINGIFY(\n{KERNEL});"), &with_directive);
}

#[test]
fn literals_of_other_languages() {
    let with_trailer = format!("\n{KERNEL}\n\n__constant int pyopencl_defeat_cache_0123 = 0;");
    check_host("a.py", &format!("# it's\ns = \"\"\"\n{KERNEL}\"\"\""), &with_trailer);
    check_host("a.py", &format!("s = dedent(r'''\n{}''')", each_line("        ", "")), KERNEL);
    check_host("a.py", &format!("s = '\\n'.join([\n{}])", each_line("  '", "',")), KERNEL);
    check_host("A.java", &format!("String s = \"\"\n{};", each_line("  + \"", "\\n\"")), KERNEL);
    check_host("A.java", &format!("String s = \"\"\"\n{}\"\"\";", each_line("    ", "")), KERNEL);
    check_host("a.rs", &format!("const S: &'static str = r#\"{KERNEL}\"#;"), KERNEL);
}

#[test]
fn templates_that_the_program_filled_in() {
    let doubled = KERNEL.replace('{', "{{").replace('}', "}}");
    check_host("a.py", &format!("s = f'''{}'''", doubled.replace("float", "{real}")), KERNEL);
    check_host("a.py", &format!("s = '''{}''' % names", KERNEL.replace("float", "%(real)s")), KERNEL);
    check_host(
        "a.c",
        &format!("sprintf(s,\n{}, t, t);", each_line("\"", "\\n\"").replace("float", "%s")),
        KERNEL,
    );
    check_host("a.cpp", &each_line("s += \"", "\\n\";").replace("float", "\" + real + \""), KERNEL);
}

#[test]
fn code_that_fills_a_template_keeps_its_own_place() {
    let outer = "kernel void outer(global float *first, global float *second, int n) {\n%s\n}";
    let inner = "if (n) { first[0] = 1; }\nsecond[0] = first[1];";
    let host = format!("outer = '''{outer}'''\n\ninner = '''{inner}'''");
    let project = Project::new(&[("a.py", &host)]).called_from("a.py", 9);
    for token in ["outer(", "if (n)", "}", "second[0]"] {
        assert_eq!(project.file_of(&[&outer.replace("%s", inner)], token), "a.py");
    }
}

#[test]
fn a_program_of_many_literals() {
    let lines = || (0..20_000).map(|number| format!("constant int value_{number} = {number};"));
    let host: String = lines().map(|line| format!("out << \"{line}\\n\";\n")).collect();
    let text: String = lines().map(|line| line + "\n").collect();
    let project = Project::new(&[("a.cpp", &host)]).called_from("a.cpp", 1);
    assert_eq!(project.file_of(&[&text], "value_19999"), "a.cpp");

    let log = "input.cl:4:7: error: no 'qq'\n a[0]=A(1);\n      ^\n".repeat(25_000);
    assert_eq!(rewrite_log(&log, &shifted_map()).matches("app.c:14:12").count(), 25_000);
}

#[test]
fn joined_files_keep_their_own_lines_and_the_rest_goes_to_a_copy() {
    let helper = "float twice(float x)\n{\n    return x + x; // never overflows\n}\n";
    let saved = KERNEL.replace('\n', "\r\n");
    let project = Project::new(&[("lib/helper.cl", helper), ("../kernels/é k.cl", &saved)]);
    let strings = ["#define WIDTH 4\n", helper, KERNEL];
    for strings in [&strings[..], &[&strings.concat()]] {
        let files = ["WIDTH", "return", "v[i]"].map(|token| project.file_of(strings, token));
        assert_eq!(files, ["copy", "helper.cl", "é k.cl"]);
    }
}

#[test]
fn a_file_that_only_resembles_the_program_is_not_named() {
    let older = KERNEL.replace("*=", "+=");
    let project =
        Project::new(&[("old.cl", &older), ("a.py", &format!("'''{older}'''"))]).called_from("a.py", 9);
    assert_eq!(project.file_of(&[KERNEL], "get_global_id"), "copy");
}

#[test]
fn of_two_equal_literals_the_call_chooses_and_else_neither_is_named() {
    let host = format!("auto a = R\"({KERNEL})\";\nbuild(a);\nauto b = R\"({KERNEL})\";\nbuild(b);\n");
    let line =
        |call| Project::new(&[("a.cpp", &host)]).called_from("a.cpp", call).locate(&[KERNEL], "v[i]").line;
    assert_eq!([line(7), line(14)], [4, 11]);
    assert_eq!(Project::new(&[("a.cpp", &host)]).file_of(&[KERNEL], "v[i]"), "copy");
}

#[test]
fn a_file_with_a_breakpoint_wins_over_its_twin() {
    let mut project = Project::new(&[("a.cl", KERNEL), ("b.cl", KERNEL)]);
    project.hints.files.push("b.cl".into());
    assert_eq!(project.file_of(&[KERNEL], "v[i]"), "b.cl");
}

#[test]
fn a_string_cut_from_a_file_is_found_there() {
    let project = Project::new(&[("all.cl", &format!("/* a header that the program skips */\n{KERNEL}"))]);
    assert_eq!(project.file_of(&[KERNEL], "v[i]"), "all.cl");
}

#[test]
fn a_copy_keeps_its_name_whatever_pyopencl_appends() {
    let project = Project::new(&[]);
    let copy = |id| {
        project.locate(&[KERNEL, &format!("\n\n__constant int pyopencl_defeat_cache_{id} = 0;")], "v[i]").file
    };
    assert_eq!(copy(1), copy(2));
    assert!(copy(1).file_name().unwrap().to_string_lossy().starts_with("scale-"));
}

#[test]
fn lines_are_numbered_as_after_a_line_directive() {
    let project = Project::new(&[("k.cl", KERNEL)]);
    let surroundings = Surroundings { working_folder: project.path(""), ..Surroundings::default() };
    let map = locate_in(&[b"#define A 1\n#line 1\n", KERNEL.as_bytes()], &project.hints, &surroundings);
    assert_eq!(map.locate(4, None), Some(Location { file: project.path("k.cl"), line: 4, column: None }));
}

#[test]
fn no_scrap_of_syntax_is_fatal() {
    let scraps = [
        "\"",
        "'",
        "\\",
        "R\"(",
        "\"\"\"",
        "/*",
        "%(",
        "%",
        "${",
        "{{",
        "}}",
        "A(",
        ")",
        "{",
        "\n",
        "#line 3\n",
        "r#",
        "é",
        "\\x",
        KERNEL,
    ];
    let mut seed = 1u64;
    for _ in 0..300 {
        let mut pick = |_| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            scraps[(seed >> 33) as usize % scraps.len()]
        };
        let text: String = (0..12).map(&mut pick).collect();
        let project =
            Project::new(&[("a.c", &text), ("b.py", &text)]).called_from("a.c", 1).called_from("b.py", 1);
        let surroundings = Surroundings::default();
        let map = locate_in(&[text.as_bytes()], &project.hints, &surroundings);
        assert!(map.spans.is_sorted_by_key(|span| (span.text_line, span.text_column)), "{text}");
        assert!(map.locate(1, None).is_some(), "{text}");
        rewrite_log(&text, &map);
    }
}

fn shifted_map() -> SourceMap {
    let mut map = SourceMap::whole_file("/src/app.c");
    (map.spans[0].file_line, map.spans[0].column_offset) = (11, 5);
    map
}

#[test]
fn every_drivers_log_gives_the_users_line() {
    let logs = [
        "warning: /h o/tempfile_wRHUOg.cl:1:1: odd\nerror: /h o/tempfile_wRHUOg.cl:4:7: no 'qq'\n",
        "error: /c/tempfile_a.cl:4:7 <Spelling=/c/tempfile_a.cl:2:16>: no 'qq'\n",
        "input.cl:4:7: error: no 'qq'\n a[0]=A(1);\n      ^\n",
        "<kernel>:4:7: error: no 'qq'\r\n",
        ":4:7: error: no 'qq'\n",
        "Compilation started\n1:4:7: error: no 'qq'\n",
        "/tmp/comgr-1f/input/CompileSource:4:7: fatal error: no 'qq'\n",
        "/tmp/OCL123T1.cl:4:7: error: no 'qq'\n",
    ];
    for log in logs {
        let (location, message) = first_error(log, &shifted_map()).unwrap();
        assert_eq!(format!("{location} {message}"), "/src/app.c:14:12 no 'qq'");
        let rewritten = rewrite_log(log, &shifted_map());
        assert!(rewritten.contains("/src/app.c:14:12") && !rewritten.contains(".cl"), "{rewritten}");
    }
    let wrapped = "\"/tmp/OCLF992.cl\", line 4: error: identifier\n          \"qq\" is undefined\n    qq;\n";
    let (location, message) = first_error(wrapped, &shifted_map()).unwrap();
    assert_eq!(format!("{location} {message}"), "/src/app.c:14 identifier \"qq\" is undefined");
}

#[test]
fn headers_and_quoted_code_stay_as_they_are() {
    let log = "In file included from input.cl:1:\n/inc/h.h:3:16: error: no 'zz'\n    3 | x ? 1:2:3: y\n\
               input.cl:2:1: note: here\n    2 | f();\n";
    let expected = log.replace("input.cl:1:", "/src/app.c:11:").replace("input.cl:2:1", "/src/app.c:12:6");
    assert_eq!(rewrite_log(log, &shifted_map()), expected.replace("    2 |", "   12 |"));
    assert_eq!(first_error(log, &shifted_map()).unwrap().0.to_string(), "/inc/h.h:3:16");
    assert_eq!(first_error("Invalid build option: -x\n", &shifted_map()), None);
}

#[test]
fn a_mutated_host_file_gives_literals_within_their_text() {
    let samples = [
        (
            literals::Syntax::C,
            r##"/* " */ char *a = "k\x41\101\u00e9 %d\n" R"x(")x" '"'; S(void f() { g(1); }) r#"a"# `${b}`"##,
        ),
        (literals::Syntax::Python, "# '\na = f'{x:3} {{' r\"\\\"\" \"\"\"k\\\n%(n)s\"\"\" % b'\\N{DASH}'"),
    ];
    for (syntax, sample) in samples {
        for source in clgdb_fuzz::mutations(sample.as_bytes(), 5000) {
            let mut text = Squeezed::default();
            let passages = literals::extract(&source, syntax, &mut text);
            assert!(passages.iter().all(|passage| passage.start <= passage.end && passage.end <= text.len()));
        }
    }
}

#[test]
fn a_mutated_build_log_keeps_its_lines() {
    let sample = "error: /c/tempfile_a.cl:4:7 <Spelling=/c/tempfile_a.cl:2:16>: é\n    4 | a\n\
                  \"/tmp/OCL123T1.cl\", line 4: error: no\n          more\n<kernel>:4:7: fatal error: b\n";
    for log in clgdb_fuzz::text_mutations(sample, 5000) {
        assert_eq!(rewrite_log(&log, &shifted_map()).lines().count(), log.lines().count());
        assert!(first_error(&log, &shifted_map()).is_none() || log.contains("error:"), "{log}");
    }
}
