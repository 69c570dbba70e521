//! Copies of objects' contents from earlier stops, for `cl changes`.

/// Of all the copies together. Those that were used longest ago make room.
const MOST_BYTES: usize = 1 << 30;
/// An object has two copies, and must not push out all the others.
pub const LARGEST_OBJECT: u64 = MOST_BYTES as u64 / 4;

pub struct Snapshot {
    pub stop: u64,
    pub bytes: Vec<u8>,
}

/// One object as one type.
pub struct History {
    pub key: String,
    pub earlier: Option<Snapshot>,
    pub latest: Snapshot,
}

#[derive(Default)]
pub struct Snapshots {
    /// Counts the stops that the user has seen.
    pub stop: u64,
    /// The one that was used last comes last.
    histories: Vec<History>,
}

impl Snapshots {
    pub fn take(&mut self, key: &str) -> Option<History> {
        Some(self.histories.remove(self.histories.iter().position(|history| history.key == key)?))
    }

    pub fn keep(&mut self, history: History) {
        self.histories.push(history);
        while self.histories.iter().map(|it| 2 * it.latest.bytes.len()).sum::<usize>() > MOST_BYTES {
            self.histories.remove(0);
        }
    }
}
