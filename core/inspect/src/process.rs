//! The library's state in the debugged process, got by memory reads alone.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::mem::offset_of;
use std::rc::Rc;

use bytemuck::Pod;
use clgdb_model::control::{Action, Directives, Reply, Request};
use clgdb_model::finding::{Finding, Frame};
use clgdb_model::object::ObjectId;
use clgdb_model::shared::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Debugger, ProcessState, Result};

/// No list or blob is this long, unless the program has overwritten clgdb's memory.
const PLAUSIBLE_BYTES: u64 = 1 << 30;
const PLAUSIBLE_LINKS: usize = 1 << 20;
/// How much longer than the process's own deadline the debugger waits for it.
const GRACE_MS: u64 = 3000;

/// The process as it is at one stop.
pub struct Process<'a> {
    pub debugger: &'a dyn Debugger,
    pub state: ProcessState,
    pub root: Root,
    root_address: u64,
    objects: OnceCell<Vec<ObjectRecord>>,
    stacks: RefCell<HashMap<u64, Rc<[Frame]>>>,
}

impl<'a> Process<'a> {
    /// `None` if there is no process, or if the library is not in it.
    pub fn find(debugger: &'a dyn Debugger) -> Result<Option<Process<'a>>> {
        let state = debugger.state()?;
        if state == ProcessState::NoProcess {
            return Ok(None);
        }
        let Some(root_address) = debugger.symbol(ROOT_SYMBOL)? else { return Ok(None) };
        let mut root: Root = bytemuck::Zeroable::zeroed();
        debugger.read(root_address, bytemuck::bytes_of_mut(&mut root))?;
        if ![0, LAYOUT_VERSION].contains(&root.layout_version) {
            fail!("the program has the library of another version of clgdb; start it with this one");
        }
        let (objects, stacks) = Default::default();
        Ok(Some(Process { debugger, state, root, root_address, objects, stacks }))
    }

    pub fn record<T: Pod>(&self, address: u64) -> Result<T> {
        Ok(self.records(address, 1)?[0])
    }

    pub fn records<T: Pod>(&self, address: u64, count: u64) -> Result<Vec<T>> {
        if count.saturating_mul(size_of::<T>() as u64) > PLAUSIBLE_BYTES {
            return Err(damaged());
        }
        let mut records = bytemuck::zeroed_vec(count as usize);
        if count > 0 {
            self.debugger.read(address, bytemuck::cast_slice_mut(&mut records))?;
        }
        Ok(records)
    }

    /// A count at `address`, and that many items after it.
    fn counted<T: Pod>(&self, address: u64) -> Result<Vec<T>> {
        self.records(address + 8, self.record(address)?)
    }

    pub fn blob<T: DeserializeOwned>(&self, address: u64) -> Result<Option<T>> {
        if address == 0 {
            return Ok(None);
        }
        Ok(Some(serde_json::from_slice(&self.counted(address)?)?))
    }

    /// The records of a list with their addresses, newest first.
    fn list<T: Pod>(&self, mut address: u64, older: fn(&T) -> u64) -> Result<Vec<(u64, T)>> {
        let mut records = Vec::new();
        while address != 0 {
            if records.len() == PLAUSIBLE_LINKS {
                return Err(damaged());
            }
            let record = self.record(address)?;
            records.push((address, record));
            address = older(&record);
        }
        Ok(records)
    }

    /// Every object that has a record, released ones too, by kind and number.
    pub fn objects(&self) -> Result<&[ObjectRecord]> {
        if let Some(objects) = self.objects.get() {
            return Ok(objects);
        }
        let mut objects = Vec::new();
        for (_, chunk) in self.list::<Chunk>(self.root.chunks, |chunk| chunk.older)? {
            if chunk.slot_size < size_of::<ObjectRecord>() as u64 {
                return Err(damaged());
            }
            let size = chunk.slot_size.saturating_mul(OBJECTS_PER_CHUNK as u64);
            let bytes: Vec<u8> = self.records(chunk.first_slot, size)?;
            let slots = bytes.chunks_exact(chunk.slot_size as usize);
            let records = slots.map(|slot| bytemuck::pod_read_unaligned(&slot[..size_of::<ObjectRecord>()]));
            objects.extend(records.filter(|record: &ObjectRecord| ObjectId::unpack(record.id).is_some()));
        }
        objects.sort_by_cached_key(|record| record.id);
        Ok(self.objects.get_or_init(|| objects))
    }

    /// The frames of a recorded stack, innermost first.
    pub fn stack(&self, address: u64) -> Result<Rc<[Frame]>> {
        if let Some(frames) = self.stacks.borrow().get(&address) {
            return Ok(frames.clone());
        }
        let (mut frames, mut return_addresses, mut script) = (Vec::new(), Vec::<u64>::new(), Vec::new());
        if address != 0 {
            return_addresses = self.counted(address)?;
            // After the count, the addresses and a word of the library's own.
            let blob = self.record(address + 8 * (return_addresses.len() as u64 + 2))?;
            if let Some((native, python)) =
                self.blob::<(usize, Vec<Frame>)>(blob)?.filter(|it| !it.1.is_empty())
            {
                return_addresses.truncate(native);
                script = python;
            }
        }
        for return_address in return_addresses {
            frames.extend(self.debugger.frames_at(return_address)?);
        }
        // Between a script and OpenCL, only an extension that the user has built is of interest.
        frames.retain(|frame: &Frame| {
            script.is_empty() || frame.file.as_ref().is_some_and(|file| file.is_file())
        });
        // What calls `main` is of no interest.
        let main = frames.iter().position(|frame| frame.function.as_deref() == Some("main"));
        frames.truncate(main.map_or(frames.len(), |main| main + 1));
        frames.extend(script);
        Ok(self.stacks.borrow_mut().entry(address).or_insert(frames.into()).clone())
    }

    /// The recorded calls of every thread, oldest first, each with its thread's id.
    pub fn calls(&self) -> Result<Vec<(u64, CallRecord)>> {
        let mut calls = Vec::new();
        for (address, ring) in self.list::<CallRing>(self.root.call_rings, |ring| ring.older)? {
            let room = CALLS_PER_THREAD as u64;
            let mut records: Vec<CallRecord> =
                self.records(address + size_of::<CallRing>() as u64, ring.count.min(room))?;
            if ring.count > room {
                records.rotate_left((ring.count % room) as usize);
            }
            calls.extend(records.into_iter().map(|record| (ring.thread, record)));
        }
        calls.sort_by_key(|(_, record)| record.time);
        Ok(calls)
    }

    /// Oldest first, with their present counts.
    pub fn findings(&self) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for (_, record) in self.list::<FindingRecord>(self.root.findings, |record| record.older)? {
            findings.extend(self.blob(record.finding)?.map(|first| Finding { count: record.count, ..first }));
        }
        findings.reverse();
        Ok(findings)
    }

