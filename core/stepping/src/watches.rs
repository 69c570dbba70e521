//! The elements that `cl watch` follows, during one launch.

use clgdb_kernel_abi::probe_table::Table;
use clgdb_model::control::{Directives, Trigger};
use clgdb_model::stepping::{Change, Id, StopCause, WatchedElement};
use clgdb_runtime::{Launch, Region};

use crate::context::LaunchContext;
use crate::scheduler::StopRequest;

struct Watch {
    number: u32,
    element: WatchedElement,
    address: usize,
    known: Vec<u8>,
}

#[derive(Default)]
pub struct Watches {
    list: Vec<Watch>,
    /// The work-item and the site of the last probe.
    running: Option<(Id, usize)>,
}

impl Watch {
    fn present(&self) -> &[u8] {
        // SAFETY: the element is inside a region of the launch, and no work-item runs meanwhile.
        unsafe { std::slice::from_raw_parts(self.address as *const u8, self.element.ty.size() as usize) }
    }
}

/// Where a launch has the element, by way of its own object or of one that shares its storage.
fn address_of(element: &WatchedElement, launch: &Launch, root: impl Fn(&Region) -> bool) -> Option<usize> {
    let (start, size) = (element.root_offset, element.ty.size());
    let mut regions = launch.regions.iter().filter(|region| root(region));
    let region = regions
        .find(|region| region.root_offset <= start && start + size <= region.root_offset + region.size)?;
    Some(region.address + (start - region.root_offset) as usize)
}

impl Watches {
    pub fn arm(&mut self, directives: &Directives, context: &LaunchContext) {
        let mut before = std::mem::take(&mut self.list);
        for breakpoint in &directives.breakpoints {
            let (number, Trigger::Watch(element)) = (breakpoint.number, &breakpoint.trigger) else {
                continue;
            };
            let shares_root = |region: &Region| context.debugger.root_of(region.object) == element.root;
            if let Some(kept) = before.iter().position(|watch| watch.number == number) {
                self.list.push(before.swap_remove(kept));
            } else if let Some(address) = address_of(element, context.launch, shares_root) {
                let watch = Watch { number, element: element.clone(), address, known: Vec::new() };
                self.list.push(Watch { known: watch.present().to_vec(), ..watch });
            }
        }
    }

    #[inline]
    pub fn any(&self) -> bool {
        !self.list.is_empty()
    }

    /// Takes the present values for known, after the user or a replay has changed memory.
    pub fn look_again(&mut self) {
        self.list.iter_mut().for_each(|watch| watch.known = watch.present().to_vec());
    }

    pub fn note_running(&mut self, item: Id, site: usize) {
        self.running = Some((item, site));
    }

    /// The work-item that has changed an element since the last probe.
    pub fn changed(&mut self, table: &Table) -> Option<(Id, StopRequest)> {
        let watch = self.list.iter_mut().find(|watch| watch.known != watch.present())?;
        let new = watch.present().to_vec();
        let change = Change {
            element: watch.element.clone(),
            old: std::mem::replace(&mut watch.known, new.clone()),
            new,
        };
        let (item, site) = self.running?;
        let cause = StopCause::Watch { change, written: table.sites[site].location.clone() };
        Some((item, StopRequest { cause, breakpoints: vec![watch.number] }))
    }
}
