//! Passes on what a launch prints and finds, once, however often its groups are run.

use std::cell::{Cell, RefCell};

use clgdb_model::finding::{AccessPath, Finding, Kind, Location};
use clgdb_runtime::{Fault, Host};
use rustc_hash::FxHashMap;

/// A place in the launch's output. By lines, so that a changed value does not shift all that follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Printed {
    lines: u64,
    bytes: usize,
}

/// A kind of fault, its line and the calls that lead there.
type Place = (Kind, Option<Location>, Option<AccessPath>);

pub struct Output<'a> {
    host: &'a dyn Host,
    /// How far the present run of the groups has come, and how far any has.
    pub printed: Cell<Printed>,
    furthest: Cell<Printed>,
    /// How often each fault has been reported.
    reported: RefCell<FxHashMap<Place, u64>>,
}

impl<'a> Output<'a> {
    pub fn new(host: &'a dyn Host) -> Output<'a> {
        Output { host, printed: Cell::default(), furthest: Cell::default(), reported: RefCell::default() }
    }

    /// The fault with the part of its count that has not been reported, if there is such a part.
    pub fn unreported(&self, fault: &Fault) -> Option<Fault> {
        let mut reported = self.reported.borrow_mut();
        let finding = &fault.finding;
        let known =
            reported.entry((finding.kind, finding.location.clone(), finding.access_path())).or_default();
        let mut rest = fault.clone();
        rest.finding.count = fault.finding.count.checked_sub(*known).filter(|count| *count > 0)?;
        *known = fault.finding.count;
        Some(rest)
    }
}

impl Host for Output<'_> {
    fn fault(&self, fault: Fault) {
        self.unreported(&fault).into_iter().for_each(|rest| self.host.fault(rest));
    }

    fn complete(&self, fault: Fault) -> Finding {
        self.host.complete(fault)
    }

    fn print(&self, text: &[u8]) {
        let mut new = Vec::new();
        for piece in text.split_inclusive(|byte| *byte == b'\n') {
            let (start, furthest) = (self.printed.get(), self.furthest.get());
            if start.lines >= furthest.lines {
                let seen = if start.lines == furthest.lines {
                    furthest.bytes.saturating_sub(start.bytes)
                } else {
                    0
                };
                new.extend(piece.iter().skip(seen));
            }
            self.printed.set(match piece.ends_with(b"\n") {
                true => Printed { lines: start.lines + 1, bytes: 0 },
                false => Printed { bytes: start.bytes + piece.len(), ..start },
            });
            self.furthest.set(furthest.max(self.printed.get()));
        }
        if !new.is_empty() {
            self.host.print(&new);
        }
    }

    fn progress(&self, groups_done: u64, groups: u64) {
        self.host.progress(groups_done, groups);
    }
}

/// For groups whose output nobody is to see.
pub struct SilentHost;

impl Host for SilentHost {
    fn fault(&self, _: Fault) {}
    fn print(&self, _: &[u8]) {}
    fn progress(&self, _: u64, _: u64) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Printed(RefCell<Vec<u8>>);

    impl Host for Printed {
        fn fault(&self, _: Fault) {}
        fn print(&self, text: &[u8]) {
            self.0.borrow_mut().extend(text);
        }
        fn progress(&self, _: u64, _: u64) {}
    }

    #[test]
    fn a_second_run_prints_only_what_the_first_did_not_come_to() {
        let text = Printed(RefCell::default());
        let output = Output::new(&text);
        output.print(b"a = 1\nb ");
        output.printed.take();
        output.print(b"a = 1000\nb");
        output.print(b" = 2\nc\n");
        assert_eq!(text.0.take(), b"a = 1\nb = 2\nc\n");
    }
}
