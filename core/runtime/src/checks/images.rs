//! `image-use`, and `out-of-bounds` for pixels. Compiled code finds these; here they are reported.

use clgdb_kernel_abi::images::SamplerModes;
use clgdb_kernel_abi::manifest::Action;
use clgdb_kernel_abi::object::Identity;
use clgdb_model::finding::Kind;
use clgdb_model::launch::{Argument, ImageLayout};

use super::Item;
use super::faults::report;
use crate::findings::Bug;
use crate::wording::Subject;

/// The argument whose descriptor is at the address `image`.
fn argument(item: &Item, image: u64) -> Option<(Identity, &ImageLayout)> {
    let (worker, run) = (item.worker(), item.worker().run);
    let first = run.kernel.manifest().shared_variables;
    let is_it =
        |index: &usize| worker.objects[first + index].base.wrapping_add(run.areas.arguments[*index]) == image;
    let index = (0..run.launch.arguments.len()).find(is_it)?;
    let Argument::Image { layout, .. } = &run.launch.arguments[index] else { return None };
    Some((Identity::Area(first + index), layout))
}

pub fn report_pixel(item: &Item, image: u64, coordinates: [i32; 3], is_write: bool) {
    let (run, site) = (item.worker().run, item.site.get());
    let Some((identity, layout)) = argument(item, image) else { return };
    report(item, Bug::on_line(Kind::OutOfBounds, run.site(site)), || {
        Subject::of(run, identity).outside_image(layout, coordinates, is_write).by_item(item, site)
    });
}

/// `sampler` has the bits of the `CLK_` constants.
pub fn report_misuse(item: &Item, image: u64, sampler: u64, site: u32) {
    let run = item.worker().run;
    let (Some((identity, layout)), Action::Image(call)) = (argument(item, image), &run.site(site).action)
    else {
        return;
    };
    report(item, Bug::on_line(Kind::ImageUse, run.site(site)), || {
        Subject::of(run, identity)
            .misused_image(layout, call, SamplerModes::from_bits(sampler))
            .by_item(item, site)
    });
}
