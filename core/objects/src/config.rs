//! What the user wants now: the settings, and the debugger's directives on top of them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Once, OnceLock};

use clgdb_files::report::Suppressions;
use clgdb_files::{cache, output};
use clgdb_model::control::{Directives, Trigger};
use clgdb_model::finding::{Group, Kind};
use clgdb_model::settings::Settings;
use clgdb_model::text::harmless;
use parking_lot::Mutex;

use crate::mailbox::DIRECTIVES;
use crate::publish::{Blob, Field, ROOT};
use crate::sync::{AtomicRef, lasting};

/// A configuration never changes. New directives make a new one, and calls in flight keep the old.
pub struct Config {
    pub settings: Settings,
    /// `None` when no debugger is there.
    pub directives: Option<Directives>,
    pub(crate) suppressions: Suppressions,
    /// The settings, as a debugger reads them.
    listing: Blob,
    /// That of the directives' mailbox.
    generation: u64,
    is_outdated: AtomicBool,
}

impl Config {
    fn new(mut settings: Settings, complaints: &mut Vec<String>) -> Config {
        let generation = DIRECTIVES.generation();
        let directives: Option<Directives> = match DIRECTIVES.read() {
            _ if generation == 0 => None,
            read => read.map_err(|error| complaints.push(error)).ok(),
        };
        for (name, value) in directives.iter().flat_map(|directives| &directives.settings) {
            complaints.extend(clgdb_files::settings::set(&mut settings, name, value).err());
        }
        // The kernel checks stay on, so that each launch says why it is not checked.
        let stays_on = |kind: &Kind| !is_in_doubt(*kind) || kind.group() != Group::Host;
        settings.check = settings.check.kinds().filter(stays_on).collect();
        let suppressions = Suppressions::load(&settings.suppress).map_err(|error| complaints.push(error));
        let listing = Blob::new(&settings.listing());
        Config {
            settings,
            directives,
            suppressions: suppressions.unwrap_or_default(),
            listing,
            generation,
            is_outdated: false.into(),
        }
    }

    #[inline(always)]
    pub(crate) fn is_current(&self) -> bool {
        self.generation == DIRECTIVES.generation() && !self.is_outdated.load(Relaxed)
    }

    #[inline]
    pub fn checks(&self, kind: Kind) -> bool {
        self.settings.reports(kind)
    }

    #[inline]
    pub fn has_debugger(&self) -> bool {
        self.directives.is_some()
    }

    /// Whether any launch might run on the engine.
    #[inline]
    pub fn may_use_engine(&self) -> bool {
        self.has_debugger() || self.settings.uses_engine()
    }

    /// Whether clang is to read the kernels' parameters from each program's source.
    pub fn needs_signatures(&self) -> bool {
        self.may_use_engine() || self.checks(Kind::ArgMismatch) || self.checks(Kind::InvalidHandle)
    }

    /// The numbers of the breakpoints whose trigger passes `test`.
    pub fn breakpoints(&self, test: impl Fn(&Trigger) -> bool) -> Vec<u32> {
        let all = self.directives.iter().flat_map(|directives| &directives.breakpoints);
        all.filter(|breakpoint| test(&breakpoint.trigger)).map(|breakpoint| breakpoint.number).collect()
    }
}

/// Whether a finding of this kind could be false, because clgdb's records have gaps.
pub(crate) fn is_in_doubt(kind: Kind) -> bool {
    clgdb_driver::has_lost_facts() && !matches!(kind, Kind::ApiError | Kind::BuildError | Kind::Unsupported)
}

/// Keeps the configuration up to date with the debugger's mailbox.
pub struct ConfigSource {
    current: AtomicRef<Config>,
    /// From the environment and the settings file.
    starting: OnceLock<Settings>,
    renewing: Mutex<()>,
    cache_check: Once,
}

impl ConfigSource {
    pub(crate) fn new() -> ConfigSource {
        ConfigSource {
            current: AtomicRef::default(),
            starting: OnceLock::new(),
            renewing: Mutex::new(()),
            cache_check: Once::new(),
        }
    }

    #[inline(always)]
    pub fn current(&self) -> &'static Config {
        match self.current.get() {
            Some(config) if config.is_current() => config,
            _ => self.renew(),
        }
    }

    /// Has the next call make a new configuration.
    pub(crate) fn outdate(&self) {
        let _not_renewing = self.renewing.lock();
        self.outdate_current();
    }

    fn outdate_current(&self) {
        self.current.get().inspect(|config| config.is_outdated.store(true, Relaxed));
    }

    #[cold]
    fn renew(&self) -> &'static Config {
        let mut complaints = Vec::new();
        let renewing = self.renewing.lock();
        let starting = self.starting.get_or_init(|| {
            let (settings, messages) = clgdb_files::settings::load_in_process();
            complaints = messages;
            settings
        });
        let config = lasting(Config::new(starting.clone(), &mut complaints));
        let settings = &config.settings;
        if config.needs_signatures() {
            clgdb_runtime::Config::from_settings(settings).install();
            self.cache_check.call_once(|| complaints.extend(cache::trouble(settings.cache_dir.as_deref())));
        }
        ROOT.settings.set(config.listing.address());
        self.outdate_current();
        self.current.set(Some(config));
        drop(renewing);
        for complaint in complaints {
            output::tell(settings.log_file.as_ref(), &format!("clgdb: {}\n", harmless(&complaint)));
        }
        config
    }
}
