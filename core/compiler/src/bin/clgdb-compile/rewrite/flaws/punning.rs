//! `aliasing`: a private variable is written as one type and read as another. A compiler may take the two accesses
//! to be unrelated, and reorder them or drop the write.
//!
//! A vector counts as its lanes, and the sign does not matter. An access is blamed only if its type is foreign to every
//! variable that its pointer can lead to.

use clgdb_kernel_abi::manifest::{Declaration, Flaw, Space};
use clgdb_model::finding::{Kind, Severity};
use clgdb_model::types::{Scalar, Type as Declared};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::{Op, Shape, Type, Value, base_of};
use crate::marks::{DECLARATION, MAY_ALIAS};
use crate::rewrite::uses::is_pointer_variable;

/// For a program with the attribute `may_alias`, which leaves no trace in the IR.
pub fn allow(function: Value) {
    let code = function.instructions().into_iter();
    code.filter(|it| it.op() == Op::Alloca).for_each(|variable| _ = variable.marked(MAY_ALIAS));
}

struct Access {
    instruction: Value,
    scalar: Scalar,
    writes: bool,
    variables: Vec<Value>,
}

pub fn find(code: &[Value]) -> Vec<(Value, Flaw)> {
    let mut known = FxHashMap::default();
    let accesses: Vec<_> = code.iter().filter_map(|instruction| access(*instruction, &mut known)).collect();
    let mut uses = FxHashMap::<Value, Vec<(Scalar, bool)>>::default();
    for access in &accesses {
        for variable in &access.variables {
            let (all, own) = (uses.entry(*variable).or_default(), (access.scalar, access.writes));
            all.extend((!all.contains(&own)).then_some(own));
        }
    }
    let mut declarations = FxHashMap::default();
    let judge = |access: &Access| {
        let clash = |variable: &Value| {
            let is_rival = |(scalar, writes): &&(_, _)| *scalar != access.scalar && *writes != access.writes;
            let rival = uses[variable].iter().find(is_rival)?.0;
            let declaration =
                declarations.entry(*variable).or_insert_with(|| declaration_of(*variable)).as_ref()?;
            is_foreign(access, &declaration.ty).then(|| flaw(access, declaration, rival))
        };
        let flaws: Vec<_> = access.variables.iter().map(clash).collect::<Option<_>>()?;
        Some((access.instruction, flaws.into_iter().next()?))
    };
    accesses.iter().filter_map(judge).collect()
}

/// `known` has the variables behind the pointers that were seen before.
fn access(instruction: Value, known: &mut FxHashMap<Value, Option<Vec<Value>>>) -> Option<Access> {
    let (pointer, value, writes) = match instruction.op() {
        Op::Load => (instruction.operand(0), instruction, false),
        Op::Store => (instruction.operand(1), instruction.operand(0), true),
        _ => return None,
    };
    let scalar = scalar_of(value.ty().lane())?;
    let base = Some(base_of(pointer))
        .filter(|_| matches!(pointer.space(), Some(Space::Private | Space::Generic)))?;
    let variables = match base.op() {
        Op::Alloca => vec![base],
        Op::Load => known.entry(base.operand(0)).or_insert_with(|| variables_behind(base)).clone()?,
        _ => variables_behind(base)?,
    };
    Some(Access { instruction, scalar, writes, variables })
}

/// Integers count as signed. Gives nothing for a `char`, which may reach any object.
fn scalar_of(lane: Type) -> Option<Scalar> {
    let by_width = match lane.shape() {
        Shape::Integer { .. } => [Scalar::Short, Scalar::Int, Scalar::Long],
        Shape::Float => [Scalar::Half, Scalar::Float, Scalar::Double],
        _ => return None,
    };
    by_width.into_iter().find(|scalar| 8 * scalar.size() == u64::from(lane.lane_bits()))
}

