//! A frequent call on its way past the stages. It is small enough to stay in registers.

use clgdb_api::Args;
use opencl_sys::CL_SUCCESS;

use super::{Caller, Outcome, ask_driver, entry_of};
use crate::registry::Object;

/// `VARIANT` is the call's entry point.
pub struct Shortcut<'call, 'a, const VARIANT: usize> {
    pub(super) args: &'call mut Args<'a>,
    pub(crate) caller: Caller,
    /// The first argument's object, which is alive and of the right kind.
    pub(crate) subject: Object,
    /// The object that the call returns, once it is registered.
    pub(crate) created: Option<Object>,
    /// Set once the call has taken place.
    pub(super) outcome: &'call mut Option<Outcome>,
}

impl<'a, const VARIANT: usize> Shortcut<'_, 'a, VARIANT> {
    #[inline(always)]
    pub(crate) fn args(&self) -> &Args<'a> {
        entry_of::<VARIANT>(self.args);
        self.args
    }

    /// Gives the driver's result, unless the call failed.
    #[inline(always)]
    pub(crate) fn ask_driver(&mut self) -> Option<usize> {
        let outcome = ask_driver::<VARIANT>(self.args);
        *self.outcome = Some(outcome);
        (outcome.code == CL_SUCCESS).then_some(outcome.result)
    }

    /// Ends the call in success, without the driver.
    #[inline(always)]
    pub(crate) fn succeed(&mut self) {
        *self.outcome = Some(Outcome::default());
    }
}
