//! Tests of reading settings, and of the manual's tables of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use clgdb_model::settings::{ByteSize, Mode, Output, Setting, Settings, Shape, TABLE};
use clgdb_model::text::joined;

use super::change::set_from;
use super::{Loaded, clintercept, load_from, set};

/// Loads the settings of `bin/app` in a folder that holds `files`. That folder shows as `.` in messages.
fn load(mode: Mode, files: &[(&str, &str)], variables: &[(&str, &str)]) -> Loaded {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("bin")).unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let variables: BTreeMap<_, _> =
        variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    let mut loaded = load_from(mode, Some("bin/app".as_ref()), &variables, folder.path());
    for message in loaded.errors.iter_mut().chain(&mut loaded.warnings) {
        *message = message.replace(folder.path().to_str().unwrap(), ".");
    }
    loaded
}

fn checks(mode: Mode, variables: &[(&str, &str)]) -> String {
    load(mode, &[], variables).settings.get("check").unwrap()
}

#[test]
fn each_source_wins_over_the_one_before() {
    let files =
        [("bin/CLInterceptConfig.txt", "FORCE_DEVICE = one"), ("clgdb.toml", "force_device = 'three'")];
    let variables = [("CLINT_FORCE_DEVICE", "two"), ("CLGDB_FORCE_DEVICE", "four")];
    let device = |(files_given, variables_given)| {
        load(Mode::Run, &files[..files_given], &variables[..variables_given]).settings.force_device.unwrap()
    };
    assert_eq!([(1, 0), (1, 1), (2, 1), (2, 2)].map(device), ["one", "two", "three", "four"]);
}

#[test]
fn the_mode_and_clintercepts_keys_choose_the_checks() {
    assert_eq!(
        [Mode::Run, Mode::Debugger, Mode::ByHand].map(|mode| checks(mode, &[])),
        ["all", "host", "host"]
    );
    assert_eq!(checks(Mode::ByHand, &[("CLINT_TRACE", "1")]), "none");
    assert_eq!(checks(Mode::ByHand, &[("CLINT_LEAKS", "yes")]), "invalid-handle,use-after-release,leak");
    assert_eq!(
        checks(Mode::ByHand, &[("CLINT_CHECK_ALL", "1"), ("CLINT_CHECK_THREAD", "0")]),
        "invalid-handle,use-after-release,thread-safety,mapping,acquire,out-of-bounds"
    );
    assert_eq!(checks(Mode::Run, &[("CLINT_LEAKS", "0")]), "all");
    assert_eq!(checks(Mode::Debugger, &[("CLINT_CHECK_BOUNDS", "on")]), "host,out-of-bounds");
}

#[test]
fn a_list_of_checks_replaces_unless_it_starts_by_removing() {
    assert_eq!(checks(Mode::Run, &[("CLGDB_CHECK", "no-kernel")]), "host");
    assert_eq!(checks(Mode::Run, &[("CLGDB_CHECK", "Leak, data_race")]), "leak,data-race");
    assert_eq!(checks(Mode::Debugger, &[("CLGDB_CHECK", "all,nan,no-host")]), "kernel,nan");
}

#[test]
fn clintercepts_file_is_read_as_people_write_it() {
    let text = "\u{feff}# comment\r\n\r\nclint_Trace=TRUE\r\n CHECK_MAPPING = \"guard_before\" # why\r\n\
                CLINT_FORCE_DEVICE = \"GPU #2\"\r\nDISABLE_EXTENSION = a b\r\nABORT = 1\r\nCOLOUR = 1\r\n";
    let variables = [("CLINT_CONFIG_FILE", "my.txt"), ("CLINT_ABORT", "off"), ("CLINT_LOG_FILE", "1")];
    let Loaded { settings, warnings, errors } = load(Mode::ByHand, &[("my.txt", text)], &variables);
    let names = ["trace", "mapping", "force_device", "disable_extension", "abort", "log_file"];
    assert_eq!(
        names.map(|name| settings.get(name).unwrap()),
        ["on", "guard_before", "GPU #2", "a,b", "off", "stdout"]
    );
    assert_eq!(warnings, ["./my.txt:8: CLIntercept has no key `COLOUR`; it is ignored"]);
    assert!(errors.is_empty());
}

