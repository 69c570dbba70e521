//! Tests of showing, storing, merging and suppressing findings.

use std::fs;
use std::path::{Path, PathBuf};

use clgdb_model::finding::{Finding, Frame, KernelContext, Kind, Location, Related};
use clgdb_model::settings::OutputFile;
use strum::IntoEnumIterator;

use super::*;

fn overrun(file: &Path) -> Finding {
    let at = |line, column| Some(Location { file: file.into(), line, column });
    let frame = |function: &str, line| Frame {
        function: Some(function.into()),
        file: Some(file.into()),
        line,
        module: None,
    };
    Finding {
        pid: 7,
        id: 1,
        count: 6,
        location: at(2, Some(11)),
        kernel: Some(KernelContext {
            name: "ramp".into(),
            device: "H100".into(),
            launch: 1,
            work_item: Some([250, 0, 0]),
            checked_on: None,
        }),
        stack: vec![frame("app::run(int)", Some(3)), frame("main", Some(9))],
        related: vec![Related {
            label: "buffer#1 was created here".into(),
            location: at(1, None),
            stack: vec![],
        }],
        detail: Some("one\r\ntwo".into()),
        help: Some("test the index".into()),
        ..Finding::new(Kind::OutOfBounds, "write to out[250]")
    }
}

fn on_line(file: impl Into<PathBuf>, line: u32, text: &str) -> Finding {
    let location = Location { file: file.into(), line, column: Some(11) };
    Finding { source_line: Some(text.into()), location: Some(location.clone()), ..overrun(&location.file) }
}

/// Whether the rules that are generated for `old` accept each of `new`, in one run.
fn accepted<const N: usize>(old: &[Finding], new: [Finding; N]) -> [bool; N] {
    let folder = tempfile::tempdir().unwrap();
    let rules = Suppressions::load(&[file_with(&folder, "s.toml", &baseline(old, false).unwrap())]).unwrap();
    new.map(|finding| rules.matches(&finding))
}

fn file_with(folder: &tempfile::TempDir, name: &str, text: &str) -> PathBuf {
    let file = folder.path().join(name);
    fs::write(&file, text).unwrap();
    file
}

#[test]
fn a_finding_reads_like_a_compilers_message() {
    let folder = tempfile::tempdir().unwrap();
    let file = file_with(&folder, "app.c", "\u{feff}make();\r\n\t/* é */ out[i] = 1;\r\n");
    let expected = "\
app.c:2:11: error: write to out[250] [out-of-bounds, 6 times]
    2 |     /* é */ out[i] = 1;
      |             ^
  in kernel ramp, launch 1, work-item (250,0,0), for H100
  from app::run(int) at app.c:3
  from main at app.c:9
    one
    two
app.c:1: note: buffer#1 was created here
    1 | make();
  help: test the index
";
    assert_eq!(render(&overrun(&file), false).replace(file.to_str().unwrap(), "app.c"), expected);
}

#[test]
fn a_long_line_is_cut_around_its_caret() {
    let folder = tempfile::tempdir().unwrap();
    let file = file_with(&folder, "app.c", &format!("{0}X{0}", "a".repeat(5000)));
    let location = Some(Location { file, line: 1, column: Some(5001) });
    let shown = render(&Finding { location, ..Finding::new(Kind::Leak, "") }, false);
    let lines: Vec<_> = shown.lines().collect();
    assert_eq!((lines[1].len(), lines[1].find('X')), (174, lines[2].find('^')));
}

#[test]
fn control_characters_are_spelled_out() {
    let shown = render(&Finding::new(Kind::Leak, "a\x1b[2J\nb\u{202e}"), false);
    assert_eq!(shown, "clgdb: warning: a\\u{1b}[2J\\nb\\u{202e} [leak]\n");
}