    pub fn send_directives(&self, directives: &Directives) -> Result<()> {
        if self.state == ProcessState::Live && self.root.directives != 0 {
            self.post(self.root.directives, directives)?;
        }
        Ok(())
    }

    /// Tells the library that no debugger is there any more.
    pub fn withdraw_directives(&self) -> Result<()> {
        if self.state == ProcessState::Live && self.root.directives != 0 {
            self.debugger.write(self.root.directives + offset_of!(Mailbox, generation) as u64, &[0; 8])?;
        }
        Ok(())
    }

    fn post(&self, mailbox: u64, message: &impl Serialize) -> Result<()> {
        let json = serde_json::to_vec(message)?;
        if json.len() > MAILBOX_BYTES {
            fail!("this is more than the {MAILBOX_BYTES} bytes that clgdb can send to the program at once");
        }
        let generation = self.record::<Mailbox>(mailbox)?.generation + 1;
        self.debugger.write_unseen(mailbox + size_of::<Mailbox>() as u64, &json)?;
        self.debugger
            .write_unseen(mailbox, bytemuck::bytes_of(&Mailbox { length: json.len() as u64, generation }))
    }

    /// Has the process do something. It gives up after `timeout_ms`.
    pub fn request(&self, action: Action, timeout_ms: u64) -> Result<Reply> {
        if self.state != ProcessState::Live {
            fail!("this needs a running program, and a core file has none");
        }
        let serve = self.debugger.symbol(SERVE_SYMBOL)?.ok_or_else(damaged)?;
        self.post(self.root.request, &Request { action, timeout_ms })?;
        match self.blob(self.debugger.call(serve, timeout_ms + GRACE_MS)?)? {
            Some(Reply::Failed(why)) => Err(crate::Error(why)),
            Some(reply) => Ok(reply),
            None => fail!("the program gave no answer"),
        }
    }

    /// The process as it is now, after a request that changed it.
    pub fn read_again(&self) -> Result<Process<'a>> {
        let (objects, stacks) = Default::default();
        Ok(Process { root: self.record(self.root_address)?, objects, stacks, ..*self })
    }
}

fn damaged() -> crate::Error {
    error!("clgdb's records in the program are damaged, perhaps by a stray write")
}
