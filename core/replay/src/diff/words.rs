//! Puts the difference between two runs into words.

use std::fmt::Write;

use clgdb_model::finding::Location;
use clgdb_model::text::counted;
use clgdb_protocol::history::{Divergence, DivergenceKind, RunDifference};

use crate::difference;

pub const WHOSE: [&str; 2] = ["in A", "in B"];

pub fn place(location: &Location) -> String {
    format!("{}:{}", location.file.file_name().unwrap_or_default().display(), location.line)
}

pub fn tell_divergence(found: &Divergence, whose: [&str; 2]) -> String {
    let mut text = format!("{} first differs here:\n", found.work_item.name);
    for side in (0..2).filter(|side| *side == 0 || found.lines[0] != found.lines[1]) {
        let label =
            if found.lines[0] == found.lines[1] { String::new() } else { format!("{}, ", whose[side]) };
        found.lines[side]
            .iter()
            .for_each(|line| _ = writeln!(text, "  {label}{}: {}", place(&line.location), line.text));
    }
    let tell = |side: usize| {
        let (name, value) = (found.names[side].as_deref().unwrap_or("memory"), found.values[side].as_deref());
        let what = match (found.kind, value) {
            _ if found.lines[side].is_none() && value.is_none() => "there is no such step".into(),
            (DivergenceKind::Condition, value) => format!("the condition is {}", value.unwrap_or("unknown")),
            (DivergenceKind::Write, Some(value)) => format!("{name} becomes {value}"),
            (DivergenceKind::Write, None) => format!("it writes {name}"),
            (DivergenceKind::Read, Some(value)) => format!("it reads {value} from {name}"),
            (DivergenceKind::Read, None) => format!("it reads {name}"),
            (DivergenceKind::Atomic, value) => {
                format!("the atomic operation finds {} in {name}", value.unwrap_or("a value"))
            }
        };
        format!("  {what} {}\n", whose[side])
    };
    text + &tell(0) + &tell(1)
}

pub fn tell(found: &RunDifference) -> String {
    const SHOWN: usize = 5;
    let mut text = match &found.commands {
        Some([one, other]) => format!("The first command whose results differ:\n  A: {one}\n  B: {other}\n"),
        None if found.agree => format!("The runs agree in {}.\n", counted(found.compared, "command")),
        None => format!(
            "No results differ in {}, but the runs are not shown to agree.\n",
            counted(found.compared, "command")
        ),
    };
    text.extend(found.results.iter().map(|object| difference::describe(object, WHOSE)));
    if found.commands.is_some() {
        text += if found.earlier.is_empty() {
            "Nothing differed when it began.\n"
        } else {
            "Already different when it began:\n"
        };
        text.extend(found.earlier.iter().map(|what| format!("  {what}\n")));
    }
    text.extend(
        found.divergence.iter().map(|it| format!("Run again both ways, {}", tell_divergence(it, WHOSE))),
    );
    for (extra, whose) in found.extra.iter().zip(WHOSE).filter(|(extra, _)| !extra.is_empty()) {
        _ = writeln!(text, "Only {whose}, {}:", counted(extra.len() as u64, "command"));
        text.extend(extra.iter().take(SHOWN).map(|command| format!("  {command}\n")));
        text.extend((extra.len() > SHOWN).then(|| format!("  and {} more\n", extra.len() - SHOWN)));
    }
    text.extend(found.notes.iter().map(|note| format!("Note: {note}.\n")));
    text
}
