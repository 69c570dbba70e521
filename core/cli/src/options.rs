//! An option for each row of the table of settings, and the checks made before a program starts.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};
use clgdb_capture::recording;
use clgdb_files::cache;
use clgdb_files::output;
use clgdb_files::report::Suppressions;
use clgdb_files::settings::Loaded;
use clgdb_model::os_text;
use clgdb_model::settings::{Mode, Setting, Settings, Shape, TABLE};
use clgdb_model::text::reason;

/// The settings that the command line gives.
pub struct Options {
    /// Each with its text.
    given: Vec<(&'static Setting, String)>,
    program_arguments: Vec<OsString>,
}

impl clap::Args for Options {
    fn augment_args(command: Command) -> Command {
        command.args(TABLE.iter().map(option))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Options::augment_args(command)
    }
}

impl clap::FromArgMatches for Options {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Options, clap::Error> {
        let given = |setting: &'static Setting| {
            let values: Vec<String> = matches.get_many(setting.name)?.cloned().collect();
            Some((setting, setting.join(&values)))
        };
        Ok(Options { given: TABLE.iter().filter_map(given).collect(), program_arguments: Vec::new() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Options::from_arg_matches(matches).map(|options| *self = options)
    }
}

fn option(setting: &'static Setting) -> Arg {
    let option = Arg::new(setting.name).long(setting.option()).help(setting.help).help_heading("Settings");
    let option = option.action(ArgAction::Append).value_name(setting.value_name).hide_possible_values(true);
    let option = option.value_parser(AnyText(setting));
    let bare = |option: Arg| option.num_args(0..=1).require_equals(true).default_missing_value("on");
    match (setting.shape, setting.value_name) {
        (Shape::Flag, _) => bare(option).value_name("off"),
        (Shape::OptionalValue, _) => bare(option).value_hint(ValueHint::FilePath),
        (_, "FILE" | "PROGRAM") => option.value_hint(ValueHint::FilePath),
        (_, "TEXT") => option.allow_hyphen_values(true),
        (_, "DIR") => option.value_hint(ValueHint::DirPath),
        _ => option,
    }
}

/// Takes any text, even a file's name that is not UTF-8, and offers a setting's words to the shell's completion.
#[derive(Clone)]
struct AnyText(&'static Setting);

impl TypedValueParser for AnyText {
    type Value = String;

    fn parse_ref(&self, _: &Command, _: Option<&Arg>, text: &OsStr) -> Result<String, clap::Error> {
        Ok(os_text::encode(text))
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let is_word = !self.0.words().is_empty() && matches!(self.0.shape, Shape::Single | Shape::List(_));
        is_word.then(|| Box::new(self.0.words().into_iter().map(PossibleValue::new)) as _)
    }
}

impl Options {
    /// Gives a setting another default, for when neither an option nor a variable names it.
    pub fn prefer(&mut self, name: &str, text: &str) {
        let setting = Setting::named(name).ok().filter(|it| std::env::var_os(it.variable()).is_none());
        self.given.splice(..0, setting.map(|setting| (setting, text.into())));
    }

    /// Gives a setting this value, whatever else names it.
    pub fn insist(&mut self, name: &str, text: &str) {
        self.given.extend(Setting::named(name).map(|setting| (setting, text.into())));
    }

    /// Tells it the program's arguments, whose files no output may overwrite.
    pub fn with_arguments(self, arguments: &[OsString]) -> Options {
        Options { program_arguments: arguments.into(), ..self }
    }

    /// The settings from every source, with the output files emptied. The error names each bad one.
    pub fn settings(&self, mode: Mode, program: Option<&Path>) -> Result<Settings> {
        let (mut variables, folder) =
            (clgdb_files::settings::variables(), std::env::current_dir().unwrap_or_default());
        let config = self.given.iter().filter(|(setting, _)| setting.name == "config");
        variables.extend(config.map(|(setting, file)| (setting.variable(), file.clone())));
        let Loaded { mut settings, warnings, mut errors } =
            clgdb_files::settings::load_from(mode, program, &variables, &folder);
        for warning in warnings {
            crate::say(&format!("warning: {warning}"));
        }
        for (setting, text) in &self.given {
            if let Err(error) = clgdb_files::settings::set(&mut settings, setting.name, text) {
                errors.push(format!("--{}: {error}", setting.option()));
            }
        }
        errors.extend(unusable(&settings));
        errors.extend(output::clashes(&settings, program, &self.program_arguments, &folder));
        if !errors.is_empty() {
            bail!(errors.join("\n"));
        }
        for (name, folder) in settings.output_folders() {
            let trial = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
            let what = if name == "record" { "recording" } else { name };
            trial.map_err(|error| {
                anyhow!("cannot save {what}s in {}: {}", folder.display(), reason(&error))
            })?;
        }
        // As with a report, the new run takes the place of the last. Files with other names are the user's.
        let earlier = settings.record.iter().flat_map(|folder| recording::files_in(folder));
        for file in earlier.filter(|file| {
            file.file_stem().and_then(OsStr::to_str).is_some_and(|stem| stem.parse::<u32>().is_ok())
        }) {
            std::fs::remove_file(&file)
                .map_err(|error| anyhow!("cannot replace {}: {}", file.display(), reason(&error)))?;
        }
        output::prepare(&settings).map_err(anyhow::Error::msg)?;
        Ok(settings)
    }
}

/// The settings from files and variables, for a command that runs the engine in this process.
pub fn for_engine() -> Result<Settings> {
    let Loaded { settings, errors, .. } = clgdb_files::settings::load(Mode::Run, None);
    if !errors.is_empty() {
        bail!(errors.join("\n"));
    }
    clgdb_runtime::Config::from_settings(&settings).install();
    Ok(settings)
}

/// What is wrong with the names and files that well-formed settings refer to.
pub fn unusable(settings: &Settings) -> Vec<String> {
    let folders = settings.source_path.iter().filter(|folder| !folder.is_dir());
    let clang = settings.clang.iter().filter(|clang| !clang.is_file());
    (folders.map(|folder| format!("source_path: {} is not a folder", folder.display())))
        .chain(
            settings
                .replace
                .iter()
                .filter(|folder| !folder.is_dir() && settings.dump.as_ref() != Some(folder))
                .map(|folder| format!("replace: {} is not a folder", folder.display())),
        )
        .chain(clang.map(|clang| format!("clang: {} is not a program", clang.display())))
        .chain(clgdb_api::faults::resolve(&settings.fail).err().map(|error| format!("fail: {error}")))
        .chain(
            clgdb_devices::Profile::load(&settings.r#virtual).err().map(|error| format!("virtual: {error}")),
        )
        .chain(Suppressions::load(&settings.suppress).err())
        .chain(settings.cache_dir.as_deref().and_then(|folder| cache::folder(Some(folder)).err()))
        .collect()
}
