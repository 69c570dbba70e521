//! The entry points as data, and their arguments as one enum, both made from the table.

use clgdb_model::object::ObjectKind;

use crate::roles::{self, Role};

pub const MAX_PARAMETERS: usize = 16;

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
        pub enum Args { $($name { $($parameter: roles::$role,)* },)* }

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

impl Args {
    /// Every argument is 0 or null.
    pub fn zeroed(entry: Entry) -> Args {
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
    use crate::{Handle, Ptr};

    #[test]
    fn arguments_are_also_words_in_order() {
        let args =
            Args::clSetKernelArg { kernel: Handle(7), arg_index: 2, arg_size: 4, arg_value: Ptr::NULL };
        assert_eq!((args.entry(), args.words()), (Entry::clSetKernelArg, &[7, 2, 4, 0][..]));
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
