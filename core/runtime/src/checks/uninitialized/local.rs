//! Follows unwritten bits through local memory.

use clgdb_kernel_abi::manifest::Operation;

use super::tags::{ORIGIN_BITS, Shadow, first_of, is_clean, is_computed};
use super::{after_update, atomic_operands, is_exchange_in_doubt, offered, part_of};
use crate::checks::Access;

/// `offset` is in the worker's local memory. Returns whether the access has fetched a shadow.
#[inline(always)]
pub fn check(access: &Access, offset: usize) -> bool {
    let bits = part_of(&access.worker.checks.unwritten.local_bits, offset, access.facts.size);
    match (access.facts.operation, offered(access, 0)) {
        (Operation::Write, None) => match <&mut [u8; 4]>::try_from(&mut *bits) {
            Ok(word) => *word = [0; 4],
            Err(_) => bits.fill(0),
        },
        (_, None) if is_clean(bits) => {}
        (_, written) => return check_unwritten(access, offset, bits, written),
    }
    false
}

#[inline(never)]
fn check_unwritten(access: &Access, offset: usize, bits: &mut [u8], written: Option<Shadow>) -> bool {
    let (state, operation) = (&access.worker.checks.unwritten, access.facts.operation);
    let tags = part_of(&state.local_tags, offset, access.facts.size);
    // A write of a whole byte leaves its old tag behind.
    tags.iter_mut().zip(&*bits).filter(|(_, bits)| **bits == 0).for_each(|(tag, _)| *tag = 0);
    if operation != Operation::Write {
        let (old_bits, old_tags) = state.fetched(access.facts.size);
        old_bits.copy_from_slice(bits);
        old_tags.copy_from_slice(tags);
    }
    let computed_tag = |tags: &[u8]| written.map_or_else(|| first_of(tags), Shadow::first_tag) & ORIGIN_BITS;
    match operation {
        Operation::Read => return true,
        Operation::Update => {
            let (left, tag) = (after_update(access, bits), computed_tag(tags));
            bits.copy_from_slice(&left.to_le_bytes()[..tags.len()]);
            tags.iter_mut().zip(&*bits).for_each(|(own, bits)| *own = if *bits == 0 { 0 } else { tag });
        }
        Operation::CompareExchange if is_exchange_in_doubt(access, bits) => {
            bits.fill(u8::MAX);
            tags.fill(computed_tag(tags));
        }
        Operation::CompareExchange if matches!(atomic_operands(access, bits), [old, expected] if old.value != expected.value) =>
        {
            return true;
        }
        _ => match written {
            Some(written) => {
                bits.copy_from_slice(written.bits);
                tags.iter_mut().zip(written.tags()).for_each(|(own, tag)| *own = tag);
            }
            None => {
                bits.fill(0);
                tags.fill(0);
            }
        },
    }
    let mut stores = state.local_stores.borrow_mut();
    if let Some(origin) =
        tags.iter().copied().find(is_computed).filter(|origin| stores.iter().all(|store| store.0 != *origin))
    {
        stores.push((origin, access.site, access.item.global_id()));
    }
    operation != Operation::Write
}
