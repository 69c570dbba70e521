//! The compiler's settings, for the whole process.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use clgdb_files::cache::{self, CachePart};
use clgdb_kernel_abi::counts::Conduct;
use clgdb_model::settings::Settings;
use parking_lot::RwLock;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    /// The clang to use. Without one, the engine looks on `PATH`.
    pub clang: Option<PathBuf>,
    /// The same for the translator of SPIR-V.
    pub translator: Option<PathBuf>,
    /// Where compiled programs are kept. Without a folder, nothing is kept.
    pub cache_folder: Option<PathBuf>,
    /// In bytes.
    pub cache_limit: u64,
    /// How long the compiler may take for one request.
    pub compile_timeout: Option<Duration>,
    /// Lock-step is also kept where the device does so.
    pub conduct: Conduct,
}

impl Config {
    pub const DEFAULT: Config = Config {
        clang: None,
        translator: None,
        cache_folder: None,
        cache_limit: 256 << 20,
        compile_timeout: None,
        conduct: Conduct::PLAIN,
    };

    /// What the user's settings ask for. If the cache's folder cannot be made, there is no cache.
    pub fn from_settings(settings: &Settings) -> Config {
        Config {
            clang: settings.clang.clone(),
            translator: settings.llvm_spirv.clone(),
            cache_folder: cache::folder(settings.cache_dir.as_deref())
                .ok()
                .map(|folder| folder.join(CachePart::Kernels.folder_name())),
            cache_limit: CachePart::Kernels.limit(settings.cache_size.0),
            compile_timeout: (settings.compile_timeout > 0)
                .then(|| Duration::from_secs(settings.compile_timeout as u64)),
            conduct: Conduct {
                counts_lines: settings.counts_lines(),
                counts_accesses: settings.counts.is_on(),
                keeps_lock_step: settings.counts.is_on(),
                takes_any_order: settings.schedule.is_some(),
            },
        }
    }

    /// Applies to all that is compiled from now on.
    pub fn install(self) {
        *CURRENT.write() = self;
    }

    pub(crate) fn read<T>(part: impl FnOnce(&Config) -> T) -> T {
        part(&CURRENT.read())
    }
}

impl Default for Config {
    fn default() -> Config {
        Config::DEFAULT
    }
}

static CURRENT: RwLock<Config> = RwLock::new(Config::DEFAULT);
static LISTENER: OnceLock<fn(&str)> = OnceLock::new();

/// `listener` gets a line about each trouble that stops nothing, such as a cache that cannot be written.
pub fn send_complaints_to(listener: fn(&str)) {
    LISTENER.get_or_init(|| listener);
}

pub(crate) fn complain(line: &str) {
    LISTENER.get().inspect(|listener| listener(line));
}
