//! The most used controls of Intel's Intercept Layer, as clgdb's settings.

use std::collections::BTreeMap;
use std::path::Path;

use clgdb_model::os_text;
use clgdb_model::settings::parse_flag;

use super::change::set_from;
use super::loaded::Loaded;

/// Each control that is a flag, with the setting and the value that it stands for. `DIR` is the layer's folder.
const FLAGS: [(&str, &str, &str); 12] = [
    ("CallLogging", "trace", "on"),
    ("ErrorLogging", "errors", "on"),
    ("BuildLogging", "errors", "on"),
    ("ErrorAssert", "abort", "on"),
    ("CLInfoLogging", "info", "on"),
    ("LeakChecking", "leaks", "on"),
    ("DevicePerformanceTiming", "profile", "on"),
    ("HostPerformanceTiming", "profile_all", "on"),
    ("ChromePerformanceTiming", "profile", "DIR/clintercept_trace.json"),
    ("DumpProgramSource", "dump", "DIR"),
    ("DumpProgramBinaries", "dump", "DIR"),
    ("InjectProgramSource", "replace", "DIR/Inject"),
];

/// Other programs have variables that start with `CLI_` too, so an unknown one is no mistake.
pub(super) fn read(
    loaded: &mut Loaded,
    program: Option<&Path>,
    variables: &BTreeMap<String, String>,
    folder: &Path,
) {
    let control = |name: &str| variables.get(&format!("CLI_{name}")).filter(|value| !value.is_empty());
    let dumps = control("DumpDir").cloned().unwrap_or_else(|| {
        let name = program.and_then(Path::file_name).map(os_text::encode).unwrap_or_default();
        format!("{}/CLIntercept_Dump/{name}", variables.get("HOME").map_or(".", String::as_str))
    });
    let flags =
        FLAGS.iter().filter(|(name, ..)| control(name).is_some_and(|value| parse_flag(value) != Ok(false)));
    let flags = flags.map(|(name, setting, value)| (*name, *setting, value.replace("DIR", &dumps)));
    let options =
        control("AppendBuildOptions").map(|text| ("AppendBuildOptions", "build_options", text.clone()));
    for (name, setting, value) in flags.chain(options) {
        if name == "ChromePerformanceTiming" {
            _ = std::fs::create_dir_all(folder.join(os_text::decode(&dumps)));
        }
        loaded.errors.extend(
            set_from(&mut loaded.settings, setting, &value, folder)
                .err()
                .map(|error| format!("CLI_{name}: {error}")),
        );
    }
}
