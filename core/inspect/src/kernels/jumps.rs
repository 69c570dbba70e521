//! The user's changes to a work-item's registers, as by `jump` and `return`.
//!
//! No debugger tells of these, so the registers are read at a stop and compared before the program goes on.

use clgdb_model::stepping::{ItemPosition, Registers, SteppingMessage};
use clgdb_sys::registers::{self, PRESERVED, PROGRAM_COUNTER, STACK_POINTER};

use super::group::Group;
use crate::stepping_memo::{RegisterSnapshot, RegisterValues};
use crate::{Context, Result};

impl Context<'_> {
    fn registers(&self, thread: u64) -> Result<RegisterValues> {
        Ok(serde_json::from_value(
            self.debugger.ask("registers", &[thread.into(), registers::names().into()])?,
        )?)
    }

    pub(super) fn note_registers(&self, group: &Group) -> Result<()> {
        let Some(item) = group.items.get(group.record.running as usize) else { return Ok(()) };
        let values = self.registers(item.thread)?;
        let running = ItemPosition { item: item.id, address: Some(word(&values, PROGRAM_COUNTER, 0)) };
        let is_at_line_start = running.address == Some(item.marker);
        self.remembered().stepping.registers =
            Some(RegisterSnapshot { running, thread: item.thread, is_at_line_start, values });
        Ok(())
    }

    /// Tells the process where the work-item now goes on. The snapshot is kept only if the program `stays` stopped.
    pub fn compare_registers(&self, stays: bool) -> Result<()> {
        let Some(mut snapshot) = self.remembered().stepping.registers.take() else { return Ok(()) };
        let now = self.registers(snapshot.thread)?;
        let before = std::mem::replace(&mut snapshot.values, now.clone());
        let (item, is_at_line_start) = (snapshot.running.item, snapshot.is_at_line_start);
        self.remembered().stepping.registers = stays.then_some(snapshot);
        if now == before {
            return Ok(());
        }
        let Some(group) = Group::on_threads(self)? else { return Ok(()) };
        if !is_at_line_start {
            self.mark_unrepeatable(
                &group,
                "a jump, a return or a change to a register in the middle of a line",
            );
        } else if let Some(name) = PRESERVED.iter().find(|name| now.get(**name) != before.get(**name)) {
            // The register may hold an address, which differs when the group runs again.
            self.mark_unrepeatable(&group, &format!("the change to the register {name}"));
        } else {
            let registers = Registers::read(|name, index| word(&now, name, index));
            self.post(SteppingMessage::Jump { item, registers }, group.record.handled)?;
        }
        Ok(())
    }

    pub(super) fn position_at_stop(&self) -> Option<ItemPosition> {
        Some(self.remembered().stepping.registers.as_ref()?.running)
    }

    /// The stack pointer of `thread` when the program stopped, if its work-item is the one that runs.
    pub(super) fn stack_pointer_at_stop(&self, thread: u64) -> Option<u64> {
        let remembered = self.remembered();
        let snapshot = remembered.stepping.registers.as_ref().filter(|snapshot| snapshot.thread == thread)?;
        Some(word(&snapshot.values, STACK_POINTER, 0))
    }
}

fn word(values: &RegisterValues, name: &str, index: usize) -> u64 {
    values.get(name).and_then(|words| words.get(index)).copied().unwrap_or(0)
}
