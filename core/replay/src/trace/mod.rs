//! Runs a twin of the kernel that notes what its work-items read and write.

mod divergence;
mod events;
mod slice;

use clgdb_capture::{Bytes, Contents, Stretch, View};
use clgdb_kernel_abi::device::races::{PIXEL_BYTES, Premises};
use clgdb_kernel_abi::device::trace::{Request, SKIPPING_OPTION, StepKind};
use clgdb_kernel_abi::device::{Extent, Extra, Twin, allocation_table, image_word};
use clgdb_kernel_abi::images::SamplerModes;
use clgdb_model::finding::Checks;
use clgdb_model::launch::{Address, Argument};
use clgdb_model::object::{ObjectId, ObjectKind};
use clgdb_model::program::{Access, ProgramSource};
use clgdb_model::stepping::Id;
pub use divergence::first_divergence;
pub use events::{Holder, Trace, show_value};
pub use slice::Causes;

use crate::difference::Spot;
use crate::machine::Machine;
use crate::scene::Scene;
use crate::source;

const TRACE_BYTES: usize = 48 << 20;

pub struct Tracer<'a> {
    scene: &'a Scene,
    machine: &'a dyn Machine,
    twin: Twin,
    /// The twin's launch. Its last stretch is the trace.
    traced: std::cell::RefCell<Scene>,
}

impl<'a> Tracer<'a> {
    pub fn new(scene: &'a Scene, machine: &'a dyn Machine) -> Result<Tracer<'a>, String> {
        let (source, premises) = (scene.program.source(), Premises { traces: true, ..Premises::default() });
        let rewrite = |source: &_| {
            clgdb_compiler::rewrite_for_device(source, &scene.signature.name, Checks::NONE, &premises)
        };
        let twin = rewrite(&with_plain_copies(source));
        let twin = twin.map_err(|why| format!("the kernel cannot be traced: {why}"))?;
        let mut capture = scene.capture.clone();
        capture.memory.iter_mut().for_each(|contents| contents.after = None);
        let mut trace = None;
        for extra in &twin.extras {
            let argument = extra_argument(&mut capture, &twin, *extra)?;
            trace = trace.or((*extra == Extra::Trace).then_some(capture.manifest.arguments.len()));
            capture.manifest.arguments.push(argument);
        }
        let buffer = add_buffer(&mut capture, Bytes::zeros(TRACE_BYTES as u64)?);
        capture.manifest.arguments[trace.ok_or("the kernel cannot be traced")?] = buffer;
        let options =
            format!("{} {}", twin.options, if machine.may_skip_groups() { SKIPPING_OPTION } else { "" });
        let traced = Scene::with_source(capture, source::standalone(source, twin.source.clone(), options))?;
        if has_atomics(&twin) {
            machine.keep_order(&traced);
        }
        Ok(Tracer { scene, machine, twin, traced: traced.into() })
    }

    /// The writes to these bytes, in the whole launch.
    pub fn writes_to(&self, spot: Spot) -> Result<Trace<'_>, String> {
        let manifest = &self.scene.capture.manifest;
        let offset_in = |region: usize| {
            let view = &manifest.regions[region];
            spot.offset
                .checked_sub(view.offset)
                .filter(|offset| view.stretch == spot.stretch && *offset < view.size)
        };
        let watched = manifest.arguments.iter().map(|argument| match argument {
            Argument::Pointer(at) => offset_in(at.region),
            Argument::Image { region, layout } => {
                offset_in(*region).map(|at| events::pixel_at(layout, at) * PIXEL_BYTES)
            }
            _ => None,
        });
        let address = manifest.stretches[spot.stretch].address.map(|start| start + spot.offset);
        let watched: Vec<_> =
            [address].into_iter().chain(watched).map(|at| at.map_or(i64::MIN, |at| at as i64)).collect();
        let is_pixel = |argument: &Argument| matches!(argument, Argument::Image { region, .. } if offset_in(*region).is_some());
        let bytes = if manifest.arguments.iter().any(is_pixel) { 1 } else { spot.size as u32 };
        self.run(
            Request { group: Request::ALL, watched_bytes: bytes, ..bytemuck::Zeroable::zeroed() },
            &watched,
        )
    }

    /// All that the group of `item` does, or if that is too much, what the item does and what the others write.
    pub fn group_of(&self, item: Id) -> Result<Trace<'_>, String> {
        let range = &self.scene.capture.manifest.range;
        let (group, index) = events::indices(range, item).ok_or("the work-item is not in the launch")?;
        // What an atomic operation finds depends on the other groups.
        let is_alone = !has_atomics(&self.twin);
        let request = Request {
            group,
            item: Request::ALL,
            skips_other_groups: is_alone.into(),
            ..bytemuck::Zeroable::zeroed()
        };
        let nothing = vec![i64::MIN; self.scene.signature.parameters.len() + 1];
        match self.run(request, &nothing)? {
            whole if whole.is_complete => Ok(whole),
            _ => self.run(Request { item: index, ..request }, &nothing),
        }
    }

    fn run(&self, request: Request, watched: &[i64]) -> Result<Trace<'_>, String> {
        let mut traced = self.traced.borrow_mut();
        let (start, watched) = (size_of::<Request>() + size_of_val(watched), bytemuck::cast_slice(watched));
        let request = Request { used: start as u32 / 4, capacity: TRACE_BYTES as u32 / 4, ..request };
        let buffer = &mut traced.capture.memory.last_mut().expect("it was added").before;
        buffer[..start].copy_from_slice(&[bytemuck::bytes_of(&request), watched].concat());
        let mut memory = self.machine.run(&traced)?;
        let buffer = memory.pop().expect("it was added");
        memory.truncate(self.scene.capture.memory.len());
        Ok(Trace::read(self.scene, &self.twin, buffer, start, memory))
    }
}

