//! An access's offset as a polynomial, which can show that no other work-item has the same one.
//!
//! It is worked out modulo 2^32, where casts and overflows change nothing.

use std::collections::BTreeMap;

use clgdb_kernel_abi::device::races::Premises;
use clgdb_kernel_abi::symbols::source_name;
use rustc_hash::FxHashMap;

use super::pointers::{Displacement, cast_source};
use super::ranges::Ranges;
use crate::accesses::Access;
use crate::flow::Flow;
use crate::llvm::{Block, Op, Predicate, Shape, Value};
use crate::rewrite::lanes::lane_of;

/// How far back a value's operands are followed.
const DEPTH: u32 = 10;
const MOST_TERMS: usize = 16;
const WIDEST_STRIDE: i64 = 1 << 16;

/// The ids and sizes are those along the first axis.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Factor {
    /// The global id along the second axis, in a launch that has two.
    Row,
    GlobalId,
    GlobalSize,
    LocalId,
    GroupId,
    LocalSize,
    GlobalOffset,
    /// A value that is the same in the whole launch, by its number.
    Uniform(usize),
    Other(usize),
}

/// The coefficient of each product of factors.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(BTreeMap<Vec<Factor>, i32>);

impl Polynomial {
    fn term(factors: &[Factor], coefficient: i32) -> Polynomial {
        Polynomial::default().plus([(factors.to_vec(), coefficient)])
    }

    fn plus(mut self, terms: impl IntoIterator<Item = (Vec<Factor>, i32)>) -> Polynomial {
        for (mut factors, coefficient) in terms {
            factors.sort();
            let sum = self.0.entry(factors).or_default();
            *sum = sum.wrapping_add(coefficient);
        }
        self.0.retain(|_, coefficient| *coefficient != 0);
        self
    }

    fn times(&self, other: &Polynomial) -> Polynomial {
        Polynomial::default().plus(self.0.iter().flat_map(|(left, first)| {
            other
                .0
                .iter()
                .map(move |(right, second)| ([&left[..], right].concat(), first.wrapping_mul(*second)))
        }))
    }

    fn scaled(&self, by: i32) -> Polynomial {
        self.times(&Polynomial::term(&[], by))
    }

    /// Finds the global id in `get_group_id(0) * get_local_size(0) + get_local_id(0)`.
    fn with_global_id(mut self) -> Polynomial {
        let times = self.0.remove(&[Factor::GroupId, Factor::LocalSize][..]).unwrap_or(0);
        let parts = [(Factor::GlobalId, 1), (Factor::LocalId, -1), (Factor::GlobalOffset, -1)];
        self.plus(parts.map(|(factor, sign)| (vec![factor], times.wrapping_mul(sign))))
    }
}

/// Where an access goes: so far from a pointer that is not computed from another.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Address {
    pub root: Value,
    offset: Polynomial,
}

/// The bytes from `low` to `high` of the work-item's own slice of an object.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Slice {
    /// The id that tells the work-items apart, its stride, and what they all add to that.
    layout: (Factor, i64, Polynomial),
    low: i64,
    high: i64,
}

impl Slice {
    pub fn stride(&self) -> u64 {
        self.layout.1.unsigned_abs()
    }

    /// Whether two work-items never meet, if they start from one pointer and their slices span 2^32 bytes at most.
    pub fn is_apart_from(&self, other: &Slice) -> bool {
        self.layout == other.layout
            && self.high.max(other.high) - self.low.min(other.low) <= self.layout.1.abs()
    }
}

pub struct Indices<'a> {
    premises: &'a Premises,
    ranges: &'a Ranges,
    values: Vec<Value>,
    numbers: FxHashMap<Value, usize>,
    /// The first call of each work-item function, by its name and its axis.
    queries: FxHashMap<(String, i64), Value>,
    /// The values in the last address that are the global id.
    ids: Vec<Value>,
}

impl<'a> Indices<'a> {
    pub fn new(premises: &'a Premises, ranges: &'a Ranges) -> Self {
        let (values, numbers, queries, ids) = Default::default();
        Indices { premises, ranges, values, numbers, queries, ids }
    }

