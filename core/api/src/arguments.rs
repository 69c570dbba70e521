//! Reads and answers the arguments that many entry points have in the same form.

use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use crate::roles::{Role, Wanted};
use crate::{Args, Entry, Handle, Ptr, PtrMut};

/// One handle among a call's arguments.
#[derive(Clone, Copy)]
pub struct HandleUse {
    pub parameter: &'static str,
    /// Its place, if the parameter is a list.
    pub position: Option<usize>,
    pub wanted: Wanted,
    pub handle: Handle,
}

impl HandleUse {
    /// What the specification gives if the handle is not valid.
    pub fn error_code(self, entry: Entry) -> i32 {
        let Wanted::Only(kind) = self.wanted else { return cl::CL_INVALID_MEM_OBJECT };
        let only_waits = matches!(entry, Entry::clWaitForEvents | Entry::clEnqueueWaitForEvents);
        match kind {
            ObjectKind::Platform => cl::CL_INVALID_PLATFORM,
            ObjectKind::Device => cl::CL_INVALID_DEVICE,
            ObjectKind::Context => cl::CL_INVALID_CONTEXT,
            ObjectKind::Queue => cl::CL_INVALID_COMMAND_QUEUE,
            ObjectKind::Sampler => cl::CL_INVALID_SAMPLER,
            ObjectKind::Program => cl::CL_INVALID_PROGRAM,
            ObjectKind::Kernel => cl::CL_INVALID_KERNEL,
            ObjectKind::CommandBuffer => cl::CL_INVALID_COMMAND_BUFFER_KHR,
            ObjectKind::Semaphore => cl::CL_INVALID_SEMAPHORE_KHR,
            ObjectKind::Event if self.position.is_some() && !only_waits => cl::CL_INVALID_EVENT_WAIT_LIST,
            ObjectKind::Event => cl::CL_INVALID_EVENT,
            _ => cl::CL_INVALID_MEM_OBJECT,
        }
    }
}

impl Args<'_> {
    /// Every handle among the arguments, but for a null one where that is allowed.
    pub fn handles(&self) -> Vec<HandleUse> {
        let (mut uses, mut count) = (Vec::new(), 0);
        for (&(parameter, role), &word) in self.entry().parameters().iter().zip(self.words()) {
            let mut add =
                |wanted, position, handle| uses.push(HandleUse { parameter, position, wanted, handle });
            match role {
                Role::Count => count = word,
                Role::Object(wanted) => add(wanted, None, Handle(word)),
                Role::OptionalObject(wanted) if word != 0 => add(wanted, None, Handle(word)),
                Role::Objects(wanted) => {
                    // SAFETY: the role says what the word is.
                    let list = unsafe { Ptr::at(word) }.items(count);
                    list.enumerate().for_each(|(position, handle)| add(wanted, Some(position), handle));
                }
                _ => {}
            }
        }
        uses
    }

    /// C leaves the upper half of a 32-bit argument's word undefined.
    pub fn clear_undefined_bits(&mut self) {
        let parameters = self.entry().parameters();
        // SAFETY: no word changes but for its undefined bits.
        for (word, (_, role)) in unsafe { self.words_mut() }.iter_mut().zip(parameters) {
            *word = if role.is_narrow() { *word as u32 as usize } else { *word };
        }
    }

    /// Gives a `clGet*Info` call its answer, and tells the call's code.
    pub fn answer_query(&self, answer: &[u8]) -> i32 {
        let word = |parameter| self.word(parameter).unwrap_or(0);
        // SAFETY: the parameters' names say what the words are.
        let (value, size_out) =
            unsafe { (PtrMut::at(word("param_value")), PtrMut::at(word("param_value_size_ret"))) };
        answer_query(answer, word("param_value_size"), value, size_out)
    }

    /// The three sizes of an origin or a region.
    pub fn triple(&self, parameter: &str) -> Option<[usize; 3]> {
        let at =
            self.entry().position(parameter).filter(|at| self.entry().parameters()[*at].1 == Role::Triple)?;
        // SAFETY: the role says what the word is.
        unsafe { Ptr::at(self.words()[at]) }.get()
    }
}

/// Answers in the way of the `clGet*Info` calls.
pub fn answer_query(answer: &[u8], size: usize, value: PtrMut<u8>, size_out: PtrMut<usize>) -> i32 {
    if !value.is_null() && size < answer.len() {
        return cl::CL_INVALID_VALUE;
    }
    answer.iter().enumerate().for_each(|(index, byte)| value.nth(index).set(*byte));
    size_out.set(answer.len());
    cl::CL_SUCCESS
}

/// The strings of `clCreateProgramWithSource`. One with no length, or a length of 0, ends at its null. Some
/// drivers end any string there.
pub fn source_strings(count: usize, strings: Ptr<usize>, lengths: Ptr<usize>) -> Vec<Vec<u8>> {
    let read = |(index, string): (usize, Ptr<u8>)| {
        let length = lengths.nth(index).get().filter(|length| *length > 0);
        let bytes = length.map_or_else(|| string.c_string(), |length| string.bytes(length));
        bytes.unwrap_or_default().iter().copied().take_while(|byte| *byte != 0).collect()
    };
    strings.pointers(count).enumerate().map(read).collect()
}
