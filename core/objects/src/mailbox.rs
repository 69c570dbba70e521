//! Memory that the debugger writes while the process is stopped.

use std::cell::UnsafeCell;
use std::sync::atomic::AtomicU64;

use clgdb_model::shared::{self, MAILBOX_BYTES};
use serde::de::DeserializeOwned;

use crate::publish::{Field, ROOT, address_of, zeroed};

#[derive(bytemuck::Zeroable)]
#[repr(C)]
pub struct Mailbox {
    header: shared::Mailbox<AtomicU64>,
    bytes: UnsafeCell<[u8; MAILBOX_BYTES]>,
}

// SAFETY: no thread of this process writes the bytes.
unsafe impl Sync for Mailbox {}

pub static DIRECTIVES: Mailbox = zeroed();
pub static REQUEST: Mailbox = zeroed();

/// Tells a debugger where the mailboxes are.
pub extern "C" fn publish() {
    ROOT.directives.set(address_of(&DIRECTIVES));
    ROOT.request.set(address_of(&REQUEST));
}

impl Mailbox {
    #[inline]
    pub fn generation(&self) -> u64 {
        self.header.generation.get()
    }

    /// Makes it as if no debugger had written.
    pub(crate) fn withdraw(&self) {
        self.header.generation.set(0);
    }

    pub fn generation_word(&self) -> &AtomicU64 {
        &self.header.generation
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, String> {
        loop {
            let generation = self.generation();
            let length = (self.header.length.get() as usize).min(MAILBOX_BYTES);
            // SAFETY: the bytes are in the mailbox. If the debugger stops this thread and writes
            // others meanwhile, the generation shows it.
            let bytes = unsafe { std::slice::from_raw_parts(self.bytes.get().cast::<u8>(), length) }.to_vec();
            if self.generation() == generation {
                return serde_json::from_slice(&bytes).map_err(|error| {
                    format!("the debugger's plugin is from another build of clgdb: {error}")
                });
            }
        }
    }
}
