//! What each command of a run finds in memory, told by the commands that have put it there.
//!
//! Two runs' objects may have other numbers. But where paired commands have written the same places, they hold the same.

use std::hash::{BuildHasher, Hash};

use clgdb_capture::recording::Command;
use clgdb_model::object::ObjectId;
use rustc_hash::{FxBuildHasher, FxHashMap};

#[derive(Clone, Copy, Default)]
pub struct Heritage<'a> {
    /// The same in two runs if paired commands have made the contents.
    pub mark: u64,
    pub writer: Option<&'a Command>,
    /// The launch, and its stretch, that has given the contents their type.
    pub typed_by: Option<(&'a Command, usize)>,
}

fn mixed(facts: impl Hash) -> u64 {
    FxBuildHasher.hash_one(facts)
}

/// For each command's number, what it finds in its source or in each stretch. `partner` gives the pair's index, and the
/// other run's command.
pub fn of<'a>(
    run: &'a [Command],
    side: usize,
    partner: impl Fn(usize) -> Option<(usize, &'a Command)>,
) -> FxHashMap<u64, Vec<Heritage<'a>>> {
    let (mut roots, mut found) = (FxHashMap::<ObjectId, Heritage>::default(), FxHashMap::default());
    for (index, command) in run.iter().enumerate() {
        let (partner, writer) = (partner(index), Some(command));
        let name = partner.map_or(mixed((side, command.number)), |(pair, _)| pair as u64);
        let mut finds = Vec::new();
        match (&command.launch, &command.transfer) {
            (Some(launch), _) => {
                for (stretch, memory) in launch.memory.iter().enumerate() {
                    let after = |command: &Command| command.results.as_ref()?.after.get(stretch).copied();
                    let (own, has_changed) =
                        (roots.entry(memory.root).or_default(), after(command) != Some(memory.before));
                    finds.push(*own);
                    // The launches' results are compared, which settles all that came before.
                    let is_settled = memory.root_offset == 0
                        && partner.is_some_and(|(_, other)| after(other) == after(command));
                    if is_settled
                        || has_changed
                        || (partner.is_some() && command.writes.contains(&memory.root))
                    {
                        own.mark =
                            mixed((name, stretch, memory.root_offset, if is_settled { 0 } else { own.mark }));
                    }
                    if has_changed {
                        (own.writer, own.typed_by) = (writer, Some((command, stretch)));
                    }
                }
            }
            (_, Some(transfer)) => {
                finds.extend(transfer.source.map(|area| roots.get(&area.root).copied().unwrap_or_default()));
                // What the host writes through a map shows in the launch or the download that follows.
                if let Some(area) = transfer.target.filter(|_| !command.is_unmap()) {
                    let (own, from) =
                        (roots.entry(area.root).or_default(), finds.first().zip(transfer.source));
                    let mark =
                        mixed((name, area.start, own.mark, from.map(|(it, area)| (it.mark, area.start))));
                    *own = Heritage { mark, writer, typed_by: from.and_then(|(it, _)| it.typed_by) };
                }
            }
            _ => command
                .writes
                .iter()
                .for_each(|root| _ = roots.insert(*root, Heritage { mark: name, writer, typed_by: None })),
        }
        found.insert(command.number, finds);
    }
    found
}

/// `command 3, clEnqueueCopyBuffer from byte 0 to byte 16`
pub fn writer_text(heritage: &Heritage) -> String {
    let Some(writer) = heritage.writer else { return "no command".into() };
    let areas = writer.transfer.iter().flat_map(|it| [("from", it.source), ("to", it.target)]);
    let places: String = areas
        .filter_map(|(word, area)| area.map(|it| format!(" {word} byte {} of {}", it.start, it.root)))
        .collect();
    format!("command {} ({}{places})", writer.number, writer.title())
}
