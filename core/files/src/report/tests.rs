//! Tests of showing, storing, merging and suppressing findings.

use std::fs;
use std::path::{Path, PathBuf};

use clgdb_model::finding::{Finding, Frame, KernelContext, Kind, Location, Related};
use clgdb_model::settings::OutputFile;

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
    assert_eq!(error(""), "2: [[suppress]] needs at least one of kind, kernel, file and function");
    assert!(error("kernal = 'a'").starts_with("3: unknown field `kernal`"));
}

#[test]
fn sarif_names_files_relative_to_the_root() {
    let log = sarif(&[overrun("/src/é x/app.c".as_ref()), overrun("/other/app.c".as_ref())], "/src".as_ref());
    let place = |index: usize| &log["runs"][0]["results"][index]["locations"][0]["physicalLocation"];
    assert_eq!(place(0)["artifactLocation"]["uri"], "%C3%A9%20x/app.c");
    assert_eq!(place(0)["region"], serde_json::json!({"startLine": 2, "startColumn": 11}));
    assert_eq!(place(1)["artifactLocation"], serde_json::json!({"uri": "file:///other/app.c"}));
    assert_eq!(log["runs"][0]["originalUriBaseIds"]["SRCROOT"]["uri"], "file:///src/");
}
