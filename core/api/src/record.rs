//! A call's arguments as a few words: cheap to write at every call, and decoded only when shown.
//!
//! The first word is the result. Each parameter then takes a number of words fixed by its role. What
//! pointers point to is copied, and handles become ids, since both may be gone by the time of reading.

use clgdb_model::control::{Call, CallArgument};
use clgdb_model::object::ObjectId;
use clgdb_model::shared::{CALL_WORDS, CallRecord, CallState};
use clgdb_model::text::joined;

use crate::names::{constant_name, error_name, flag_names};
use crate::roles::Role;
use crate::{Args, Entry, Handle, Ptr, Returns};

pub type Words = [u64; CALL_WORDS];

/// Stands for a null pointer where what it points to is stored.
const NULL: u64 = u64::MAX - 0xdead;
const LISTED: usize = 3;
const TEXT_WORDS: usize = 8;

#[inline(always)]
fn width(role: Role) -> usize {
    match role {
        Role::Objects(_) | Role::WorkSizes | Role::Triple | Role::ArgumentValue => LISTED,
        Role::ImageDescription => 4,
        Role::Text => TEXT_WORDS,
        _ => 1,
    }
}

/// Stores a call that is about to run. `name` gives the packed id of a handle in a parameter
/// of this role, or the handle itself if it is unknown; it sees every handle, even of long lists.
///
/// Where `entry` is a constant, this becomes straight code for the first parameters.
#[inline(always)]
pub fn encode(entry: Entry, args: &Args, out: &mut Words, name: impl FnMut(Role, Handle) -> u64) {
    const UNROLLED: usize = 9;
    out[0] = 0;
    let mut encoder = Encoder { out, at: 1, count: 0, previous: 0, name };
    let (parameters, words) = (entry.parameters(), args.words());
    macro_rules! put {
        ($($index:expr),*) => {$(
            if let (Some((_, role)), Some(word)) = (parameters.get($index), words.get($index)) {
                encoder.put(*role, *word);
            }
        )*};
    }
    put!(0, 1, 2, 3, 4, 5, 6, 7, 8);
    for index in UNROLLED..parameters.len() {
        put!(index);
    }
}

struct Encoder<'a, Name> {
    out: &'a mut Words,
    at: usize,
    /// The length of the next list.
    count: usize,
    previous: usize,
    name: Name,
}

impl<Name: FnMut(Role, Handle) -> u64> Encoder<'_, Name> {
    #[inline(always)]
    fn put(&mut self, role: Role, word: usize) {
        // SAFETY: the role says that this argument points to what is read through it.
        let pointer = unsafe { Ptr::<u8>::at(word) };
        let field = &mut self.out[self.at..self.at + width(role)];
        let name = &mut self.name;
        field[0] = word as u64;
        match role {
            Role::Object(_) | Role::OptionalObject(_) => field[0] = name(role, Handle(word)),
            Role::Count => self.count = word,
            Role::Dimensions => self.count = if word <= 3 { word } else { 0 },
            Role::Objects(_) => encode_list(pointer, self.count, field, |item| name(role, Handle(item))),
            Role::WorkSizes => encode_list(pointer, self.count, field, |size| size as u64),
            Role::Triple => encode_list(pointer, 3, field, |size| size as u64),
            Role::ArgumentValue => encode_value(pointer, self.previous, field, name),
            Role::Text | Role::ImageFormat | Role::ImageDescription => encode_rare(role, pointer, field),
            _ => {}
        }
        (self.at, self.previous) = (self.at + width(role), word);
    }
}

#[inline(always)]
fn encode_list(list: Ptr<u8>, count: usize, field: &mut [u64], mut encode: impl FnMut(usize) -> u64) {
    field[0] = if list.is_null() { NULL } else { 0 };
    for position in 0..count {
        let Some(item) = list.cast().nth(position).get().map(&mut encode) else { break };
        field.get_mut(position).into_iter().for_each(|slot| *slot = item);
    }
}

