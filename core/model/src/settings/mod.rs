//! What the user asked for, from files, variables, options and `cl set`.

mod groups;
mod table;
mod value;
mod virtual_device;

pub use groups::Groups;
pub use table::{Setting, Settings, TABLE};
pub use value::{
    ByteSize, Compare, Fail, Folders, Glob, Launches, Mapping, On, Output, OutputFile, Shape, parse_flag,
};
pub use virtual_device::Virtual;

use crate::finding::{Checks, Kind};

/// How the library got into the program. It decides the default of `check`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Mode {
    Run,
    Debugger,
    ByHand,
}

impl Setting {
    /// The setting with this name, in any case, and with `-` or `_`.
    pub fn named(name: &str) -> Result<&'static Setting, String> {
        let wanted = name.to_ascii_lowercase().replace('-', "_");
        TABLE.iter().find(|setting| setting.name == wanted).ok_or_else(|| {
            let hint = crate::text::did_you_mean(&wanted, TABLE.iter().map(|setting| setting.name));
            format!("there is no setting `{name}`{hint}")
        })
    }

    /// The setting's command-line option, without the leading dashes.
    pub fn option(&self) -> String {
        self.name.replace('_', "-")
    }

    pub fn variable(&self) -> String {
        format!("CLGDB_{}", self.name.to_ascii_uppercase())
    }

    /// The words that it takes, for completion. Empty when its value is free text.
    pub fn words(&self) -> Vec<&'static str> {
        match (self.name, self.shape) {
            ("check", _) => value::check_words().into_iter().map(|(word, _)| word).collect(),
            ("on", _) => vec!["engine", "device", "auto"],
            ("mapping", _) => vec!["auto", "off", "protect", "guard", "guard_before", "malloc"],
            (_, Shape::Flag | Shape::OptionalValue) => vec!["on", "off"],
            _ => Vec::new(),
        }
    }

    /// The one text for the values of a repeated option. Each path stays whole.
    pub fn join(&self, values: &[String]) -> String {
        match self.shape {
            Shape::List(':') => crate::text::joined(values.iter().map(|path| value::escaped(path, ':')), ":"),
            Shape::List(separator) => values.join(&separator.to_string()),
            _ => values.last().cloned().unwrap_or_default(),
        }
    }

    /// The one text for an array in a file, which only a list or a work-item's id can be.
    pub fn join_array(&self, values: &[String]) -> Result<String, String> {
        match (self.name, self.shape) {
            ("work_item", _) => Ok(values.join(",")),
            (_, Shape::List(_)) => Ok(self.join(values)),
            (name, _) => Err(format!("`{name}` cannot be of type array")),
        }
    }
}

impl Settings {
    /// The settings in `mode` when nothing is asked for.
    pub fn defaults(mode: Mode) -> Settings {
        let mut settings = Settings::default();
        if mode == Mode::Run {
            settings.check = value::check_words()[0].1;
        }
        settings
    }

    /// Changes one setting. The error is one line for the user, and then nothing has changed.
    pub fn assign(&mut self, setting: &Setting, text: &str, folders: Folders) -> Result<(), String> {
        (setting.parse)(self, text, folders)?;
        self.given.insert(setting.name);
        if self.profile_all && !self.profile.is_on() {
            match setting.name {
                "profile" => self.profile_all = false,
                _ => self.profile = Output::Log,
            }
        }
        Ok(())
    }

    /// One setting's value, as [`Settings::assign`] takes it, with paths absolute.
    pub fn get(&self, name: &str) -> Result<String, String> {
        Setting::named(name).map(|setting| (setting.show)(self))
    }

    /// Every setting's name and value, in the table's order.
    pub fn listing(&self) -> Vec<(String, String)> {
        TABLE.iter().map(|setting| (setting.name.into(), (setting.show)(self))).collect()
    }

    /// Whether `kernel` and `launch` choose this launch. Launches count from 1 for each kernel name.
    pub fn selects(&self, kernel_name: &str, launch_number: u64) -> bool {
        (self.kernel.is_empty() || self.kernel.iter().any(|glob| glob.matches(kernel_name)))
            && (self.launch.is_empty() || self.launch.iter().any(|range| range.contains(&launch_number)))
    }

    /// Whether `kernel` or `launch` may leave a launch out.
    pub fn narrows_launches(&self) -> bool {
        !self.kernel.is_empty() || !self.launch.is_empty()
    }

    /// Whether the chosen launches are checked on a device, where they can be. `is_accelerator` is true for a GPU
    /// too. `engine` and `compare` come first.
    pub fn checks_on_device(&self, is_accelerator: bool) -> bool {
        (self.on == On::Device || (self.on == On::Auto && is_accelerator))
            && self.check.on_engine() != Checks::NONE
            && !self.needs_engines_results()
            && !self.counts_lines()
            && self.compare.tolerance().is_none()
    }

    /// Whether the chosen launches may run on the engine.
    #[inline]
    pub fn uses_engine(&self) -> bool {
        self.needs_engines_results()
            || self.counts_lines()
            || self.compare.tolerance().is_some()
            || self.check.on_engine() != Checks::NONE
    }

    /// Whether the chosen launches run on the engine alone.
    #[inline]
    pub fn needs_engines_results(&self) -> bool {
        // The virtual platform follows a schedule by itself, and can then reorder the launches too.
        self.engine || (self.schedule.is_some() && self.r#virtual == Virtual::Off) || self.groups.is_some()
    }

    #[inline]
    pub fn counts_lines(&self) -> bool {
        self.coverage.is_some() || self.counts.is_on()
    }

    pub fn saves_launches(&self) -> bool {
        self.capture.is_some() || self.record.is_some()
    }

    /// Whether the application's sources or options are shown or changed.
    pub fn changes_programs(&self) -> bool {
        self.dump.is_some() || self.replace.is_some() || self.build_options.is_some()
    }

    /// The folders that clgdb writes in for the user.
    pub fn output_folders(&self) -> impl Iterator<Item = (&'static str, &std::path::PathBuf)> {
        let folders = [("capture", &self.capture), ("record", &self.record), ("dump", &self.dump)];
        folders.into_iter().filter_map(|(name, folder)| Some((name, folder.as_ref()?)))
    }

    /// Whether findings of this kind are wanted: `check`, and what other settings imply.
    #[inline]
    pub fn reports(&self, kind: Kind) -> bool {
        match kind {
            Kind::Unsupported | Kind::DeviceMismatch => true,
            Kind::ApiError | Kind::BuildError if self.errors => true,
            _ => self.check.has(kind),
        }
    }
}
