//! Puts clgdb between a driver and a callback that the application registers.

use std::cell::Cell;
use std::mem::transmute;
use std::panic::{AssertUnwindSafe, catch_unwind};

use clgdb_api::{Args, Handle};

use super::Call;

/// The application's own callback, which takes an event and its status.
pub type EventCallback<'a> = &'a dyn Fn(Handle, i32);

/// The application's function and data, and what runs in their place.
struct Replacement<F> {
    function: usize,
    data: usize,
    own: F,
}

impl Call<'_> {
    /// Proceeds with `clSetEventCallback`, and tells whether it succeeded. The driver will call `own`, which passes
    /// the call on. If it does not, as after a panic, that is done for it.
    pub(crate) fn replace_event_callback<F>(&mut self, own: F) -> bool
    where
        F: FnOnce(Handle, i32, EventCallback) + Send + 'static,
    {
        extern "C" fn on_event<F: FnOnce(Handle, i32, EventCallback)>(
            event: Handle,
            status: i32,
            all: Box<Replacement<F>>,
        ) {
            // SAFETY: the application gave this function for an event callback.
            let function = unsafe { transmute::<usize, extern "C" fn(Handle, i32, usize)>(all.function) };
            let (data, own, was_called) = (all.data, all.own, Cell::new(false));
            let original = |event, status| {
                was_called.set(true);
                function(event, status, data);
            };
            _ = catch_unwind(AssertUnwindSafe(|| own(event, status, &original)));
            if !was_called.get() {
                original(event, status);
            }
        }
        let Args::clSetEventCallback { pfn_notify: function @ 1.., user_data: data, .. } = *self.args()
        else {
            return self.succeeds();
        };
        let replacement = Box::into_raw(Box::new(Replacement { function, data, own }));
        // SAFETY: the driver calls the function once with its box, unless it refuses it.
        unsafe {
            let is_set =
                self.with_callback(on_event::<F> as *const () as usize, replacement as usize, |call| {
                    call.succeeds()
                });
            if !is_set {
                drop(Box::from_raw(replacement));
            }
            is_set
        }
    }

    /// Proceeds with a build, a compilation or a link. If the application has given a callback, `own` gets the
    /// program before that does.
    pub(crate) fn precede_build_callback<F: FnOnce(Handle) + Send + 'static>(&mut self, own: F) {
        extern "C" fn on_built<F: FnOnce(Handle)>(program: Handle, all: Box<Replacement<F>>) {
            let Replacement { function, data, own } = *all;
            _ = catch_unwind(AssertUnwindSafe(|| own(program)));
            // SAFETY: the application gave this function for a build callback.
            unsafe { transmute::<usize, extern "C" fn(Handle, usize)>(function)(program, data) }
        }
        let (Args::clBuildProgram { pfn_notify: function @ 1.., user_data: data, .. }
        | Args::clCompileProgram { pfn_notify: function @ 1.., user_data: data, .. }
        | Args::clLinkProgram { pfn_notify: function @ 1.., user_data: data, .. }) = *self.args()
        else {
            return self.proceed();
        };
        let replacement = Box::into_raw(Box::new(Replacement { function, data, own }));
        // SAFETY: a driver calls back at most once. It may do so after a failure too, so the box is never freed here.
        unsafe {
            self.with_callback(on_built::<F> as *const () as usize, replacement as usize, |call| {
                call.proceed()
            })
        }
    }

    /// Runs `body` with `pfn_notify` and `user_data` replaced.
    ///
    /// # Safety
    /// `function` must be this call's kind of callback, and `data` must last until it is called.
    unsafe fn with_callback<T>(
        &mut self,
        function: usize,
        data: usize,
        body: impl FnOnce(&mut Call) -> T,
    ) -> T {
        let Some(index) = self.entry().position("pfn_notify") else { return body(self) };
        // SAFETY: the caller vouches for both; the data always follows the function.
        unsafe { self.with_word(index, function, |call| call.with_word(index + 1, data, body)) }
    }
}
