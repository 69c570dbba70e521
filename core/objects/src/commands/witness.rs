//! Lets a check of the host's calls hear which bytes a launch has really touched.

use std::sync::Arc;

use clgdb_model::finding::{Checks, Kind};
pub use clgdb_runtime::touches::{Action, MOST_RANGES, Touch, Witness};

use crate::call::Call;

/// `witness` is called at most once, on any thread, during the launch's call or after it. It is not called unless
/// the launch is checked to its end. The stage must then use [`proceed`].
pub fn add(call: &mut Call, kind: Kind, witness: impl Fn(&[Touch]) + Send + Sync + 'static) {
    call.needs_touched_arguments = true;
    let tally = call.process.tally;
    add_for_stored_pointers(call, move |touches| {
        if touches.iter().any(|touch| touch.ranges.len() >= MOST_RANGES) {
            tally.add_partly_checked(1, Checks::NONE.with(kind));
        }
        witness(touches);
    });
}

/// The same, for a witness of what the launch reaches through no argument.
pub fn add_for_stored_pointers(call: &mut Call, witness: impl Fn(&[Touch]) + Send + Sync + 'static) {
    let earlier = call.witness.take();
    call.witness = Some(Arc::new(move |touches| {
        earlier.iter().for_each(|earlier| earlier(touches));
        witness(touches);
    }));
}

/// Proceeds, and takes the witnesses out of the call, which is never dropped. Tells whether they have been kept
/// for later.
pub fn proceed(call: &mut Call) -> bool {
    call.proceed();
    call.witness.take().is_some_and(|witness| Arc::strong_count(&witness) > 1)
}