fn has_atomics(twin: &Twin) -> bool {
    twin.steps.iter().any(|step| step.kind == StepKind::Update)
}

/// A trace has no step for what a whole group does, so each asynchronous copy becomes a loop in the first work-item.
fn with_plain_copies(source: &ProgramSource) -> ProgramSource {
    const MACROS: [&str; 3] = [
        "async_work_group_copy(to,from,count,event)=async_work_group_strided_copy(to,from,count,1,event)",
        "async_work_group_strided_copy(to,from,count,stride,event)=({ __auto_type clgdb_to = (to); __auto_type clgdb_from = (from); \
         size_t clgdb_count = (count), clgdb_stride = (stride); \
         bool clgdb_gathers = __builtin_types_compatible_p(__typeof__(clgdb_to), local __typeof__(((void)0, *clgdb_to)) *); \
         if (!(get_local_id(0) | get_local_id(1) | get_local_id(2))) for (size_t clgdb_at = 0; clgdb_at < clgdb_count; clgdb_at++) \
         clgdb_to[clgdb_at * (clgdb_gathers ? 1 : clgdb_stride)] = clgdb_from[clgdb_at * (clgdb_gathers ? clgdb_stride : 1)]; (event_t)0; })",
        "wait_group_events(count,events)=barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
    ];
    let mut changed = source.clone();
    for unit in changed.units.iter_mut().filter(|_| source.mentions("async_work_group")) {
        unit.options.extend(MACROS.map(|definition| format!(" -D \"{definition}\"")));
    }
    changed
}

fn add_buffer(capture: &mut clgdb_capture::Capture, before: Bytes) -> Argument {
    let (manifest, size) = (&mut capture.manifest, before.len() as u64);
    let object = ObjectId { kind: ObjectKind::Buffer, number: u32::MAX.into() };
    manifest.regions.push(View {
        object,
        stretch: manifest.stretches.len(),
        offset: 0,
        size,
        access: Access::ReadWrite,
    });
    manifest.stretches.push(Stretch { size, address: None });
    capture.memory.push(Contents { before, after: None, unwritten: Vec::new() });
    Argument::Pointer(Address { region: manifest.regions.len() - 1, offset: 0 })
}

fn extra_argument(
    capture: &mut clgdb_capture::Capture,
    twin: &Twin,
    extra: Extra,
) -> Result<Argument, String> {
    let (manifest, word) = (&capture.manifest, |word: u32| Argument::Value(word.to_ne_bytes().into()));
    let given = match extra {
        Extra::Extent { parameter } | Extra::Sampler { parameter } | Extra::Image { parameter } => {
            &manifest.arguments[parameter]
        }
        _ => &Argument::Null,
    };
    let extent = |extent: Extent| Argument::Value(bytemuck::bytes_of(&extent).into());
    Ok(match (extra, given) {
        (Extra::Log, _) => add_buffer(capture, Bytes::zeros(twin.log_size() as u64)?),
        (Extra::Allocations, _) => {
            add_buffer(capture, Bytes::copy_of(bytemuck::cast_slice(&allocation_table([])))?)
        }
        (Extra::Launch, _) => word(0),
        (Extra::Trace, _) => Argument::Null,
        (Extra::Extent { .. }, Argument::Pointer(at)) => {
            extent(Extent::new(manifest.regions[at.region].size, at.offset, Access::ReadWrite))
        }
        (Extra::Extent { .. }, Argument::Local(size)) => extent(Extent::new(*size, 0, Access::ReadWrite)),
        (Extra::Extent { .. }, _) => extent(Extent::NULL),
        (Extra::Sampler { .. }, Argument::Sampler(sampler)) => word(SamplerModes::of(*sampler).0),
        (Extra::Image { parameter }, Argument::Image { layout, .. }) => word(image_word(parameter, layout)),
        _ => return Err(format!("the kernel cannot be traced: its twin needs {extra:?}")),
    })
}
