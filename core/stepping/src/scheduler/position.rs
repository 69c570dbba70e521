//! Where a work-item stands, in terms that hold when its group is run again.

use clgdb_model::stepping::{Id, ItemPosition};

use super::Scheduler;

#[derive(Clone, Copy)]
pub struct Position {
    pub item: Id,
    pub step: u64,
    pub is_mid_line: bool,
}

impl Position {
    pub fn of(&ItemPosition { item, address }: &ItemPosition, scheduler: &Scheduler) -> Option<Position> {
        let (fiber, library) = (scheduler.fiber_of(item)?, scheduler.context.library);
        let marker = fiber.frame()?.marker;
        let address = address.map_or(marker.address(), |address| address as usize);
        // After `finish` the work-item is in the caller, just before the probe that says so.
        let has_returned =
            library.function_at(address).is_some_and(|at| at != library.table.sites[marker.site()].function);
        let is_mid_line = fiber.steps() > 0 && address != marker.address();
        Some(Position { item, step: fiber.steps().max(1) + u64::from(has_returned), is_mid_line })
    }
}
