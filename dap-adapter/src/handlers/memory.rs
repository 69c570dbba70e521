//! The program's memory as bytes.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::debugger::operations::{MemoryBytes, ReadMemory, WriteMemory};
use crate::session::Session;

/// A longer read is refused, since a short answer would mean that memory ends there.
const MOST_BYTES: u64 = 256 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Access {
    memory_reference: String,
    offset: Option<i64>,
    #[serde(default)]
    count: u64,
    #[serde(default)]
    data: String,
}

impl Access {
    fn address(&self) -> Result<u64> {
        let text = &self.memory_reference;
        let base =
            text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16));
        let base = base.ok().with_context(|| format!("{text:?} is not an address"))?;
        base.checked_add_signed(self.offset.unwrap_or(0)).context("the offset leads out of the address space")
    }
}

impl Session {
    pub(super) async fn read_memory(&mut self, access: Access) -> Result<Value> {
        let address = access.address()?;
        let read = ReadMemory { address, count: access.count.min(MOST_BYTES) };
        let MemoryBytes { data, unreadable_bytes } = self.debugger()?.call(None, read).await?;
        ensure!(
            access.count <= MOST_BYTES || unreadable_bytes > 0,
            "read at most {MOST_BYTES} bytes at once"
        );
        Ok(json!({"address": format!("{address:#x}"), "data": data, "unreadableBytes": unreadable_bytes}))
    }

    pub(super) async fn write_memory(&mut self, access: Access) -> Result<Value> {
        let written = self
            .debugger()?
            .call(None, WriteMemory { address: access.address()?, data: &access.data })
            .await?;
        self.invalidate_variables();
        Ok(json!({"bytesWritten": written}))
    }
}
