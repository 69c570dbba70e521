//! How two runs of an upload or a download differ.

use clgdb_capture::View;
use clgdb_capture::recording::{Command, Recording};
use clgdb_model::launch::Argument;
use clgdb_model::program::{Access, ParameterKind};
use clgdb_model::types::Type;

use super::lineage::Heritage;
use crate::difference::{self, Difference, Tolerance};

/// The type that a launch gives the elements in one of its stretches.
fn element_type(recording: &Recording, (command, stretch): (&Command, usize)) -> Option<Type> {
    let (manifest, signature) =
        (&command.launch.as_ref()?.manifest, recording.signature(command, clgdb_compiler::kernels_of)?);
    signature.parameters.into_iter().zip(&manifest.arguments).find_map(|pair| match (pair.0.kind, pair.1) {
        (ParameterKind::Pointer { element, .. }, Argument::Pointer(at)) => {
            (manifest.regions[at.region].stretch == stretch).then_some(element)
        }
        _ => None,
    })
}

/// The launch that is the next to use what an upload has written.
fn reader<'a>(recording: &'a Recording, upload: &Command) -> Option<(&'a Command, usize)> {
    let area = upload.transfer.as_ref()?.target?;
    let stretch =
        |command: &Command| command.launch.as_ref()?.memory.iter().position(|it| it.root == area.root);
    let overwrites = |command: &Command| command.transfer.as_ref().is_some_and(|it| it.target == Some(area));
    let later = &recording.commands[recording.commands.partition_point(|it| it.number <= upload.number)..];
    let next = later.iter().find(|command| stretch(command).is_some() || overwrites(command))?;
    Some((next, stretch(next)?))
}

/// `source` is what the first finds, if it is a download. With `has_same_source` the second finds the same.
pub fn in_data(
    recordings: [&Recording; 2],
    commands: [&Command; 2],
    source: Option<&Heritage>,
    has_same_source: bool,
    tolerance: Tolerance,
) -> Result<Option<Difference>, String> {
    let [Some(first), Some(second)] = commands.map(|it| it.transfer.as_deref()) else { return Ok(None) };
    let (Some(area), Some(old), Some(new)) = (first.target.or(first.source), first.data, second.data) else {
        return Ok(None);
    };
    // Addresses differ from run to run, and a launch's own comparison allows for that.
    let is_compared_elsewhere = has_same_source || source.is_none();
    if old == new
        || (is_compared_elsewhere && (0..2).all(|side| recordings[side].holds_pointers(commands[side])))
    {
        return Ok(None);
    }
    let bytes = [recordings[0].load(commands[0].file, old)?, recordings[1].load(commands[1].file, new)?];
    let launch = source.map_or_else(|| reader(recordings[0], commands[0]), |heritage| heritage.typed_by);
    let element = launch
        .and_then(|launch| element_type(recordings[0], launch))
        .filter(|ty| area.start % ty.size().max(1) == 0);
    let view =
        View { object: area.root, stretch: 0, offset: area.start, size: old.size, access: Access::ReadWrite };
    let is_image = area.root.kind == clgdb_model::object::ObjectKind::Image;
    // The launch that has written the pixels was compared in their own format.
    if is_image && launch.is_some() && is_compared_elsewhere {
        return Ok(None);
    }
    Ok(difference::in_bytes(&view, [&bytes[0], &bytes[1]], &element.unwrap_or(Type::Void), tolerance))
}
