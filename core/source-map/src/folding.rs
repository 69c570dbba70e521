//! Finds the claims that put many lines of a kernel on one line of a file, where no debugger could step.

use std::collections::BTreeSet;
use std::sync::Arc;

use clgdb_files::paths::names_file;
use clgdb_model::finding::Location;

use super::matching::{Basis, Claim};
use super::squeezed::{Lines, Squeezed};

/// The other claims. One with a breakpoint on it stays, so that the breakpoint holds.
pub fn unfolded(claims: &[Claim], source: &[u8], text: &Squeezed, breakpoints: &[Location]) -> Vec<Claim> {
    let lines = Lines::of(source);
    let is_kept = |run: &&[Claim]| {
        let (mut in_text, mut in_file) = (BTreeSet::new(), BTreeSet::new());
        for claim in run.iter().filter(|claim| claim.basis != Basis::Filling) {
            for index in claim.text.clone().filter(|index| text.bytes[*index] == b';') {
                in_text.insert(lines.place(text.origin(index).0).0);
                in_file.insert(claim.candidate.line(claim.start + index - claim.text.start));
            }
        }
        let is_on_it =
            |it: &Location| in_file.contains(&it.line) && names_file(&it.file, &run[0].candidate.file);
        in_text.len() < 2 * in_file.len().max(1) || breakpoints.iter().any(is_on_it)
    };
    claims
        .chunk_by(|a, b| Arc::ptr_eq(&a.candidate, &b.candidate))
        .filter(is_kept)
        .flatten()
        .cloned()
        .collect()
}
