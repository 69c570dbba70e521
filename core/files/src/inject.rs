//! Panics on request, so that tests can show what a bug in clgdb would do to the application.

use std::sync::LazyLock;

/// Names the one place that panics.
const VARIABLE: &str = "_CLGDB_PANIC_AT";

/// Panics if a test has asked for that at this place.
#[inline]
pub fn panic_at(place: &str) {
    static CHOSEN: LazyLock<Option<String>> = LazyLock::new(|| std::env::var(VARIABLE).ok());
    assert!(CHOSEN.as_deref() != Some(place), "{VARIABLE} is {place}");
}
