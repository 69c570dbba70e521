//! Names memory as the kernel's author would.

use std::ops::Range;

use clgdb_kernel_abi::manifest::Variable;
use clgdb_model::finding::Location;
use clgdb_model::launch::{ImageLayout, ImageShape};
use clgdb_model::object::ObjectId;
use clgdb_model::program::{Parameter, ParameterKind};
use clgdb_model::text::{byte_size, joined};
use clgdb_model::types::Type;

use crate::launch::Fault;

/// In bytes.
const MOST_SEARCHED: u64 = 4096;
const MOST_PARTS: usize = 4;

/// An object that the kernel accesses, with all that a message may say of it.
pub struct Subject<'a> {
    /// The variable or the parameter.
    pub name: String,
    /// `buffer#1`, or `the local array tile`.
    pub title: String,
    /// What the name is an array of; or its own type, if it is no array.
    pub(super) element: Option<&'a Type>,
    is_array: bool,
    /// The offset that the name points to.
    start: i64,
    pub(super) size: u64,
    declared: Option<Location>,
    object: Option<ObjectId>,
    /// Whether the host has chosen its size.
    pub(super) is_argument: bool,
    image: Option<ImageLayout>,
}

impl<'a> Subject<'a> {
    pub fn unnamed(title: String, size: u64) -> Subject<'a> {
        Subject {
            name: title.clone(),
            title,
            element: None,
            is_array: true,
            start: 0,
            size,
            declared: None,
            object: None,
            is_argument: false,
            image: None,
        }
    }

    pub fn variable(variable: &'a Variable) -> Subject<'a> {
        let Some(declaration) = &variable.declaration else {
            let result =
                variable.result_of.as_ref().map(|function| format!("the missing return value of {function}"));
            return Subject::unnamed(result.unwrap_or(format!("a {} value", variable.space)), variable.size);
        };
        let (element, noun) = match &declaration.ty {
            Type::Array { element, .. } => (&**element, "array"),
            other => (other, "variable"),
        };
        Subject {
            name: declaration.name.clone(),
            element: Some(element),
            is_array: noun == "array",
            declared: declaration.location.clone(),
            ..Subject::unnamed(format!("the {} {noun} {}", variable.space, declaration.name), variable.size)
        }
    }

    /// Memory that no parameter names.
    pub fn object(object: Option<ObjectId>, size: u64) -> Subject<'a> {
        Subject { object, ..Subject::unnamed(object.map(|id| id.to_string()).unwrap_or_default(), size) }
    }

    /// A pointer's argument points `offset` bytes into the object. Local memory has no object.
    pub fn argument(
        parameter: &'a Parameter,
        object: Option<ObjectId>,
        size: u64,
        offset: u64,
    ) -> Subject<'a> {
        let title = object
            .map_or_else(|| format!("the local memory given for {}", parameter.name), |id| id.to_string());
        let (element, start) = match &parameter.kind {
            ParameterKind::Pointer { element, .. } => {
                (Some(element).filter(|ty| ty.size() > 0), offset as i64)
            }
            _ => (None, 0),
        };
        Subject {
            name: parameter.name.clone(),
            title,
            element,
            start,
            is_argument: true,
            ..Subject::object(object, size)
        }
    }

    /// Its parts are then named as pixels.
    pub fn with_pixels(self, layout: ImageLayout) -> Subject<'a> {
        Subject { image: Some(layout), ..self }
    }

    /// `buffer#1 (250 x int)`.
    pub fn with_size(&self) -> String {
        let size = match self.element.filter(|element| element.size() > 0) {
            Some(element) if !self.is_array => element.to_string(),
            Some(element) if self.size.is_multiple_of(element.size()) => {
                format!("{} x {element}", self.size / element.size())
            }
            Some(element) => format!("{} bytes, {} x {element}", self.size, self.size / element.size()),
            None => byte_size(self.size),
        };
        format!("{} ({size})", self.title)
    }

    /// `out[3].pos.x`: the largest part at `offset` that has at most `size` bytes.
    pub fn part(&self, offset: i64, size: u64) -> String {
        match &self.image {
            Some(layout) => format!("{} of {}", pixel(layout, pixel_at(layout, offset as u64)), self.name),
            None => self.path(offset, &|ty| ty.size() <= size).0,
        }
    }

    /// The part at `offset`, going inwards until `is_it`, and whether that was reached.
    pub fn path(&self, offset: i64, is_it: &dyn Fn(&Type) -> bool) -> (String, bool) {
        let (offset, name) = (offset.wrapping_sub(self.start), &self.name);
        let Some(element) =
            self.element.filter(|ty| ty.size() > 0 && (self.is_array || (offset as u64) < self.size))
        else {
            return (format!("byte {offset} of {name}"), false);
        };
        let stride = element.size() as i64;
        let mut text =
            if self.is_array { format!("{name}[{}]", offset.div_euclid(stride)) } else { name.clone() };
        let (mut ty, mut rest) = (element.clone(), offset.rem_euclid(stride) as u64);
        while rest != 0 || !is_it(&ty) {
            let Some((step, inner, start)) = step_inwards(&ty, rest) else {
                return (if rest == 0 { text } else { format!("byte {rest} of {text}") }, false);
            };
            (text, ty, rest) = (text + &step, inner, rest - start);
        }
        (text, true)
    }

    /// The first few lanes, fields or elements that lie outside all the `ranges`. Padding has no name.
    pub fn parts_outside(&self, ranges: &[Range<u64>]) -> Vec<String> {
        let is_leaf = |ty: &Type| matches!(ty, Type::Scalar(_) | Type::Pointer { .. });
        let offsets = (0..self.size.min(MOST_SEARCHED)).filter(|at| !ranges.iter().any(|it| it.contains(at)));
        let leaves = offsets.map(|offset| self.path(offset as i64, &is_leaf));
        leaves.filter_map(|(name, is_leaf)| is_leaf.then_some(name)).take(MOST_PARTS).collect()
    }

    /// Points the fault at where the object was made.
    pub fn named_in(&self, mut fault: Fault) -> Fault {
        fault.finding.variable = Some(self.name.clone());
        fault.objects.extend(self.object);
        fault.related(format!("{} is declared here", self.name), self.declared.clone())
    }
}

