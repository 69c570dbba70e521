//! The runtime's inline half, as IR: the work-item functions, and the fast paths of the guards.
//!
//! The files in `prelude/` name the fields of the runtime's structs as `${Struct.field}`.

use std::fmt::Write;
use std::mem::offset_of;

use clgdb_kernel_abi::group::Group;
use clgdb_kernel_abi::item::ItemHeader;
use clgdb_kernel_abi::manifest::Space;
use clgdb_kernel_abi::object::Object;
use clgdb_kernel_abi::sieve::{Class, SEVERAL, Sieve, Stretch};
use clgdb_sys::codegen::TRIPLE;

use crate::debug_info::metadata::quoted;
use crate::llvm::{Builder, Type, Value};

pub const ITEM: &str = "clgdb.item";
/// What [`ITEM`] calls, which is left once the prelude has been inlined.
pub const HOST_ITEM: &str = "__clgdb_item";
pub const FRAME: &str = "clgdb.frame";
pub const ARGUMENT: &str = "clgdb.argument";
pub const COPY_ARGUMENT: &str = "clgdb.copy_argument";
pub const DESCRIPTOR: &str = "clgdb.descriptor";
pub const PASSING: &str = "clgdb.passing";
pub const PRIVATE_SHADOW: &str = "clgdb.private_shadow";
pub const GUARD_VARIABLE: &str = "clgdb.guard_variable";
pub const GUARD_INDEX: &str = "clgdb.guard_index";
pub const USE: &str = "clgdb.use";
pub const DIVIDE: &str = "clgdb.divide";
pub const OVERFLOW: &str = "clgdb.overflow";
/// Starts the names of the calls that stand for a quotient, or another result that may be spoilt, until shadows are made.
pub const QUOTIENT: &str = "clgdb.quotient.";
pub const WATCH_FLOAT: &str = "clgdb.watch_float";
pub const WATCH_TRAP: &str = "clgdb.watch_trap";
pub const WATCH_IMAGE: &str = "clgdb.watch_image";
/// What the group loop calls for each work-item.
pub const ONE_ITEM: &str = "clgdb.one_item";
const OBJECT: &str = "clgdb.object.";

const COMMON: &str = include_str!("prelude/common.ll");
const WORK_ITEM: &str = include_str!("prelude/work_item.ll");
const GUARD: &str = include_str!("prelude/guard.ll");
const GUARD_SIEVE: &str = include_str!("prelude/guard_sieve.ll");
const SIEVE: &str = include_str!("prelude/sieve.ll");
const GROUP_LOOP: &str = include_str!("prelude/group_loop.ll");

/// The work-item functions that only read one of the group's arrays.
const BY_AXIS: [(&str, usize); 6] = [
    ("get_global_offset", offset_of!(Group, offset)),
    ("get_global_size", offset_of!(Group, global_size)),
    ("get_enqueued_local_size", offset_of!(Group, enqueued_size)),
    ("get_num_groups", offset_of!(Group, groups)),
    ("get_group_id", offset_of!(Group, id)),
    ("get_local_size", offset_of!(Group, size)),
];

const NUMBERS: &[(&str, usize)] = &[
    ("Item.local_id", offset_of!(ItemHeader, local_id)),
    ("Item.index", offset_of!(ItemHeader, index)),
    ("Item.group", offset_of!(ItemHeader, group)),
    ("Item.site", offset_of!(ItemHeader, site)),
    ("Item.shadow_distance", offset_of!(ItemHeader, shadow_distance)),
    ("Item.frames", offset_of!(ItemHeader, frames)),
    ("Group.dimensions", offset_of!(Group, dimensions)),
    ("Group.origin", offset_of!(Group, origin)),
    ("Group.sub_group_size", offset_of!(Group, sub_group_size)),
    ("Group.objects", offset_of!(Group, objects)),
    ("Group.arguments", offset_of!(Group, arguments)),
    ("Group.zeros", offset_of!(Group, zeros)),
    ("Group.passing", offset_of!(Group, passing)),
    ("Object.bytes", size_of::<Object>()),
    ("Object.sieve", offset_of!(Object, sieve)),
    ("Sieve.settled.start", offset_of!(Sieve, settled.start)),
    ("Sieve.settled.end", offset_of!(Sieve, settled.end)),
    ("Sieve.accessed", offset_of!(Sieve, accessed)),
    ("Sieve.claimed.end", offset_of!(Sieve, claimed.end)),
    ("Sieve.owner", offset_of!(Sieve, owner)),
    ("Sieve.owned_from", offset_of!(Sieve, owned_from)),
    ("Sieve.cells", offset_of!(Sieve, cells)),
    ("Sieve.stamped_bytes", offset_of!(Sieve, stamped_bytes)),
    ("Sieve.group_time", offset_of!(Sieve, group_time)),
    ("Sieve.time", offset_of!(Sieve, time)),
    ("Stretch.bytes", size_of::<Stretch>()),
    ("Stretch.start", offset_of!(Stretch, start)),
    ("Stretch.end", offset_of!(Stretch, end)),
    ("Stretch.limit", offset_of!(Stretch, limit)),
    ("Class.read", Class::Read as usize),
    ("Class.write", Class::Write as usize),
    ("Class.update", Class::Update as usize),
    ("several", SEVERAL as usize),
];

fn symbol_by_axis(name: &str) -> String {
    format!("_Z{}{name}j", name.len())
}

