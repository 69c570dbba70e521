//! Reads a trace, and puts its events into the source's words.

use clgdb_capture::Bytes;
use clgdb_kernel_abi::device::races::PIXEL_BYTES;
use clgdb_kernel_abi::device::trace::{Entry, Request, Step, StepKind};
use clgdb_kernel_abi::device::{Object, Twin};
use clgdb_model::launch::{Argument, ImageLayout, NdRange};
use clgdb_model::number::Number;
use clgdb_model::parts::parts;
use clgdb_model::program::ParameterKind;
use clgdb_model::stepping::Id;
use clgdb_model::text::joined;
use clgdb_model::types::{Scalar, Type};
use clgdb_protocol::history::NamedItem;

use crate::difference::Spot;
use crate::scene::Scene;

/// What holds the value that an event reads or writes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Holder {
    /// One of [`Step::variable`].
    Register(usize),
    /// One of the twin's variables.
    Variable(usize),
    /// The local memory of this parameter.
    Local(usize),
    Stretch(usize),
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Event {
    pub step: usize,
    pub item: Id,
    pub holder: Holder,
    /// In the holder.
    pub offset: u64,
    pub size: u64,
    /// The parameter that the pointer came from, and the distance from its argument; in an image, the pixel's index.
    through: Option<(usize, i64)>,
    value_at: usize,
}

pub struct Trace<'a> {
    pub scene: &'a Scene,
    pub twin: &'a Twin,
    pub events: Vec<Event>,
    /// Whether there was room for all.
    pub is_complete: bool,
    /// What the run has left, by stretch.
    pub memory: Vec<Bytes>,
    buffer: Bytes,
}

fn linear(place: [u64; 3], [width, height, _]: [u64; 3]) -> u64 {
    (place[2] * height + place[1]) * width + place[0]
}

fn place(index: u64, [width, height, _]: [u64; 3]) -> [u64; 3] {
    [index % width, index / width % height, index / width / height]
}

fn group_size(range: &NdRange, group: [u64; 3]) -> [u64; 3] {
    [0, 1, 2].map(|axis| {
        range.local[axis].min(range.global[axis].saturating_sub(group[axis] * range.local[axis])).max(1)
    })
}

/// The linear index of a work-item's group, and its own there.
pub fn indices(range: &NdRange, item: Id) -> Option<(u32, u32)> {
    let from_start = range.contains(item).then(|| [0, 1, 2].map(|axis| item[axis] - range.offset[axis]))?;
    let group = [0, 1, 2].map(|axis| from_start[axis] / range.local[axis]);
    let own = [0, 1, 2].map(|axis| from_start[axis] % range.local[axis]);
    Some((linear(group, range.groups()) as u32, linear(own, group_size(range, group)) as u32))
}

/// The index of the pixel that has this byte.
pub fn pixel_at(layout: &ImageLayout, byte: u64) -> u64 {
    let steps = |axis: usize, rest: u64| {
        if layout.extent[axis] > 1 { rest / layout.pitch[axis - 1].max(1) } else { 0 }
    };
    let z = steps(2, byte);
    let y = steps(1, byte - z * layout.pitch[1]);
    linear(
        [(byte - z * layout.pitch[1] - y * layout.pitch[0]) / layout.pixel_size.max(1), y, z],
        layout.extent,
    )
}

/// The part of a `ty` that is at `offset` and has about `size` bytes, with the words that lead to it.
fn part_of(ty: &Type, offset: u64, size: u64) -> (String, Type) {
    let inner = match ty {
        _ if ty.size() <= size && offset == 0 && !matches!(ty, Type::Array { length: 1, .. }) => None,
        Type::Array { element, .. } if element.size() > 0 => {
            Some((format!("[{}]", offset / element.size()), (**element).clone(), offset % element.size()))
        }
        Type::Struct { fields, .. } => {
            (fields.iter().find(|it| (it.offset..it.offset + it.ty.size()).contains(&offset)))
                .map(|it| (format!(".{}", it.name), it.ty.clone(), offset - it.offset))
        }
        Type::Vector { element, .. } if element.size() == size => parts(ty)
            .into_iter()
            .find(|it| it.offset as u64 == offset)
            .map(|it| (it.path, Type::Scalar(*element), 0)),
        _ => None,
    };
    inner.map_or((String::new(), ty.clone()), |(step, inner, offset)| {
        let (rest, ty) = part_of(&inner, offset, size);
        (step + &rest, ty)
    })
}

fn numbers(ty: &Type, bytes: &[u8]) -> Vec<Number> {
    let held = parts(ty).into_iter().filter(|part| part.offset + part.scalar.size() as usize <= bytes.len());
    held.map(|part| Number::read(part.scalar, &bytes[part.offset..])).collect()
}

fn show_numbers(numbers: &[Number]) -> Option<String> {
    match numbers {
        [] => None,
        [only] => Some(only.to_string()),
        all => Some(format!("({})", joined(all, ", "))),
    }
}