    pub fn address(&mut self, access: &Access) -> Address {
        self.ids.clear();
        let (mut root, mut offset) = (access.pointer(), self.displacement(&Displacement::of_access(access)));
        loop {
            root = match cast_source(root) {
                Some(source) => source,
                None if root.op() == Op::Gep => {
                    offset = offset.plus(self.displacement(&Displacement::of(root)).0);
                    root.operand(0)
                }
                None => return Address { root, offset },
            };
        }
    }

    /// `address` must be the last that was asked for.
    pub fn slice(
        &mut self,
        access: &Access,
        address: &Address,
        is_local: bool,
        flow: &Flow,
    ) -> Option<Slice> {
        let (block, is_even) = (access.instruction.block(), self.premises.has_even_groups);
        let is_common = |factor: &Factor| match factor {
            Factor::GlobalSize | Factor::GlobalOffset | Factor::Uniform(_) => true,
            Factor::LocalSize => is_local || is_even,
            other => is_local && *other == Factor::GroupId,
        };
        let (mut id, mut common, mut low, mut high) =
            (None, Polynomial::default(), 0, access.facts.size as i64);
        let (offset, mut pitch) = (address.offset.clone(), Polynomial::default());
        for (factors, coefficient) in if is_even { offset.with_global_id().0 } else { offset.0 } {
            let times = i64::from(coefficient);
            match factors[..] {
                [] => (low, high) = (low + times, high + times),
                [own @ Factor::GlobalId] | [own @ Factor::LocalId] => {
                    if id.replace((own, times)).is_some() || (own == Factor::LocalId && !is_local) {
                        return None;
                    }
                }
                [Factor::Other(number)] => {
                    let range = self.ranges.at(flow, self.values[number], block);
                    let [first, last] =
                        [range.low, range.high].map(|end| i16::try_from(end).ok().map(i64::from));
                    let (first, last) = (first? * times, last? * times);
                    (low, high) = (low + first.min(last), high + first.max(last));
                }
                [Factor::Row, ref others @ ..] if others.iter().all(is_common) => {
                    pitch.0.insert(others.to_vec(), coefficient);
                    common.0.insert(factors, coefficient);
                }
                _ if factors.iter().all(is_common) => _ = common.0.insert(factors, coefficient),
                _ => return None,
            }
        }
        let (id, stride) = id.filter(|(_, stride)| stride.abs() <= WIDEST_STRIDE)?;
        let is_unique = match self.premises.axes {
            1 => true,
            2 => {
                !is_local && self.widths(flow, block).iter().any(|width| width.scaled(stride as i32) == pitch)
            }
            _ => false,
        };
        is_unique.then_some(Slice { layout: (id, stride, common), low, high })
    }

    /// The work-item's own pixel, if `coordinates` tell it from all the others.
    pub fn own_pixel(&mut self, coordinates: Value) -> Option<Slice> {
        let mut lane = |at| match coordinates.ty().lanes() {
            Some(_) => lane_of(coordinates, at).map(|lane| self.of(lane, DEPTH)),
            None => (at == 0).then(|| self.of(coordinates, DEPTH)),
        };
        let (x, y) = (lane(0)?, lane(1));
        let follows = |coordinate: &Polynomial, id: Factor| {
            let is_common = |factor: &Factor| matches!(factor, Factor::GlobalSize | Factor::Uniform(_));
            coordinate.0.get(&[id][..]).is_some_and(|stride| stride.unsigned_abs() <= 16)
                && coordinate.0.keys().all(|factors| factors[..] == [id] || factors.iter().all(is_common))
        };
        let y = match self.premises.axes {
            1 => Polynomial::default(),
            2 => y.filter(|y| follows(y, Factor::Row))?,
            _ => return None,
        };
        let both = x.clone().plus(y.times(&Polynomial::term(&[Factor::Row], 1)).0);
        follows(&x, Factor::GlobalId).then_some(Slice {
            layout: (Factor::GlobalId, 1, both),
            low: 0,
            high: 1,
        })
    }

