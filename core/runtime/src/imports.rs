//! The host functions that compiled code calls, by name.

use std::sync::LazyLock;

use clgdb_kernel_abi::counts;
use clgdb_kernel_abi::fences::{Order, Scope, with_scope};
use clgdb_kernel_abi::object::Object;
use clgdb_kernel_abi::symbols::{BarrierScope, SYNC, barrier_scope};
use rustc_hash::FxHashMap;

use crate::builtins;
pub use crate::checks::access::CheckedAddress;
use crate::checks::access::{Access, space_of, string_at};
use crate::checks::race::Fence;
use crate::checks::{Item, arithmetic, barriers, bounds, flaws, images, uninitialized};
use crate::execution::ItemStatus;
use crate::panics::caught;

fn barrier_named(symbol: &str) -> Option<*const ()> {
    barrier_scope(symbol).map(|scope| match scope {
        BarrierScope::WorkGroup if symbol.ends_with("memory_scope") => scoped_barrier::<false> as _,
        BarrierScope::SubGroup if symbol.ends_with("memory_scope") => scoped_barrier::<true> as _,
        BarrierScope::WorkGroup => barrier as _,
        BarrierScope::SubGroup => sub_group_barrier as _,
    })
}

pub fn find(symbol: &str) -> Option<usize> {
    static NAMED: LazyLock<FxHashMap<&str, usize>> = LazyLock::new(|| {
        own()
            .into_iter()
            .chain(builtins::host_functions())
            .map(|(name, function)| (name, function as usize))
            .collect()
    });
    NAMED
        .get(symbol)
        .copied()
        .or_else(|| Some(barrier_named(symbol)? as usize))
        .or_else(|| clgdb_sys::linking::support_function(symbol))
}

/// The work-item whose compiled code has called.
#[inline(always)]
fn caller<'a>() -> &'a Item {
    // SAFETY: only compiled code reaches this module's functions. It runs after `Item::enter`, while the worker lives.
    unsafe { &*Item::current() }
}

/// Runs the body of a function that compiled code calls. A panic cannot unwind through a kernel, so it ends the launch.
///
/// # Safety
/// The caller must be on the stack of the thread's current work-item.
#[inline(always)]
pub unsafe fn shielded<T>(work: impl FnOnce() -> T) -> T {
    guarded(work)
}

#[inline(always)]
fn guarded<T>(work: impl FnOnce() -> T) -> T {
    caught(work).unwrap_or_else(|reason| caller().give_up(reason))
}

fn own() -> Vec<(&'static str, *const ())> {
    vec![
        ("__clgdb_item", item as _),
        ("__clgdb_access", access as _),
        ("__clgdb_access_variable", access_variable as _),
        ("__clgdb_bad_index", bad_index as _),
        ("__clgdb_store_pointer", store_pointer as _),
        ("__clgdb_untraced_pointer", untraced_pointer as _),
        ("__clgdb_end_variable", end_variable as _),
        ("__clgdb_load_pointer", load_pointer as _),
        ("__clgdb_use_unwritten", use_unwritten as _),
        ("__clgdb_divide_by_zero", divide_by_zero as _),
        ("__clgdb_trap_avoided", trap_avoided as _),
        ("__clgdb_overflow", overflow as _),
        ("__clgdb_not_finite", not_finite as _),
        ("__clgdb_fence", fence as _),
        ("__clgdb_poll", poll as _),
        ("__clgdb_keep_step", keep_step as _),
        (counts::COUNT, count as _),
        (counts::OBSERVE, observe as _),
        (counts::STEP, step as _),
        (counts::NEST, nest as _),
        (SYNC, sync as _),
        ("__clgdb_slot_get", slot_get as _),
        ("__clgdb_slot_shadow", slot_shadow as _),
        ("__clgdb_slot_set", slot_set as _),
        ("__clgdb_async_copy", async_copy as _),
        ("__clgdb_async_begin", async_begin as _),
        ("__clgdb_async_end", async_end as _),
        ("__clgdb_async_wait", async_wait as _),
        ("__clgdb_address_space", address_space as _),
        ("__clgdb_image_out_of_range", image_out_of_range as _),
        ("__clgdb_misuse_image", misuse_image as _),
        ("__clgdb_flaw", flaw as _),
        ("__clgdb_printf", printf as _),
    ]
}

extern "C" fn item() -> *const Item {
    Item::current()
}

extern "C" fn access(
    item: &Item,
    object: &Object,
    address: u64,
    site: u32,
    value: *const u8,
    value_shadow: *const u8,
) -> CheckedAddress {
    guarded(|| Access { value, value_shadow, ..Access::new(item, site, address) }.check(object))
}

extern "C" fn access_variable(
    item: &Item,
    base: u64,
    address: u64,
    site: u32,
    variable: u32,
) -> CheckedAddress {
    guarded(|| {
        let size = item.worker().run.kernel.manifest().variables[variable as usize].size;
        access(
            item,
            &Object::private(variable as usize, size, true).at(base),
            address,
            site,
            std::ptr::null(),
            std::ptr::null(),
        )
    })
}

extern "C" fn bad_index(item: &Item, object: &Object, array: u64, index: i64, site: u32) -> &'static Object {
    guarded(|| {
        bounds::report_index(&Access::new(item, site, array), object, index);
        &Object::REFUSED
    })
}

extern "C" fn store_pointer(item: &Item, object: &Object, address: u64) {
    guarded(|| {
        item.worker().checks.kept_pointers.borrow_mut().note_store(object, address);
    })
}

extern "C" fn untraced_pointer(item: &Item, address: u64) {
    guarded(|| {
        item.worker().checks.kept_pointers.borrow_mut().note_untraced(item, address);
    })
}

