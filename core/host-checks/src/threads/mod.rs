//! The thread-safety checks.

mod interleaving;
mod overlap;
mod unfinished;

use clgdb_objects::Stage;

#[derive(Default)]
pub struct Threads {
    visits: overlap::Visits,
    unfinished: unfinished::Unfinished,
}

impl Threads {
    pub fn stages(&'static self) -> [Stage; 3] {
        [overlap::stage(&self.visits), interleaving::stage(), unfinished::stage(&self.unfinished)]
    }
}