/// The private variables that a pointer may lead to. Gives nothing if it may lead elsewhere.
fn variables_behind(pointer: Value) -> Option<Vec<Value>> {
    let (mut pending, mut seen, mut variables) = (vec![pointer], FxHashSet::default(), Vec::new());
    while let Some(pointer) = pending.pop().map(base_of) {
        match pointer.op() {
            Op::Load if !seen.insert(pointer.operand(0)) => {}
            Op::Load if is_pointer_variable(pointer.operand(0)) => {
                let stores = pointer.operand(0).users().into_iter().filter(|user| user.op() == Op::Store);
                pending.extend(stores.map(|store| store.operand(0)));
            }
            _ if pointer.is_zero() => {}
            Op::Alloca if variables.contains(&pointer) => {}
            Op::Alloca => variables.push(pointer),
            Op::Load => return None,
            _ if !seen.insert(pointer) => {}
            Op::Phi => pending.extend(pointer.operands()),
            Op::Select => pending.extend(&pointer.operands()[1..]),
            _ => pending.extend(arguments_for(pointer)?),
        }
    }
    Some(variables)
}

/// What the callers give for a parameter.
fn arguments_for(parameter: Value) -> Option<Vec<Value>> {
    let function = parameter.parameter_of().filter(|function| !function.is_kernel())?;
    let place = function.parameters().iter().position(|it| *it == parameter)?;
    let argument =
        |call: Value| (call.callee() == Some(function)).then(|| call.arguments().get(place).copied())?;
    function.users().into_iter().map(argument).collect()
}

fn declaration_of(variable: Value) -> Option<Declaration> {
    serde_json::from_str(&variable.note(DECLARATION).filter(|_| !variable.has_mark(MAY_ALIAS))?).ok()
}

/// The scalars in a type, or nothing if some part is neither a number nor made of numbers.
fn scalars_in(ty: &Declared) -> Option<Vec<Scalar>> {
    match ty {
        Declared::Scalar(scalar) | Declared::Vector { element: scalar, .. } => Some(vec![*scalar]),
        Declared::Array { element, .. } => scalars_in(element),
        Declared::Struct { fields, .. } => {
            Some(fields.iter().map(|field| scalars_in(&field.ty)).collect::<Option<Vec<_>>>()?.concat())
        }
        Declared::Void | Declared::Pointer { .. } => None,
    }
}

fn is_alike(left: Scalar, right: Scalar) -> bool {
    (left.size(), left.is_float()) == (right.size(), right.is_float())
}

/// Bytes are left alone, since programs use an array of them as room for anything.
fn is_foreign(access: &Access, ty: &Declared) -> bool {
    let allows = |own: &Scalar| own.size() == 1 || is_alike(*own, access.scalar);
    scalars_in(ty).is_some_and(|scalars| !scalars.iter().any(allows))
        && !(holds_struct(ty) && crosses_call(access))
}

fn holds_struct(ty: &Declared) -> bool {
    match ty {
        Declared::Array { element, .. } => holds_struct(element),
        _ => matches!(ty, Declared::Struct { .. }),
    }
}

/// A calling convention may pass and return a small struct as one or two numbers of other types.
fn crosses_call(access: &Access) -> bool {
    if !access.writes {
        return access.instruction.users().iter().all(|user| matches!(user.op(), Op::Call | Op::Return));
    }
    let value = access.instruction.operand(0);
    value.parameter_of().is_some() || matches!(value.op(), Op::Call | Op::ExtractValue)
}

fn flaw(access: &Access, declaration: &Declaration, rival: Scalar) -> Flaw {
    let Declaration { name, ty, location } = declaration;
    let own = scalars_in(ty).into_iter().flatten().find(|own| is_alike(*own, rival));
    let spelled = |scalar: Scalar| {
        if scalar.is_float() { scalar.to_string() } else { format!("{scalar} or u{scalar}") }
    };
    let (here, there) = (spelled(access.scalar), own.map_or_else(|| spelled(rival), |own| own.to_string()));
    let (does, other) = if access.writes { ("written", "read") } else { ("read", "written") };
    let message = format!("{name} ({ty}) is {does} here as {here}, and {other} elsewhere as {there}");
    Flaw {
        severity: Severity::Warning,
        help: Some("a compiler may reorder accesses of different types: use a union, or as_type".into()),
        related: location.clone().map(|at| (format!("{name} is declared here"), at)),
        ..Flaw::new(Kind::Aliasing, message)
    }
}