extern "C" fn end_variable(item: &Item, start: u64) {
    guarded(|| {
        item.worker().checks.kept_pointers.borrow_mut().end_variable(start);
    })
}

extern "C" fn load_pointer(item: &Item, address: u64) -> *const Object {
    guarded(|| item.worker().checks.kept_pointers.borrow().object_of_loaded(item, address))
}

extern "C" fn use_unwritten(tags: u64, site: u32) {
    guarded(|| uninitialized::report_use(caller(), site, &tags.to_le_bytes()))
}

extern "C" fn divide_by_zero(site: u32) -> u8 {
    guarded(|| uninitialized::quotient_tag(caller(), site))
}

extern "C" fn trap_avoided() {
    guarded(|| caller().worker().run.launch.make_final())
}

extern "C" fn overflow(left: i64, right: i64, site: u32) {
    guarded(|| arithmetic::report_signed_overflow(caller(), site, [left, right]))
}

extern "C" fn not_finite(
    result: f64,
    a: f64,
    b: f64,
    c: f64,
    d: f64,
    e: f64,
    f: f64,
    g: f64,
    h: f64,
    site: u32,
) {
    guarded(|| arithmetic::check_not_finite(caller(), site, result, &[a, b, c, d, e, f, g, h]))
}

extern "C" fn slot_shadow(item: &Item, slot: u32) -> *mut [u64; 2] {
    guarded(|| uninitialized::slot_shadow(item, slot))
}

extern "C" fn fence(flags: u32, order: u32, scope: u32, is_legacy: u32) {
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
    guarded(|| {
        let fence = Fence { flags, scope: Scope::of(Some(scope.into())), is_legacy: is_legacy != 0 };
        caller().worker().checks.races.pass_fence(caller(), fence, Order::of(Some(order.into())));
    })
}

extern "C" fn poll(value: u64) {
    guarded(|| {
        caller().poll(value);
    })
}

extern "C" fn keep_step() {
    guarded(|| {
        caller().give_way(ItemStatus::Ready);
    })
}

extern "C" fn count(counter: u32) {
    guarded(|| caller().count(counter as usize))
}

extern "C" fn observe(counter: u32, value: u64) {
    guarded(|| caller().observe(counter as usize, value))
}

extern "C" fn step(position: u32) {
    guarded(|| caller().step(position))
}

extern "C" fn nest(change: i32) {
    guarded(|| caller().nest(change))
}

extern "C" fn barrier(fences: u32) {
    guarded(|| {
        barriers::wait(caller(), fences, false);
    })
}

extern "C" fn sub_group_barrier(fences: u32) {
    guarded(|| {
        barriers::wait(caller(), fences, true);
    })
}

extern "C" fn scoped_barrier<const IS_SUB_GROUP: bool>(fences: u32, scope: u32) {
    guarded(|| barriers::wait(caller(), with_scope(fences, scope), IS_SUB_GROUP))
}

/// `collective.cl` gives the meanings.
extern "C" fn sync(meeting: u32) {
    guarded(|| match meeting {
        0 | 1 => barriers::wait(caller(), 0, meeting == 1),
        _ => caller().shuffle(meeting.checked_sub(3)),
    })
}

extern "C" fn slot_get(slot: u32) -> u64 {
    guarded(|| caller().worker().slots.borrow().get(slot as usize).copied().unwrap_or(0))
}

extern "C" fn slot_set(slot: u32, value: u64) {
    guarded(|| {
        let mut slots = caller().worker().slots.borrow_mut();
        if slots.len() <= slot as usize {
            slots.resize(slot as usize + 1, 0);
        }
        slots[slot as usize] = value;
    })
}

extern "C" fn async_copy(to: u64, from: u64, count: u64, stride: u64, event: u64) -> u64 {
    guarded(|| barriers::start_copy(caller(), [to, from, count, stride, event]))
}

extern "C" fn async_begin() {
    guarded(|| barriers::begin_copy(caller().worker()))
}

extern "C" fn async_end(element_size: u64) {
    guarded(|| barriers::launch_copy(caller(), element_size))
}

extern "C" fn async_wait(event: u64) {
    guarded(|| {
        barriers::wait_for_copies(caller(), event);
    })
}

extern "C" fn address_space(address: u64) -> u32 {
    guarded(|| space_of(caller(), address) as u32)
}

extern "C" fn image_out_of_range(image: u64, x: i32, y: i32, z: i32, is_write: i32) {
    guarded(|| {
        images::report_pixel(caller(), image, [x, y, z], is_write != 0);
    })
}

extern "C" fn misuse_image(image: u64, sampler: u64, site: u32) {
    guarded(|| images::report_misuse(caller(), image, sampler, site))
}

extern "C" fn flaw(site: u32) {
    guarded(|| flaws::report_flaw(caller(), site))
}

#[repr(C)]
struct PrintArgument {
    bytes: *const u8,
    size: usize,
}

extern "C" fn printf(format: u64, arguments: *const PrintArgument, count: usize) -> i32 {
    guarded(|| {
        let item = caller();
        // SAFETY: compiled code has just filled the list, and all that it points to.
        let arguments: Vec<_> = unsafe {
            std::slice::from_raw_parts(arguments, count)
                .iter()
                .map(|one| std::slice::from_raw_parts(one.bytes, one.size))
                .collect()
        };
        let read_string = |address: usize| string_at(item, address as u64);
        let text = read_string(format as usize)
            .and_then(|format| builtins::printf::format(&format, &arguments, &read_string));
        if text.is_some_and(|text| item.worker().run.print(item.worker().group_index.get(), text)) {
            0
        } else {
            -1
        }
    })
}