/// How many coordinates name a pixel.
pub(super) fn axes(layout: &ImageLayout) -> usize {
    match layout.shape {
        ImageShape::Line | ImageShape::LineBuffer => 1,
        ImageShape::LineArray | ImageShape::Plane => 2,
        ImageShape::PlaneArray | ImageShape::Volume => 3,
    }
}

/// `pixel (3,1)`.
pub(super) fn pixel(layout: &ImageLayout, coordinates: [i32; 3]) -> String {
    format!("pixel ({})", joined(&coordinates[..axes(layout)], ","))
}

fn pixel_at(layout: &ImageLayout, mut offset: u64) -> [i32; 3] {
    let (steps, mut coordinates) = ([layout.pixel_size, layout.pitch[0], layout.pitch[1]], [0; 3]);
    for axis in (0..axes(layout)).rev().filter(|axis| steps[*axis] > 0) {
        (coordinates[axis], offset) = ((offset / steps[axis]) as i32, offset % steps[axis]);
    }
    coordinates
}

/// The member of `ty` that holds the byte at `offset`: how it is written, its type and its offset.
fn step_inwards(ty: &Type, offset: u64) -> Option<(String, Type, u64)> {
    match ty {
        Type::Array { element, .. } => {
            let index = offset.checked_div(element.size())?;
            Some((format!("[{index}]"), (**element).clone(), index * element.size()))
        }
        Type::Vector { element, lanes } => {
            let lane = Some(offset / element.size()).filter(|lane| *lane < u64::from(*lanes))?;
            let name =
                if *lanes <= 4 { ["x", "y", "z", "w"][lane as usize].into() } else { format!("s{lane:x}") };
            Some((format!(".{name}"), Type::Scalar(*element), lane * element.size()))
        }
        Type::Struct { fields, .. } => {
            let field = fields
                .iter()
                .find(|field| (field.offset..field.offset + field.ty.size()).contains(&offset))?;
            Some((
                if field.name.is_empty() { String::new() } else { format!(".{}", field.name) },
                field.ty.clone(),
                field.offset,
            ))
        }
        _ => None,
    }
}
