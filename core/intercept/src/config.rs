//! What the user wants now: the settings, and the debugger's directives on top of them.

use std::ops::Deref;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Once, OnceLock};

use clgdb_api::Entry;
use clgdb_files::cache;
use clgdb_files::report::Suppressions;
use clgdb_model::control::Directives;
use clgdb_model::finding::Kind;
use clgdb_model::settings::Settings;
use parking_lot::Mutex;

use crate::debugger::mailbox::DIRECTIVES;
use crate::driver::trouble;
use crate::publish::{Blob, Field, ROOT};
use crate::track::build;
use crate::{report, stages};

pub struct Wishes {
    pub settings: Settings,
    /// `None` when no debugger is there.
    pub directives: Option<Directives>,
}

impl Wishes {
    #[inline]
    pub fn checks(&self, kind: Kind) -> bool {
        self.settings.reports(kind)
    }
}

/// It never changes. New wishes make a new one, and calls in flight keep the old.
pub struct Config {
    wishes: Wishes,
    pub suppressions: Suppressions,
    pub stages: [stages::Route; Entry::COUNT],
    /// The settings, as a debugger reads them.
    listing: Blob,
    generation: u64,
}

impl Deref for Config {
    type Target = Wishes;

    fn deref(&self) -> &Wishes {
        &self.wishes
    }
}

static CURRENT: AtomicPtr<Config> = AtomicPtr::new(std::ptr::null_mut());
static RENEWING: Mutex<()> = Mutex::new(());

#[inline]
pub fn current() -> &'static Config {
    // SAFETY: a published `Config` is never freed.
    match unsafe { CURRENT.load(Ordering::Acquire).as_ref() } {
        Some(config) if config.generation == DIRECTIVES.generation() => config,
        _ => renew(),
    }
}

/// Has the next call choose its stages anew.
pub fn outdate() {
    let _not_renewing = RENEWING.lock();
    CURRENT.store(std::ptr::null_mut(), Ordering::Release);
}

#[cold]
fn renew() -> &'static Config {
    static STARTING: OnceLock<Settings> = OnceLock::new();
    let mut complaints = Vec::new();
    let guard = RENEWING.lock();
    let starting = STARTING.get_or_init(|| {
        let (settings, messages) = clgdb_files::settings::load_in_process();
        complaints = messages;
        settings
    });
    let config: &'static Config = Box::leak(Box::new(Config::new(starting.clone(), &mut complaints)));
    ROOT.settings.set(config.listing.address());
    CURRENT.store(std::ptr::from_ref(config).cast_mut(), Ordering::Release);
    drop(guard);
    complaints.iter().for_each(|complaint| report::warn(complaint));
    config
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
        settings.check = settings.check.kinds().filter(|kind| !trouble::rules_out(*kind)).collect();
        let suppressions = Suppressions::load(&settings.suppress).map_err(|error| complaints.push(error));
        let wishes = Wishes { settings, directives };
        if build::needs_interface(&wishes) {
            clgdb_engine::Config::from_settings(&wishes.settings).install();
            static FIRST_USE: Once = Once::new();
            FIRST_USE.call_once(|| {
                clgdb_engine::send_complaints_to(report::warn);
                complaints.extend(cache::trouble(wishes.settings.cache_dir.as_deref()));
            });
        }
        Config {
            stages: std::array::from_fn(|index| stages::watching(Entry::ALL[index], &wishes)),
            suppressions: suppressions.unwrap_or_default(),
            listing: Blob::new(&wishes.settings.listing()),
            wishes,
            generation,
        }
    }
}