pub fn defines(symbol: &str) -> bool {
    symbol.starts_with("clgdb.")
        || WORK_ITEM.contains(&format!("@{symbol}("))
        || BY_AXIS.iter().any(|(name, _)| symbol_by_axis(name) == symbol)
}

/// The base of the worker's object `index`.
pub fn object_address(build: &Builder, index: usize, ty: Type) -> Value {
    build.call_named(&format!("{OBJECT}{}", ty.space().unwrap_or(0)), ty, &[Value::i32(index as u32)])
}

/// The index, if `instruction` is an [`object_address`].
pub fn object_index(instruction: Value) -> Option<usize> {
    instruction
        .callee_name()
        .starts_with(OBJECT)
        .then(|| instruction.operand(0).as_integer()?.try_into().ok())?
}

pub fn guard_name(space: Space, writes: bool) -> String {
    format!("clgdb.guard.{space}.{}", if writes { "write" } else { "read" })
}

/// How the prelude is to fit one module.
pub struct Form {
    /// LLVM's.
    pub version: u32,
    pub inlines_guards: bool,
    pub has_sieves: bool,
    pub inlines_sieves: bool,
    /// As in the manifest.
    pub local_grain: u32,
    /// The name of the entry that runs [`ONE_ITEM`] for a whole group.
    pub group_loop: Option<String>,
}

pub fn text(form: &Form) -> String {
    let sieves = if form.has_sieves { SIEVE } else { "" };
    let mut text = format!("target triple = \"{TRIPLE}\"\n{COMMON}{WORK_ITEM}{sieves}");
    for (name, field) in BY_AXIS {
        let body = format!("%value = call i64 @clgdb.by_axis(i64 {field}, i32 %axis)\n  ret i64 %value");
        _ = writeln!(text, "define i64 @{}(i32 %axis) alwaysinline {{\n  {body}\n}}", symbol_by_axis(name));
    }
    for space in [Space::Private, Space::Global, Space::Constant, Space::Local, Space::Generic] {
        let pointer = format!("ptr addrspace({})", space as u32);
        let body = format!("%base = load {pointer}, ptr %object, !invariant.load !0\n  ret {pointer} %base");
        let head = format!("define {pointer} @{OBJECT}{}(i32 %index) alwaysinline", space as u32);
        _ = writeln!(text, "{head} {{\n  %object = call ptr @{DESCRIPTOR}(i32 %index)\n  {body}\n}}");
        text.extend([false, true].map(|writes| guard(space, writes, &pointer, form)));
    }
    text.extend(
        form.group_loop.as_ref().map(|entry| GROUP_LOOP.replace("${entry}", &quoted(entry.as_bytes()))),
    );
    let inlining = |is_inlined| if is_inlined { "alwaysinline nounwind" } else { "noinline nounwind" };
    let text = text
        .replace("${guard}", inlining(form.inlines_guards))
        .replace("${sieve}", inlining(form.inlines_sieves || !form.inlines_guards))
        .replace("${no_memory}", if form.version < 16 { "readnone" } else { "memory(none)" })
        .replace("${grain}", &form.local_grain.to_string())
        .replace("${grain.mask}", &((1u64 << form.local_grain) - 1).to_string());
    NUMBERS
        .iter()
        .fold(text, |text, (name, offset)| text.replace(&format!("${{{name}}}"), &offset.to_string()))
}

fn guard(space: Space, writes: bool, pointer: &str, form: &Form) -> String {
    let limit = match (space, writes) {
        (Space::Private, _) => offset_of!(Object, private_limit),
        (_, true) => offset_of!(Object, write_limit),
        (_, false) => offset_of!(Object, read_limit),
    };
    let beside = |place| format!("call ptr @{PRIVATE_SHADOW}(ptr %item, ptr {place})");
    let zeros = "call ptr @clgdb.zeros(ptr %item, i64 %size)";
    let (bits, tags) = match space {
        Space::Private => (beside("%pointer"), beside("%fast_bits")),
        _ => (zeros.into(), zeros.into()),
    };
    let slow_tags = match space {
        Space::Private | Space::Generic => {
            "call ptr @clgdb.tags(ptr %item, i64 %address, ptr %slow_bits, i64 %size)"
        }
        _ => "getelementptr i8, ptr %slow_bits, i64 %size",
    };
    // A private variable's descriptor is filled while the kernel runs.
    let constancy =
        if matches!(space, Space::Private | Space::Generic) { "" } else { ", !invariant.load !0" };
    let sieved_space =
        Some(space).filter(|it| form.has_sieves && !matches!(it, Space::Private | Space::Generic));
    // With the checks on, most writes and all of local memory are watched.
    let is_likely_free = sieved_space.is_none() || !(writes || space == Space::Local);
    let text = GUARD.replace("${name}", &guard_name(space, writes)).replace("${pointer}", pointer);
    let ask_sieve =
        sieved_space.map_or("br label %slow".into(), |it| GUARD_SIEVE.replace("${space}", &it.to_string()));
    text.replace("${ask_sieve}", &ask_sieve)
        .replace("${limit}", &limit.to_string())
        .replace("${bits}", &bits)
        .replace("${tags}", &tags)
        .replace("${slow_tags}", slow_tags)
        .replace("${constancy}", constancy)
        .replace("${odds}", if is_likely_free { ", !prof !2" } else { "" })
}
