//! Reads a call's arguments as objects, and replaces arguments for the later stages.
//!
//! A replacement's `body` takes a call of any lifetime, so it cannot keep a pointer to what was put in.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use clgdb_api::{Args, Handle, HandleUse, Ptr, PtrMut, Word};

use super::Call;
use crate::kinds::{Event, Kernel, Memory, Queue};
use crate::registry::{Object, Typed};
use clgdb_api::source_strings;

impl<'a> Call<'a> {
    #[inline]
    pub fn args(&self) -> &Args<'a> {
        self.args
    }

    /// The argument for a parameter that many entry points have, such as `size`.
    #[inline]
    pub fn word(&self, parameter: &str) -> Option<usize> {
        self.args.word(parameter)
    }

    /// The object that last had this handle. It may be dead.
    #[inline]
    pub fn find(&self, handle: Handle) -> Option<Object> {
        self.thread.registry.find(handle)
    }

    /// The object that a handle stands for, if it is alive.
    #[inline]
    pub fn object(&self, handle: Handle) -> Option<Object> {
        self.find(handle).filter(|object| object.is_alive())
    }

    /// The object that a handle stands for, if it is alive and of this type.
    #[inline]
    pub fn get<T: Typed>(&self, handle: Handle) -> Option<T> {
        self.object(handle)?.cast()
    }

    #[inline]
    pub fn memory(&self, handle: Handle) -> Option<Memory> {
        self.get(handle)
    }

    /// The object in the first parameter: the one that the call is about, or its queue or context.
    #[inline]
    pub fn subject(&self) -> Option<Object> {
        self.subject
    }

    #[inline]
    pub fn subject_as<T: Typed>(&self) -> Option<T> {
        self.subject?.cast()
    }

    #[inline]
    pub fn queue(&self) -> Option<Queue> {
        self.subject_as()
    }

    /// For a call whose first parameter is not its queue.
    pub fn set_queue(&mut self, queue: Queue) {
        self.subject = Some(queue.object());
    }

    /// The kernel, if the call is a launch.
    #[inline]
    pub fn launched_kernel(&self) -> Option<Kernel> {
        match *self.args {
            Args::clEnqueueNDRangeKernel { kernel, .. } | Args::clEnqueueTask { kernel, .. } => {
                self.get(kernel)
            }
            _ => None,
        }
    }

    /// The known events in the wait list, dead or alive.
    #[inline]
    pub fn awaited_events(&self) -> impl Iterator<Item = Event> {
        self.args.wait_list().filter_map(|event| self.find(event)?.cast())
    }

    /// Whether the call is a transfer or a map that returns only when it is done.
    #[inline]
    pub fn is_blocking(&self) -> bool {
        self.args.is_blocking() == Some(true)
    }

    /// Whether the call is a transfer or a map that returns before it is done.
    #[inline]
    pub fn is_non_blocking(&self) -> bool {
        self.args.is_blocking() == Some(false)
    }

    pub fn handles(&self) -> Vec<HandleUse> {
        self.args.handles()
    }

    /// The live objects of one type among the arguments.
    pub fn all<T: Typed>(&self) -> Vec<T> {
        self.handles().into_iter().filter_map(|used| self.get(used.handle)).collect()
    }

    /// Runs `body` with other arguments for the same entry point.
    pub fn with_args<T>(&mut self, args: Args, body: impl FnOnce(&mut Call) -> T) -> T {
        assert_eq!(args.entry(), self.entry());
        let original = *self.args;
        // SAFETY: the arguments are valid until this returns, and the call's own are then put back.
        unsafe { self.args.words_mut() }.copy_from_slice(args.words());
        let result = catch_unwind(AssertUnwindSafe(|| body(self)));
        *self.args = original;
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// The text that `clCreateProgramWithSource` is given. `None` for another call, or if a string is missing.
    pub fn given_source(&self) -> Option<Vec<u8>> {
        let Args::clCreateProgramWithSource { count, strings, lengths, .. } = *self.args() else {
            return None;
        };
        let is_whole = count > 0 && !strings.is_null() && strings.items(count).all(|string| string != 0);
        is_whole.then(|| source_strings(count, strings, lengths).concat())
    }

    /// Has `clCreateProgramWithSource` proceed with this text in place of its own.
    pub fn proceed_with_source(&mut self, mut text: Vec<u8>) {
        let Args::clCreateProgramWithSource { context, errcode, .. } = *self.args() else { return };
        text.push(0);
        let start = text.as_ptr() as usize;
        let (strings, lengths) = ((&start).into(), Ptr::NULL);
        self.with_args(
            Args::clCreateProgramWithSource { context, count: 1, strings, lengths, errcode },
            |call| call.proceed(),
        );
    }

    /// Runs `body` with the command's event going to `event`.
    #[inline]
    pub fn with_new_event<T>(&mut self, event: &mut Handle, body: impl FnOnce(&mut Call) -> T) -> T {
        let Some(index) = self.entry().positions().new_event else { return body(self) };
        // SAFETY: that is what the parameter takes.
        unsafe { self.with_word(index.into(), PtrMut::from(event).word(), body) }
    }

    pub fn with_wait_list<T>(&mut self, events: &[Handle], body: impl FnOnce(&mut Call) -> T) -> T {
        let Some(index) = self.entry().positions().wait_list.map(usize::from) else { return body(self) };
        let list = Ptr::from(events).word();
        // SAFETY: the list's length stands before it.
        unsafe { self.with_word(index - 1, events.len(), |call| call.with_word(index, list, body)) }
    }

    /// # Safety
    /// `word` must be valid for that parameter until `body` returns.
    #[inline]
    pub(crate) unsafe fn with_word<T>(
        &mut self,
        index: usize,
        word: usize,
        body: impl FnOnce(&mut Call) -> T,
    ) -> T {
        // SAFETY: the caller vouches for the new word.
        let original = std::mem::replace(unsafe { &mut self.args.words_mut()[index] }, word);
        let result = catch_unwind(AssertUnwindSafe(|| body(self)));
        // SAFETY: this is the word that was there.
        unsafe { self.args.words_mut()[index] = original };
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }
}