pub fn show_value(ty: &Type, bytes: &[u8]) -> Option<String> {
    show_numbers(&numbers(ty, bytes))
}

impl<'a> Trace<'a> {
    /// The entries begin at `start`.
    pub fn read(
        scene: &'a Scene,
        twin: &'a Twin,
        buffer: Bytes,
        start: usize,
        memory: Vec<Bytes>,
    ) -> Trace<'a> {
        let request: Request = bytemuck::pod_read_unaligned(&buffer[..size_of::<Request>()]);
        let mut trace = Trace {
            scene,
            twin,
            events: Vec::new(),
            is_complete: request.used <= request.capacity,
            memory,
            buffer,
        };
        let mut at = start;
        while let Some(bytes) = trace.buffer.get(at..at + size_of::<Entry>()) {
            let entry: Entry = bytemuck::pod_read_unaligned(bytes);
            let Some(step) = twin.steps.get((entry.step as usize).wrapping_sub(1)) else { break };
            at += size_of::<Entry>();
            trace.events.push(trace.event(entry, step, at));
            at += step.ty.as_ref().map_or(0, Type::size).next_multiple_of(8) as usize;
        }
        trace
    }

    fn event(&self, entry: Entry, step: &Step, value_at: usize) -> Event {
        let (manifest, offset) = (&self.scene.capture.manifest, entry.offset);
        let (range, group) = (&manifest.range, place(entry.group.into(), manifest.range.groups()));
        let own = place(entry.item.into(), group_size(range, group));
        let item = [0, 1, 2].map(|axis| range.offset[axis] + group[axis] * range.local[axis] + own[axis]);
        let mut event = Event {
            step: entry.step as usize - 1,
            item,
            holder: Holder::Unknown,
            offset: offset as u64,
            size: step.bytes,
            through: None,
            value_at,
        };
        let in_region = |event: &mut Event, region: usize, offset: u64| {
            let view = &manifest.regions[region];
            if offset < view.size {
                (event.holder, event.offset) = (Holder::Stretch(view.stretch), view.offset + offset);
            }
        };
        match (step.variable, Object::from_code(entry.object)) {
            _ if step.kind == StepKind::Branch => {}
            (Some(register), _) => (event.holder, event.size) = (Holder::Register(register), 1),
            (_, Object::Variable(index)) => event.holder = Holder::Variable(index),
            (_, Object::Parameter(index)) => match manifest.arguments.get(index) {
                Some(Argument::Pointer(at)) => {
                    event.through = Some((index, offset.wrapping_sub(at.offset as i64)));
                    in_region(&mut event, at.region, offset as u64);
                }
                Some(Argument::Image { region, layout }) => {
                    (event.through, event.size) =
                        (Some((index, offset / PIXEL_BYTES as i64)), layout.pixel_size);
                    if let Ok(offset) = u64::try_from(offset) {
                        let [x, y, z] = place(offset / PIXEL_BYTES, layout.extent);
                        in_region(
                            &mut event,
                            *region,
                            x * layout.pixel_size + y * layout.pitch[0] + z * layout.pitch[1],
                        );
                    }
                }
                _ => (event.holder, event.through) = (Holder::Local(index), Some((index, offset))),
            },
            _ => {
                for (index, stretch) in manifest.stretches.iter().enumerate() {
                    if let Some(at) = stretch
                        .address
                        .and_then(|start| (offset as u64).checked_sub(start))
                        .filter(|at| *at < stretch.size)
                    {
                        (event.holder, event.offset) = (Holder::Stretch(index), at);
                    }
                }
            }
        }
        event
    }

    pub fn step(&self, event: &Event) -> &'a Step {
        &self.twin.steps[event.step]
    }

    pub fn writes(&self, event: &Event) -> bool {
        matches!(self.step(event).kind, StepKind::Write | StepKind::Update)
    }

    /// The index of the last event that writes any of these bytes. An atomic operation that finds the final value has not
    /// made it.
    pub fn last_write(&self, spot: Spot) -> Option<usize> {
        let finds_result = |event: &Event| {
            let result = self.memory[spot.stretch].get(event.offset as usize..).unwrap_or_default();
            self.step(event).kind == StepKind::Update
                && !self.bytes(event).is_empty()
                && result.starts_with(self.bytes(event))
        };
        self.events.iter().rposition(|event| self.writes_to(event, spot) && !finds_result(event))
    }

    pub fn last_write_by(&self, spot: Spot, item: Id) -> Option<usize> {
        self.events.iter().rposition(|event| event.item == item && self.writes_to(event, spot))
    }

    fn writes_to(&self, event: &Event, spot: Spot) -> bool {
        event.holder == Holder::Stretch(spot.stretch)
            && event.offset < spot.offset + spot.size
            && spot.offset < event.offset + event.size
            && self.writes(event)
    }

    pub fn item(&self, event: &Event) -> NamedItem {
        NamedItem { global_id: event.item, name: self.scene.capture.manifest.range.item_name(event.item) }
    }

    /// The variable, parameter or object. A temporary has no name.
    pub fn holder_name(&self, event: &Event) -> Option<String> {
        self.declared_name(event).filter(|name| !name.starts_with("clgdb_"))
    }

    fn declared_name(&self, event: &Event) -> Option<String> {
        match (event.through, event.holder) {
            (Some((parameter, _)), _) => Some(self.scene.signature.parameters.get(parameter)?.name.clone()),
            (_, Holder::Register(_)) => Some(self.step(event).declaration.as_ref()?.name.clone()),
            (_, Holder::Variable(index)) => {
                Some(self.twin.variables.get(index)?.declaration.as_ref()?.name.clone())
            }
            (_, Holder::Stretch(_)) => Some(self.view_of(event)?.object.to_string()),
            _ => None,
        }
    }

    fn view_of(&self, event: &Event) -> Option<&clgdb_capture::View> {
        let mut views = self.scene.capture.manifest.regions.iter();
        views.find(|view| {
            Holder::Stretch(view.stretch) == event.holder
                && (view.offset..view.offset + view.size).contains(&event.offset)
        })
    }

    /// What follows the holder's name, such as `[3].x`, and the type that the source gives that.
    pub fn path(&self, event: &Event) -> (String, Option<Type>) {
        let indexed = |element: &Type, distance: i64| {
            let stride = element.size().max(1) as i64;
            let (rest, ty) = part_of(element, distance.rem_euclid(stride) as u64, event.size);
            (format!("[{}]{rest}", distance.div_euclid(stride)), Some(ty))
        };
        let own = self.step(event).ty.clone().unwrap_or(Type::Scalar(Scalar::UChar));
        match (event.through, event.holder) {
            (Some((index, distance)), _) => match (
                self.scene.capture.manifest.arguments.get(index),
                self.scene.signature.parameters.get(index).map(|it| &it.kind),
            ) {
                (Some(Argument::Image { .. }), _) if distance < 0 => ("[border]".into(), None),
                (Some(Argument::Image { layout, .. }), _) => {
                    let axes = if layout.extent[2] > 1 { 3 } else { 2 };
                    (format!("[{}]", joined(&place(distance as u64, layout.extent)[..axes], ",")), None)
                }
                (_, Some(ParameterKind::Pointer { element, .. })) => indexed(element, distance),
                _ => (String::new(), None),
            },
            (_, Holder::Register(_)) => {
                (String::new(), self.step(event).declaration.as_ref().map(|it| it.ty.clone()))
            }
            (_, Holder::Variable(index)) => {
                match self.twin.variables.get(index).and_then(|it| it.declaration.as_ref()) {
                    Some(declaration) => {
                        let (path, ty) = part_of(&declaration.ty, event.offset, event.size);
                        (path, Some(ty))
                    }
                    None => (String::new(), None),
                }
            }
            (_, Holder::Stretch(_)) => {
                let (path, ty) =
                    indexed(&own, (event.offset - self.view_of(event).map_or(0, |view| view.offset)) as i64);
                (format!("{path} as {own}"), ty)
            }
            _ => (String::new(), None),
        }
    }

    pub fn name(&self, event: &Event) -> Option<String> {
        Some(self.holder_name(event)? + &self.path(event).0)
    }

    pub fn bytes(&self, event: &Event) -> &[u8] {
        let size = self.step(event).ty.as_ref().map_or(0, Type::size) as usize;
        self.buffer.get(event.value_at..event.value_at + size).unwrap_or_default()
    }

    /// None for a pointer, and for a block that is copied whole.
    pub fn numbers(&self, event: &Event) -> Vec<Number> {
        let Some(own) = &self.step(event).ty else { return Vec::new() };
        // The source's type tells only the sign: the access may have another.
        let floats = |ty: &Type| {
            parts(ty).iter().map(|part| (part.scalar.is_float(), part.scalar.size())).collect::<Vec<_>>()
        };
        let declared =
            self.path(event).1.filter(|ty| ty.size() == own.size() && floats(own).starts_with(&floats(ty)));
        numbers(declared.as_ref().unwrap_or(own), self.bytes(event))
    }

    /// What the event's memory held when the launch began.
    pub fn first_value(&self, event: &Event) -> Option<String> {
        let Holder::Stretch(stretch) = event.holder else { return None };
        show_value(
            &self.path(event).1?,
            self.scene.capture.memory[stretch].before.get(event.offset as usize..)?,
        )
    }

    pub fn value(&self, event: &Event) -> Option<String> {
        match self.step(event).ty {
            Some(Type::Scalar(Scalar::Bool)) => Some((self.bytes(event).first()? & 1 == 1).to_string()),
            _ => show_numbers(&self.numbers(event)),
        }
    }
}
