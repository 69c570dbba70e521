//! Keeps the compiler's results on disk, for all of the user's processes.
//!
//! Entries appear whole, by renaming, and carry a checksum. A cache that fails only costs time, and
//! the user is told once.

use std::fs::File;
use std::hash::Hash;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::SystemTime;

use clgdb_files::cache;
use clgdb_model::os_text;
use clgdb_model::text::reason;
use clgdb_sys::files;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::message::{self, Message};
use crate::config::{Config, complain};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(u64, u64);

impl Key {
    pub fn of(content: impl Hash) -> Key {
        let mut hasher = Xxh3::new();
        content.hash(&mut hasher);
        let digest = hasher.digest128();
        Key((digest >> 64) as u64, digest as u64)
    }
}

/// Entries are spread over this many folders, each with its share of the size limit, so that making
/// room never lists the whole cache.
const SHELVES: u64 = 16;

#[derive(Clone, Serialize, Deserialize)]
pub struct Cache {
    #[serde(with = "os_text::optional")]
    folder: Option<PathBuf>,
    limit: u64,
}

impl Cache {
    pub fn configured() -> Cache {
        Config::read(|config| Cache { folder: config.cache_folder.clone(), limit: config.cache_limit })
    }

    fn path(&self, key: Key) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{:x}/{:016x}{:016x}", key.0 % SHELVES, key.0, key.1)))
    }

    pub fn get<T: DeserializeOwned>(&self, key: Key) -> Option<Message<T>> {
        static DAMAGE: Once = Once::new();
        let path = self.path(key)?;
        let mut file = File::open(&path).ok()?;
        // An entry is code that will run, so it must be the user's own.
        file.metadata().ok().filter(files::is_own)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        _ = file.set_modified(SystemTime::now());
        let entry = message::decode(&bytes);
        if entry.is_none() {
            DAMAGE.call_once(|| {
                complain(&format!("{} in the cache is damaged, and is made again", path.display()))
            });
        }
        entry
    }

    pub fn put<T: Serialize>(&self, key: Key, entry: &Message<T>) {
        static FAILURE: Once = Once::new();
        if let (Some(path), Ok(bytes)) = (self.path(key), message::encode(&entry.head, &entry.payload))
            && let Some(room) = (self.limit / SHELVES).checked_sub(bytes.len() as u64)
        {
            path.parent().inspect(|shelf| cache::trim(shelf, room, is_entry));
            if let (Err(error), Some(folder)) = (write_whole(&path, &bytes), &self.folder) {
                let why = format!("cannot write to {}: {}", folder.display(), reason(&error));
                FAILURE.call_once(|| complain(&format!("{why}; compiled kernels are not kept")));
            }
        }
    }

    /// A folder for files that a debugger may want to show later.
    pub fn folder_for(&self, key: Key) -> Option<PathBuf> {
        self.path(key).map(|path| path.with_extension("include"))
    }
}

/// Writes a private file, which others see whole or not at all.
pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    files::create_private_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// Whether [`Cache::path`] or [`Cache::folder_for`] gave this name.
fn is_entry(name: &str) -> bool {
    cache::is_hash(name.trim_end_matches(".include"), 32)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn entry(size: usize) -> Message<u32> {
        Message { head: 7, payload: vec![1; size] }
    }

    #[test]
    fn a_damaged_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, key) = (Cache { folder: Some(folder.path().into()), limit: 1 << 20 }, Key::of("a"));
        cache.put(key, &entry(100));
        assert_eq!(cache.get::<u32>(key).unwrap().payload.len(), 100);
        let mut bytes = fs::read(cache.path(key).unwrap()).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(cache.path(key).unwrap(), bytes).unwrap();
        assert!(cache.get::<u32>(key).is_none());
    }

    #[test]
    fn the_cache_stays_within_its_limit() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: Some(folder.path().into()), limit: 64_000 };
        (0..300).for_each(|number| cache.put(Key::of(number), &entry(1000)));
        let kept = (0..300).filter(|number| cache.get::<u32>(Key::of(number)).is_some()).count();
        assert!((32..=64).contains(&kept), "{kept}");
        assert!(cache.get::<u32>(Key::of(299)).is_some());
    }
}