/// The field holds the pointer, then the value's first 16 bytes; or a packed id, for a handle.
#[inline(always)]
fn encode_value(value: Ptr<u8>, size: usize, field: &mut [u64], name: &mut impl FnMut(Role, Handle) -> u64) {
    (field[1], field[2]) = (0, 0);
    match (size, value.bytes(size.min(16))) {
        (8, Some(_)) => {
            field[1] = value.cast().get().unwrap_or(0);
            let id = name(Role::ArgumentValue, Handle(field[1] as usize));
            field[2] = if id == field[1] { 0 } else { id };
        }
        (4, Some(_)) => field[1] = value.cast::<u32>().get().map_or(0, u64::from),
        (_, Some(bytes)) => bytemuck::cast_slice_mut(&mut field[1..])[..bytes.len()].copy_from_slice(bytes),
        (_, None) => {}
    }
}

fn encode_rare(role: Role, pointer: Ptr<u8>, field: &mut [u64]) {
    field.fill(0);
    match role {
        _ if pointer.is_null() => field[0] = NULL,
        Role::Text => {
            let room: &mut [u8] = bytemuck::cast_slice_mut(field);
            room.iter_mut().zip(pointer.c_string().unwrap_or_default()).for_each(|(to, from)| *to = *from);
        }
        Role::ImageFormat => field[0] = pointer.cast().get().unwrap_or(0),
        _ => {
            if let Some(image) = pointer.cast::<opencl_sys::cl_image_desc>().get() {
                let sizes =
                    [image.image_type as usize, image.image_width, image.image_height, image.image_depth];
                field.copy_from_slice(&sizes.map(|size| size as u64));
            }
        }
    }
}

/// Adds what the call gave back: its result (a packed id, for a new object) and its event.
#[inline(always)]
pub fn encode_outcome(entry: Entry, out: &mut Words, result: u64, event: Option<ObjectId>) {
    out[0] = result;
    if let Some(event) = event {
        let before = entry.parameters().iter().take_while(|(_, role)| *role != Role::NewEvent);
        out[1 + before.map(|(_, role)| width(*role)).sum::<usize>()] = event.pack();
    }
}

/// Decodes a record of the call history; `None` if it was being written.
pub fn decode_record(record: &CallRecord) -> Option<Call> {
    let code = match CallState::from_repr(record.state)? {
        CallState::Empty => return None,
        CallState::Running => None,
        CallState::Returned => Some(record.code as i32),
    };
    Some(decode(Entry::from_repr(record.entry as usize)?, &record.words, code))
}

/// `code` is the call's error code, once it has returned.
pub fn decode(entry: Entry, words: &Words, code: Option<i32>) -> Call {
    let (mut at, mut count) = (1, 0);
    let mut arguments = Vec::new();
    for &(name, role) in entry.parameters() {
        let field = &words[at..at + width(role)];
        if matches!(role, Role::Count | Role::Dimensions) {
            count = field[0] as usize;
        }
        let length = if role == Role::ArgumentValue { words[at - 1] as usize } else { count };
        arguments.push(CallArgument { name: name.into(), value: show(role, field, length) });
        at += field.len();
    }
    let result = code.map(|code| match entry.returns() {
        Returns::New(_) | Returns::Address if code == 0 => show_handle(words[0]),
        Returns::Nothing => "void".into(),
        _ => error_name(code),
    });
    Call { function: entry.name().into(), arguments, result }
}

