//! Seeded fuzzing of the parsers of what users write: settings, suppressions and reports.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use clgdb_files::report::{self, Report, Suppressions};
use clgdb_files::settings::{load_from, set};
use clgdb_fuzz::{mutations, text_mutations};
use clgdb_model::finding::{Finding, Kind, Location};
use clgdb_model::settings::{Mode, Settings};

/// A launcher passes the settings on as text, so that text must give the same ones.
fn assert_survives_passing_on(settings: &Settings, input: &str) {
    let mut copy = Settings::default();
    for (name, value) in settings.listing() {
        set(&mut copy, &name, &value)
            .unwrap_or_else(|why| panic!("{input:?} gives {name} = {value:?}: {why}"));
    }
    assert_eq!(copy.listing(), settings.listing(), "{input:?}");
}

#[test]
fn a_mutated_value_is_refused_or_can_be_passed_on() {
    for (name, sample) in [
        ("check", "all,no-leak, data_race"),
        ("kernel", "blur*,s[a-u]m,a\\,b"),
        ("launch", "1,3-4,9-"),
        ("source_path", "/a b:/c\\:d"),
        ("work_item", "5,0x10,0"),
        ("compare", "1e-6"),
        ("report", "/r.%p.%%.jsonl"),
        ("trace", "stdout"),
        ("fail", "clFinish,clFlush:2=CL_INVALID_VALUE"),
        ("mapping", "guard_before"),
        ("cache_size", "1.5 GiB"),
    ] {
        for value in text_mutations(sample, 300).filter(|value| !value.contains('\0')) {
            let mut settings = Settings::default();
            match set(&mut settings, name, &value) {
                Ok(()) => assert_survives_passing_on(&settings, &value),
                Err(_) => assert_eq!(settings, Settings::default(), "{name} = {value:?}"),
            }
        }
    }
}

#[test]
fn each_complaint_about_a_mutated_settings_file_names_it() {
    let folder = tempfile::tempdir().unwrap();
    for (name, sample) in [
        (
            "clgdb.toml",
            "version = 1\ncheck = ['host', \"nan\"] # why\nlaunch = '2-3'\nthreads = 2\nengine = true\n",
        ),
        (
            "CLInterceptConfig.txt",
            "# why\r\nclint_Trace=TRUE\r\nCHECK_MAPPING = \"guard\"\nFORCE_DEVICE = \"GPU #2\"\n",
        ),
    ] {
        let file = folder.path().join(name);
        for bytes in mutations(sample.as_bytes(), 1000) {
            fs::write(&file, bytes).unwrap();
            let loaded = load_from(Mode::Run, Some("app".as_ref()), &BTreeMap::new(), folder.path());
            loaded
                .errors
                .iter()
                .chain(&loaded.warnings)
                .for_each(|line| assert!(line.contains(name), "{line}"));
        }
        fs::remove_file(file).unwrap();
    }
}

fn finding() -> Finding {
    let location =
        Location { file: Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml"), line: 2, column: Some(3) };
    Finding { location: Some(location), ..Finding::new(Kind::Leak, "é leaks") }
}

#[test]
fn mutated_suppressions_are_refused_or_stay_narrow() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let sample = "version = 1\n[[suppress]]\nkind = \"data-*\"\nfile = 'k/[a-z].cl'\nfunction = \"f?\"\n";
    for bytes in mutations(sample.as_bytes(), 1000) {
        fs::write(&file, &bytes).unwrap();
        match Suppressions::load(&[file.path().into()]) {
            Ok(rules) => assert!(!rules.matches(&finding()), "{}", bytes.escape_ascii()),
            Err(why) => assert!(why.contains(file.path().to_str().unwrap()), "{why}"),
        }
    }
}

#[test]
fn a_mutated_report_is_refused_or_can_be_shown() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let sample = (serde_json::to_string(&finding()).unwrap() + "\n").repeat(2);
    for bytes in mutations(sample.as_bytes(), 2000) {
        fs::write(&file, bytes).unwrap();
        let findings = report::merge(Report::read(file.path()).ok().as_slice());
        findings.iter().for_each(|finding| assert!(!report::render(finding, false).contains('\0')));
        let results = &report::sarif(&findings, "/".as_ref())["runs"][0]["results"];
        assert_eq!(results.as_array().unwrap().len(), findings.len());
    }
}
