//! The entry points as data, and their arguments as one enum, both made from the table.

use clgdb_model::object::ObjectKind;

use crate::roles::{self, Role};
use crate::{Handle, Ptr, PtrMut};

const MAX_PARAMETERS: usize = 16;

/// What an entry point's result is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Code,
    New(ObjectKind),
    Address,
    Nothing,
}

macro_rules! define {
    ($([$($slot:literal)?] $name:ident($($parameter:ident: $role:ident),*) -> $returns:ident $(($kind:ident))?;)*) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[derive(strum::Display, strum::EnumCount, strum::EnumString, strum::FromRepr)]
        #[derive(strum::IntoStaticStr, strum::VariantArray)]
        #[repr(usize)]
        pub enum Entry { $($name,)* }

        /// One call's arguments. In memory it is the [`Entry`] and then one word for each.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy)]
        #[repr(usize)]
        pub enum Args<'a> { $($name { $($parameter: roles::$role<'a>,)* },)* }

        // A constant, so that other crates can fold it.
        const FACTS: &[Facts; Entry::COUNT] = &[$(Facts {
            slot: define!(@slot $($slot)?),
            parameters: &[$((stringify!($parameter), roles::$role)),*],
            returns: Returns::$returns $((ObjectKind::$kind))?,
        },)*];
    };
    (@slot) => { None };
    (@slot $slot:literal) => { Some($slot) };
}

struct Facts {
    slot: Option<usize>,
    parameters: &'static [(&'static str, Role)],
    returns: Returns,
}

crate::entry_points!(define);

/// The places of the parameters that most calls are asked about, worked out by the compiler.
#[derive(Clone, Copy)]
pub struct Positions {
    pub blocking: Option<u8>,
    pub wait_list: Option<u8>,
    /// The event that the call gives back.
    pub new_event: Option<u8>,
    /// `errcode_ret`.
    pub status: Option<u8>,
}

const POSITIONS: &[Positions; Entry::COUNT] = &{
    let mut all =
        [Positions { blocking: None, wait_list: None, new_event: None, status: None }; Entry::COUNT];
    let mut entry = 0;
    while entry < Entry::COUNT {
        let (parameters, found) = (FACTS[entry].parameters, &mut all[entry]);
        let mut index = 0;
        while index < parameters.len() {
            match (parameters[index].0.as_bytes(), parameters[index].1) {
                (b"blocking", _) => found.blocking = Some(index as u8),
                (b"wait_list", _) => found.wait_list = Some(index as u8),
                (_, Role::NewEvent) => found.new_event = Some(index as u8),
                (_, Role::Status) => found.status = Some(index as u8),
                _ => {}
            }
            index += 1;
        }
        entry += 1;
    }
    all
};

impl Entry {
    pub const COUNT: usize = <Entry as strum::EnumCount>::COUNT;
    pub const ALL: &[Entry] = <Entry as strum::VariantArray>::VARIANTS;

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Its index in the loader's dispatch table.
    pub fn slot(self) -> Option<usize> {
        FACTS[self as usize].slot
    }

    #[inline]
    pub fn parameters(self) -> &'static [(&'static str, Role)] {
        FACTS[self as usize].parameters
    }

    #[inline]
    pub fn positions(self) -> Positions {
        POSITIONS[self as usize]
    }

    /// The index of the parameter with this name.
    #[inline]
    pub fn position(self, parameter: &str) -> Option<usize> {
        self.parameters().iter().rposition(|(name, _)| *name == parameter)
    }

    #[inline]
    pub const fn is_launch(self) -> bool {
        matches!(self, Entry::clEnqueueNDRangeKernel | Entry::clEnqueueTask)
    }

    #[inline]
    pub fn returns(self) -> Returns {
        FACTS[self as usize].returns
    }

    /// The entry point that enqueues the command which this one records in a command buffer.
    pub const fn enqueuing_twin(self) -> Option<Entry> {
        use Entry::*;
        Some(match self {
            clCommandBarrierWithWaitListKHR => clEnqueueBarrierWithWaitList,
            clCommandCopyBufferKHR => clEnqueueCopyBuffer,
            clCommandCopyBufferRectKHR => clEnqueueCopyBufferRect,
            clCommandCopyBufferToImageKHR => clEnqueueCopyBufferToImage,
            clCommandCopyImageKHR => clEnqueueCopyImage,
            clCommandCopyImageToBufferKHR => clEnqueueCopyImageToBuffer,
            clCommandFillBufferKHR => clEnqueueFillBuffer,
            clCommandFillImageKHR => clEnqueueFillImage,
            clCommandNDRangeKernelKHR => clEnqueueNDRangeKernel,
            clCommandSVMMemcpyKHR => clEnqueueSVMMemcpy,
            clCommandSVMMemFillKHR => clEnqueueSVMMemFill,
            _ => return None,
        })
    }
}

/// The length of a loader's dispatch table.
pub const SLOTS: usize = 150;

/// A dispatch table of the functions at these addresses.
pub fn dispatch_table(address: impl Fn(Entry) -> usize) -> [usize; SLOTS] {
    let mut table = [0; SLOTS];
    for &entry in Entry::ALL {
        if let Some(slot) = entry.slot() {
            table[slot] = address(entry);
        }
    }
    table
}