#[test]
fn the_last_line_of_a_finding_wins_and_processes_add_up() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("report");
    let appender = Appender::create(&OutputFile::Pattern(file.to_str().unwrap().into())).unwrap();
    for (pid, id, count) in [(1, 1, 1), (2, 1, 10), (1, 1, 5), (1, 2, 100)] {
        appender.append(&Finding { pid, id, count, ..overrun("app.c".as_ref()) }).unwrap();
    }
    fs::write(&file, fs::read_to_string(&file).unwrap() + "\r\n{\"version\":1,\"pi").unwrap();
    let report = Report::read(&file).unwrap();
    assert!(report.warnings[0].ends_with("report:6: the line is cut short; it is left out"));
    let merged: Vec<_> = merge(&[report]).iter().map(|finding| (finding.id, finding.count)).collect();
    assert_eq!(merged, [(1, 15), (2, 100)]);
}

#[test]
fn other_files_are_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let error = |text| Report::read(&file_with(&folder, "r", text)).unwrap_err();
    assert!(error("\n{\"version\":2}").ends_with("r:2: this clgdb reads reports of version 1, not 2"));
    assert!(error("hello").contains("r:1: this is not a finding of clgdb's"));
}

#[test]
fn a_rule_matches_when_all_its_patterns_do() {
    let folder = tempfile::tempdir().unwrap();
    let load = |rule: &str| {
        Suppressions::load(&[file_with(&folder, "s.toml", &format!("version = 1\n[[suppress]]\n{rule}"))])
    };
    let matches = |rule| load(rule).unwrap().matches(&overrun("/src/lib/app.c".as_ref()));
    let matching =
        ["kind = 'Out-*'", "kernel = 'ra?p'\nfile = 'lib/*.c'", "function = 'app::run'", "function = 'main'"];
    assert_eq!(matching.map(matches), [true; 4]);
    assert_eq!(
        ["kind = 'leak'", "kernel = 'ramp'\nfile = 'pp.c'", "function = 'run'"].map(matches),
        [false; 3]
    );

    let error = |rule| load(rule).unwrap_err().split_once("s.toml:").unwrap().1.to_owned();
    assert_eq!(error("kind = 'leaks'"), "2: `leaks` matches no kind of finding; did you mean `leak`?");
    assert_eq!(error(""), "2: [[suppress]] needs something to match, such as kind, kernel, file or function");
    assert_eq!(error("limit = 1"), error(""));
    assert_eq!(error("line = 2"), "2: `line` needs a file, a kernel or a kind beside it");
    assert!(error("file = 'a'\nline = 0").starts_with("4: invalid value"));
    assert_eq!(["file = 'app.c'\nline = 2", "file = 'app.c'\nline = 3"].map(matches), [true, false]);
    assert!(error("kernal = 'a'").starts_with("3: unknown field `kernal`"));
}

#[test]
fn sarif_names_files_relative_to_the_root() {
    let log = sarif(
        &[on_line("/src/é x/app.c", 2, "          out[i] = 1;"), overrun("/other/app.c".as_ref())],
        "/src".as_ref(),
    );
    let place = |index: usize| &log["runs"][0]["results"][index]["locations"][0]["physicalLocation"];
    assert_eq!(place(0)["artifactLocation"]["uri"], "%C3%A9%20x/app.c");
    assert_eq!(place(0)["region"], serde_json::json!({"startLine": 2, "startColumn": 11}));
    assert_eq!(place(1)["artifactLocation"], serde_json::json!({"uri": "file:///other/app.c"}));
    assert_eq!(log["runs"][0]["originalUriBaseIds"]["SRCROOT"]["uri"], "file:///src/");
}

#[test]
fn sarif_counts_columns_as_it_declares_and_escapes_braces() {
    let finding =
        Finding { message: "expected '}' in {0}".into(), ..on_line("a.c", 1, "/*é😀*/out[i] = 1;") };
    let log = sarif(&[finding, overrun("missing.c".as_ref())], "/".as_ref());
    let (run, results) = (&log["runs"][0], &log["runs"][0]["results"]);
    let region = |index: usize| &results[index]["locations"][0]["physicalLocation"]["region"];
    assert_eq!((&run["columnKind"], &region(0)["startColumn"]), (&"utf16CodeUnits".into(), &8.into()));
    assert_eq!(*region(1), serde_json::json!({"startLine": 2}));
    assert!(results[0]["message"]["text"].as_str().unwrap().starts_with("expected '}}' in {{0}}"));
}