#[test]
fn a_tolerance_and_an_id_need_no_quotes() {
    let loaded = load(Mode::Debugger, &[("clgdb.toml", "compare = 1e-6\nwork_item = [5, 2]")], &[]);
    assert_eq!(loaded.errors, [""; 0]);
    assert_eq!(
        (loaded.settings.compare.tolerance(), loaded.settings.work_item),
        (Some(1e-6), Some([5, 2, 0]))
    );
}

#[test]
fn each_fault_is_named_with_its_place() {
    let file = "version = 2\nlaunch = '3-2'\nchek = 'all'\nthreads = [1]\nengine = true";
    let loaded = load(Mode::Run, &[("clgdb.toml", file)], &[("CLGDB_ABORT", "maybe"), ("CLINT_LEAKS", "x")]);
    let expected = [
        "CLINT_LEAKS: `x` is not on or off",
        "./clgdb.toml:1: this clgdb reads version 1, not 2",
        "./clgdb.toml:2: launch: `3-2` ends before it starts",
        "./clgdb.toml:3: there is no setting `chek`; did you mean `check`?",
        "./clgdb.toml:4: `threads` cannot be of type array",
        "CLGDB_ABORT: `maybe` is not on or off",
    ];
    assert_eq!(loaded.errors, expected);
    assert!(loaded.settings.engine);
}

#[test]
fn a_listing_sets_the_same_values_from_any_folder() {
    let mut settings = Settings::default();
    let values = [
        ("source-path", "a b:c\\:d"),
        ("report", "r.%p.jsonl"),
        ("launch", "1,3-4,9-"),
        ("fail", "clFinish,clFlush:2=-5"),
        ("cache_size", "1.5 GiB"),
        ("profile_all", "yes"),
        ("kernel", "blur*,sum"),
    ];
    for (name, value) in values {
        set_from(&mut settings, name, value, "/100%p:x".as_ref()).unwrap();
    }
    assert_eq!(settings.source_path, ["/100%p:x/a b", "/100%p:x/c:d"].map(Path::new));
    assert_eq!(settings.get("report").unwrap(), "/100%%p:x/r.%p.jsonl");
    assert_eq!((settings.cache_size, &settings.profile), (ByteSize(3 << 29), &Output::Log));
    let chosen = [("blur_x", 4), ("sum", 99), ("sum", 2), ("summa", 1)];
    assert_eq!(chosen.map(|(name, launch)| settings.selects(name, launch)), [true, true, false, false]);

    let mut copy = Settings::defaults(Mode::Run);
    settings.listing().iter().for_each(|(name, value)| set(&mut copy, name, value).unwrap());
    assert_eq!(copy.listing(), settings.listing());
}

fn settings_table() -> String {
    let row = |setting: &Setting| {
        let value = match setting.shape {
            Shape::Flag => String::new(),
            Shape::OptionalValue => format!("[={}]", setting.value_name),
            _ => format!(" {}", setting.value_name),
        };
        let default = Settings::defaults(Mode::Run).get(setting.name).unwrap();
        format!("| `--{}{value}` | {default} | {} |\n", setting.option(), setting.help)
    };
    format!("| Option | Default | Meaning |\n|---|---|---|\n{}", joined(TABLE.iter().map(row), ""))
}

fn clintercept_table() -> String {
    let keys = TABLE.iter().filter_map(|setting| setting.clintercept);
    let keys: std::collections::BTreeSet<_> =
        keys.chain(clintercept::CHECKS.iter().map(|(key, _)| *key)).collect();
    let row = |key: &str| {
        let variable = format!("CLINT_{key}");
        let settings = load(Mode::ByHand, &[], &[(&variable, "1")]).settings;
        let names = joined(settings.given.iter().map(|name| format!("`{name}`")), ", ");
        let checks = joined(settings.check.kinds(), ", ");
        format!("| `{variable}` | {names} | {checks} |\n")
    };
    format!(
        "| Key | Settings | Checks that it turns on |\n|---|---|---|\n{}",
        joined(keys.into_iter().map(row), "")
    )
}

#[test]
fn the_manual_has_the_present_tables() {
    let manual = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md")).unwrap();
    for table in [settings_table(), clintercept_table()] {
        assert!(manual.contains(&table), "docs/settings.md must hold this table:\n{table}");
    }
}