impl<'a> Args<'a> {
    /// Every argument is 0 or null.
    pub fn zeroed(entry: Entry) -> Self {
        let mut words = [0; 1 + MAX_PARAMETERS];
        words[0] = entry as usize;
        // SAFETY: that is the layout of `Args`, and 0 is a value of every field.
        unsafe { std::mem::transmute(words) }
    }

    #[inline]
    pub fn entry(&self) -> Entry {
        // SAFETY: both enums are `repr(usize)`, with the same variants in the same order.
        unsafe { *std::ptr::from_ref(self).cast::<Entry>() }
    }

    /// The arguments in order, for code that works from their roles.
    #[inline]
    pub fn words(&self) -> &[usize] {
        let count = self.entry().parameters().len();
        // SAFETY: a `repr(usize)` variant is laid out as a C struct of the tag and its fields, and
        // every field is one transparent word.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).cast::<usize>().add(1), count) }
    }

    /// The argument for a parameter that many entry points have, such as `size`.
    #[inline]
    pub fn word(&self, parameter: &str) -> Option<usize> {
        Some(self.words()[self.entry().position(parameter)?])
    }

    /// `errcode_ret`; null if the entry point has none.
    #[inline]
    pub fn status(&self) -> PtrMut<'a, i32> {
        // SAFETY: the role says what the word is.
        unsafe { PtrMut::at(self.word_at(self.entry().positions().status)) }
    }

    /// Where the call gives back its event; null if the entry point has none.
    #[inline]
    pub fn new_event(&self) -> PtrMut<'a, Handle> {
        // SAFETY: the role says what the word is.
        unsafe { PtrMut::at(self.word_at(self.entry().positions().new_event)) }
    }

    /// `None` unless it is a transfer or a map.
    #[inline]
    pub fn is_blocking(&self) -> Option<bool> {
        self.entry().positions().blocking.map(|index| self.word_at(Some(index)) != 0)
    }

    /// The events that the call waits for.
    #[inline]
    pub fn wait_list(&self) -> impl Iterator<Item = Handle> + use<'a> {
        let index = self.entry().positions().wait_list;
        // SAFETY: it is a list of handles, and its length stands before it.
        unsafe { Ptr::<'a>::at(self.word_at(index)) }.items(self.word_at(index.map(|index| index - 1)))
    }

    #[inline]
    fn word_at(&self, index: Option<u8>) -> usize {
        index.map_or(0, |index| self.words()[usize::from(index)])
    }

    /// # Safety
    /// A word that is written must be valid for its parameter until the call is over.
    #[inline]
    pub unsafe fn words_mut(&mut self) -> &mut [usize] {
        let count = self.entry().parameters().len();
        // SAFETY: as in `words`.
        unsafe { std::slice::from_raw_parts_mut(std::ptr::from_mut(self).cast::<usize>().add(1), count) }
    }
}

const _: () = assert!(size_of::<Args>() == (1 + MAX_PARAMETERS) * size_of::<usize>());

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_also_words_in_order() {
        let args =
            Args::clSetKernelArg { kernel: Handle(7), arg_index: 2, arg_size: 4, arg_value: Ptr::NULL };
        assert_eq!((args.entry(), args.words()), (Entry::clSetKernelArg, &[7, 2, 4, 0][..]));
    }

    #[test]
    fn the_positions_are_those_of_the_named_parameters() {
        let (waits, mut event) = ([Handle(5), Handle(6)], Handle::NULL);
        let args = Args::clEnqueueMarkerWithWaitList {
            queue: Handle(1),
            num_events: 2,
            wait_list: waits[..].into(),
            event: (&mut event).into(),
        };
        assert!(args.wait_list().eq(waits) && args.is_blocking().is_none() && args.status().is_null());
        args.new_event().set(Handle(7));
        assert_eq!(event, Handle(7));
    }

    #[test]
    fn a_recorded_command_has_all_that_its_twin_needs() {
        for (entry, twin) in Entry::ALL.iter().filter_map(|entry| Some((entry, entry.enqueuing_twin()?))) {
            let is_own = |name| ["queue", "blocking", "num_events", "wait_list", "event"].contains(&name);
            for parameter in twin.parameters().iter().filter(|(name, _)| !is_own(*name)) {
                assert!(entry.parameters().contains(parameter), "{entry} lacks {parameter:?}");
            }
        }
    }

    #[test]
    fn slots_agree_with_the_khronos_dispatch_table() {
        let header = std::fs::read_to_string("/usr/include/CL/cl_icd.h").expect("the OpenCL headers");
        let table = &header[header.find("struct _cl_icd_dispatch").unwrap()..];
        let members =
            table.lines().filter_map(|line| line.trim().strip_suffix(';')?.split([' ', '*']).next_back());
        let mut members: Vec<_> =
            members.filter(|name| name.starts_with("cl") && !name.contains('_')).collect();
        members.dedup();
        for (slot, name) in members.iter().enumerate().take(149) {
            let expected = (!name.contains("D3D") && !name.contains("DX9")).then_some(slot);
            assert_eq!(name.parse().ok().and_then(Entry::slot), expected, "{name}");
        }
        assert!(members.len() >= 149);
    }
}