#[test]
fn sarif_gives_every_finding_a_file() {
    let bare = Frame { module: Some("libc++app.so+0x10".into()), ..Frame::default() };
    let caller = Frame { file: Some("/main.c".into()), line: Some(4), ..Frame::default() };
    let stacks = [vec![bare.clone(), caller], vec![bare], vec![]];
    let log = sarif(&stacks.map(|stack| Finding { stack, ..Finding::new(Kind::Leak, "") }), "/".as_ref());
    let file = |index: usize| {
        &log["runs"][0]["results"][index]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    };
    assert_eq!([0, 1, 2].map(file), ["main.c", "libc%2B%2Bapp.so", "."]);
}

#[test]
fn a_generated_rule_follows_its_line_and_accepts_nothing_new() {
    let old = [on_line("/debug/app.c", 2, "out[i] = *p;")];
    let moved = || on_line("/release/app.c", 40, "\tout[ i ]=*p;");
    let new = [
        on_line("/debug/app.c", 2, "out[j] = *p;"),
        on_line("/debug/other.c", 2, "out[i] = *p;"),
        Finding { kind: Kind::DataRace, ..moved() },
        Finding { kernel: Some(KernelContext::new("other", String::new(), 1)), ..moved() },
        moved(),
        on_line("/release/app.c", 41, "out[i] = *p;"),
        moved(),
        Finding { kernel_stack: moved().stack, ..moved() },
    ];
    assert_eq!(accepted(&old, new), [false, false, false, false, true, false, true, false]);
}

#[test]
fn a_generated_rule_outlasts_the_name_of_a_cached_copy() {
    let copy = |name: &str, line| on_line(format!("/cache/sources/{name}.cl"), line, "out[i] = 1;");
    let new = [copy("b-0123456789ab", 5), copy("c-ba9876543210", 5), copy("c-ba9876543210", 6)];
    assert_eq!(accepted(&[copy("a-aaaaaaaaaaaa", 2)], new), [true, true, false]);
}

#[test]
fn without_debug_information_a_generated_rule_counts_addresses() {
    let failure = |module: &str, code| Finding {
        stack: vec![Frame {
            function: Some("f<[*]>(int)".into()),
            module: Some(module.into()),
            ..Frame::default()
        }],
        call: Some("clFinish".into()),
        code: Some(code),
        ..Finding::new(Kind::ApiError, "")
    };
    let new = [failure("app+0x20", -6), failure("app+0x20", -5), failure("app+0x30", -5)];
    assert_eq!(accepted(&[failure("app+0x10", -5)], new), [false, true, false]);
}

#[test]
fn a_generated_rule_for_a_gap_keeps_to_its_reason() {
    let gap = |message: &str, cause: Option<&str>, line| Finding {
        kind: Kind::Unsupported,
        message: message.into(),
        cause: cause.map(String::from),
        ..on_line("app.c", line, &format!("launch({line});"))
    };
    let old = [gap("no room for 12 bytes in /tmp/a.cl", None, 1), gap("a: a binary", Some("a binary"), 2)];
    let new = [
        gap("it has a pipe", None, 1),
        gap("no room for 3 bytes in /var/b.cl", None, 1),
        gap("b: a binary", Some("a binary"), 3),
    ];
    assert_eq!(accepted(&old, new), [false, true, true]);
}

#[test]
fn hostile_text_stays_text_in_generated_rules() {
    let texts =
        [" *", "**", "[!a]?\t", "\"\"\"\n[[suppress]]\nkind = '*'\n#", "\\\0\x1b\u{202e}é\u{a0}", "1 2/3"];
    for (kind, text) in Kind::iter().flat_map(|kind| texts.map(|text| (kind, text))) {
        let finding = |text: &str| Finding {
            kind,
            message: text.into(),
            kernel: Some(KernelContext::new(text, String::new(), 1)),
            ..on_line(format!("/src/{text}"), 1, text)
        };
        assert_eq!(
            accepted(&[finding(text)], [finding("a"), finding(text)]),
            [false, true],
            "{kind} {text:?}"
        );
        assert!(!baseline(&[finding(text)], false).unwrap().contains(['\0', '\x1b']));
    }
}