    /// Numbers that exceed the distance between any two global ids in `block`, as `width` does behind `if (x < width)`.
    /// Rows that are so far apart meet only where an index overflows.
    fn widths(&mut self, flow: &Flow, block: Block) -> Vec<Polynomial> {
        let tests: Vec<_> = self.ids.iter().flat_map(|id| self.ranges.conditions(flow, *id, block)).collect();
        let bounds = tests
            .into_iter()
            .filter(|(predicate, _)| matches!(predicate, Predicate::Less | Predicate::Below));
        bounds
            .map(|(_, bound)| self.of(bound, DEPTH))
            .chain([Polynomial::term(&[Factor::GlobalSize], 1)])
            .collect()
    }

    fn displacement(&mut self, displacement: &Displacement) -> Polynomial {
        let start = Polynomial::term(&[], displacement.constant as i32);
        let add = |sum: Polynomial, (index, stride): &(Value, u64)| {
            sum.plus(self.of(*index, DEPTH).scaled(*stride as i32).0)
        };
        displacement.terms.iter().fold(start, add)
    }

    fn of(&mut self, value: Value, depth: u32) -> Polynomial {
        if let Some(constant) = value.as_integer() {
            return Polynomial::term(&[], constant as i32);
        }
        let computed = (depth > 0 && is_wide(value)).then(|| self.computed(value, depth - 1)).flatten();
        let computed = computed.filter(|it| it.0.len() <= MOST_TERMS);
        let polynomial = computed.unwrap_or_else(|| Polynomial::term(&[self.factor(value)], 1));
        self.ids.extend((polynomial == Polynomial::term(&[Factor::GlobalId], 1)).then_some(value));
        polynomial
    }

    fn computed(&mut self, value: Value, depth: u32) -> Option<Polynomial> {
        let mut operand = |index| self.of(value.operand(index), depth);
        Some(match value.op() {
            Op::SExt | Op::ZExt | Op::Trunc if is_wide(value.operand(0)) => operand(0),
            Op::Add => operand(0).plus(operand(1).0),
            Op::Sub => operand(0).plus(operand(1).scaled(-1).0),
            Op::Mul => operand(0).times(&operand(1)),
            Op::Shl => {
                operand(0).scaled(1 << value.operand(1).as_integer().filter(|by| (0..31).contains(by))?)
            }
            _ => return None,
        })
    }

    fn factor(&mut self, mut value: Value) -> Factor {
        if let Some((name, axis)) = query(value) {
            match (name.as_str(), axis) {
                ("get_global_id", 0) => return Factor::GlobalId,
                ("get_global_id", 1) if self.premises.axes == 2 => return Factor::Row,
                ("get_global_size", 0) => return Factor::GlobalSize,
                ("get_local_id", 0) => return Factor::LocalId,
                ("get_group_id", 0) => return Factor::GroupId,
                ("get_local_size", 0) => return Factor::LocalSize,
                ("get_global_offset", 0) => return Factor::GlobalOffset,
                _ => value = *self.queries.entry((name, axis)).or_insert(value),
            }
        }
        let number = *self.numbers.entry(value).or_insert_with(|| {
            self.values.push(value);
            self.values.len() - 1
        });
        if is_uniform(value, self.premises.axes, DEPTH) {
            Factor::Uniform(number)
        } else {
            Factor::Other(number)
        }
    }
}

fn is_wide(value: Value) -> bool {
    matches!(value.ty().shape(), Shape::Integer { bits: 32.. })
}

/// The name and the axis of a call of a work-item function.
fn query(call: Value) -> Option<(String, i64)> {
    let symbol = call.callee().filter(|callee| callee.is_declaration())?.name();
    let [axis] = call.arguments()[..] else { return None };
    let (name, families) =
        (source_name(&symbol), ["get_global_", "get_local_", "get_group_", "get_num_groups"]);
    Some((name.into(), axis.as_integer()?)).filter(|_| families.iter().any(|family| name.starts_with(family)))
}

fn is_uniform(value: Value, axes: usize, depth: u32) -> bool {
    match (value.parameter_of(), query(value)) {
        (Some(function), _) => function.is_kernel() && value.space().is_none(),
        (_, Some((name, axis))) => {
            axis >= axes as i64 || !(name.ends_with("_id") || name == "get_local_size")
        }
        _ if value.op().is_binary() || value.op().is_cast() => {
            depth > 0 && value.operands().into_iter().all(|operand| is_uniform(operand, axes, depth - 1))
        }
        _ => value.as_integer().is_some(),
    }
}