fn show(role: Role, field: &[u64], length: usize) -> String {
    let first = field[0];
    let list = |length: usize, show: fn(u64) -> String| {
        let more = (length > LISTED).then(|| "...".to_string());
        format!("{{{}}}", joined(field.iter().take(length).map(|item| show(*item)).chain(more), ", "))
    };
    match role {
        _ if first == NULL => "NULL".into(),
        Role::Objects(_) => list(length, show_handle),
        Role::WorkSizes if length > LISTED => "{...}".into(),
        Role::WorkSizes => list(length, |size| size.to_string()),
        Role::Triple => list(3, |size| size.to_string()),
        Role::Count | Role::Dimensions | Role::Uint | Role::Size => first.to_string(),
        Role::Int => (first as i32).to_string(),
        Role::Bool => if first == 0 { "CL_FALSE" } else { "CL_TRUE" }.into(),
        Role::Constant => constant_name(first as u32),
        Role::Flags(names) => flag_names(names, first),
        Role::Text => show_text(bytemuck::cast_slice(field)),
        Role::ArgumentValue => show_value(field, length),
        Role::ImageFormat => {
            format!("{{{}, {}}}", constant_name(first as u32), constant_name((first >> 32) as u32))
        }
        Role::ImageDescription => {
            format!("{{{}, {}}}", constant_name(first as u32), joined(&field[1..], " x "))
        }
        _ => show_handle(first),
    }
}

/// An id's name, or else the word as an address.
pub fn show_handle(word: u64) -> String {
    match ObjectId::unpack(word) {
        Some(id) => id.to_string(),
        None if word == 0 => "NULL".into(),
        None => format!("{word:#x}"),
    }
}

fn show_text(stored: &[u8]) -> String {
    let length = stored.iter().position(|byte| *byte == 0);
    let text = String::from_utf8_lossy(&stored[..length.unwrap_or(stored.len())]);
    format!("{text:?}{}", if length.is_none() { "..." } else { "" })
}

/// The call does not tell the value's type, so anything but a handle is shown as its bits.
fn show_value(field: &[u64], size: usize) -> String {
    let bytes: &[u8] = bytemuck::cast_slice(&field[1..]);
    match size {
        _ if field[0] == 0 => "NULL".into(),
        8 if field[2] != 0 => format!("&{}", show_handle(field[2])),
        1 | 2 | 4 | 8 => format!("&{:#x}", field[1]),
        _ => {
            let shown = joined(bytes.iter().take(size).map(|byte| format!("{byte:02x}")), " ");
            format!("&{{{shown}{}}}", if size > bytes.len() { " ..." } else { "" })
        }
    }
}

#[cfg(test)]
mod tests {
    use clgdb_model::object::ObjectKind;

    use super::*;

    fn id(kind: ObjectKind, number: u64) -> ObjectId {
        ObjectId { kind, number }
    }

    #[test]
    fn every_entry_point_fits_a_record() {
        for entry in Entry::ALL {
            assert!(
                entry.parameters().iter().map(|(_, role)| width(*role)).sum::<usize>() < CALL_WORDS,
                "{entry}"
            );
        }
    }

    #[test]
    fn a_launch_reads_as_it_was_written() {
        let (global, waits) = ([100, 7], [1, 2, 3, 4].map(Handle));
        let args = Args::clEnqueueNDRangeKernel {
            queue: Handle(0x10),
            kernel: Handle(0xbad),
            work_dim: 2,
            global_work_offset: Ptr::NULL,
            global_work_size: global[..].into(),
            local_work_size: Ptr::NULL,
            num_events: 4,
            wait_list: waits[..].into(),
            event: crate::PtrMut::NULL,
        };
        let mut words = [0; CALL_WORDS];
        encode(args.entry(), &args, &mut words, |role, handle| match role {
            crate::roles::Queue => id(ObjectKind::Queue, 1).pack(),
            crate::roles::Kernel => handle.0 as u64,
            _ => id(ObjectKind::Event, handle.0 as u64).pack(),
        });
        encode_outcome(args.entry(), &mut words, 0, Some(id(ObjectKind::Event, 5)));
        assert_eq!(
            decode(args.entry(), &words, Some(-54)).to_string(),
            "clEnqueueNDRangeKernel(queue=queue#1, kernel=0xbad, work_dim=2, global_work_offset=NULL, \
             global_work_size={100, 7}, local_work_size=NULL, num_events=4, \
             wait_list={event#1, event#2, event#3, ...}, event=event#5) = CL_INVALID_WORK_GROUP_SIZE"
        );
    }
}
