//! The ways to make a launch smaller.

use std::ops::Range;

use clgdb_capture::{Bytes, Capture};
use clgdb_model::launch::{Argument, NdRange};
use clgdb_model::stepping::Id;

/// Smaller ranges, the smallest first. A work-item keeps its global id.
pub fn ranges(range: NdRange, culprit: Option<Id>, may_change_groups: bool) -> Vec<NdRange> {
    let mut found = Vec::new();
    if let Some(item) = culprit.filter(|item| range.contains(*item)) {
        let before =
            [0, 1, 2].map(|axis| (item[axis] - range.offset[axis]) / range.local[axis] * range.local[axis]);
        let local = [0, 1, 2].map(|axis| range.local[axis].min(range.global[axis]));
        found.extend(may_change_groups.then_some(NdRange {
            offset: item,
            global: [1; 3],
            local: [1; 3],
            ..range
        }));
        found.push(NdRange {
            offset: [0, 1, 2].map(|axis| range.offset[axis] + before[axis]),
            global: local,
            local,
            ..range
        });
    }
    for axis in 0..3 {
        let mut half = range;
        match range.groups()[axis] {
            1 if may_change_groups && range.global[axis] > 1 => {
                (half.global[axis], half.local[axis]) = (range.global[axis] / 2, range.global[axis] / 2)
            }
            1 => continue,
            groups => half.global[axis] = groups / 2 * range.local[axis],
        }
        let mut upper = half;
        upper.offset[axis] += range.global[axis] - half.global[axis];
        found.extend([half, upper]);
    }
    let items = |range: &NdRange| range.global.iter().product::<u64>();
    found.retain(|smaller| items(smaller) < items(&range));
    found
}

/// The lines of each declaration or statement that lies in `depth` braces. `None` if no line lies so deep.
pub fn statements(text: &str, depth: i32) -> Option<Vec<Range<usize>>> {
    let (mut found, mut level, mut brackets, mut start, mut is_reached) = (Vec::new(), 0, 0, None, false);
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| !line.is_empty()) {
        let count =
            |opening, closing| line.matches(opening).count() as i32 - line.matches(closing).count() as i32;
        is_reached |= level >= depth;
        start = start.or((level == depth && !line.starts_with('}')).then_some(index));
        (level, brackets) = (level + count('{', '}'), brackets + count('(', ')'));
        if level < depth {
            start = None;
        } else if level == depth && brackets == 0 && (line.ends_with([';', '}']) || line.starts_with('#')) {
            found.extend(start.take().map(|start| start..index + 1));
        }
    }
    is_reached.then_some(found)
}

/// Empties these lines, which are in rising order.
pub fn blank(text: &mut String, lines: &[Range<usize>]) {
    let is_cut = |index: usize| {
        lines.get(lines.partition_point(|it| it.end <= index)).is_some_and(|it| it.contains(&index))
    };
    *text = text
        .lines()
        .enumerate()
        .flat_map(|(index, line)| [if is_cut(index) { "" } else { line }, "\n"])
        .collect();
}

/// Keeps the first `size` bytes of a stretch, unless an image, a pointer or another object lies beyond.
pub fn truncate(capture: &mut Capture, stretch: usize, size: u64) {
    let manifest = &mut capture.manifest;
    let is_here = |region: usize| manifest.regions[region].stretch == stretch;
    let is_in_the_way = |argument: &Argument| match argument {
        Argument::Image { region, .. } => is_here(*region),
        Argument::Pointer(at) => is_here(at.region) && manifest.regions[at.region].offset + at.offset >= size,
        _ => false,
    };
    let contents = &mut capture.memory[stretch];
    let is_free = !manifest.arguments.iter().any(is_in_the_way)
        && manifest.regions.iter().all(|view| view.stretch != stretch || view.offset < size);
    let Some(Ok(start)) = contents.before.get(..size as usize).filter(|_| is_free).map(Bytes::copy_of) else {
        return;
    };
    (contents.before, manifest.stretches[stretch].size) = (start, size);
    contents.unwritten = contents
        .unwritten
        .iter()
        .map(|gap| gap.start..gap.end.min(size))
        .filter(|gap| !gap.is_empty())
        .collect();
    manifest
        .regions
        .iter_mut()
        .filter(|view| view.stretch == stretch)
        .for_each(|view| view.size = view.size.min(size - view.offset));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_takes_its_block_and_its_other_lines_along() {
        let text = "int f(int a)\n{\n  for (int i = 0;\n       i < a; i++) {\n    a--;\n  }\n  if (a)\n    a++;\n}\nint g;\n";
        let levels = [0, 1, 2, 3].map(|depth| statements(text, depth));
        assert_eq!(
            levels,
            [Some(vec![0..9, 9..10]), Some(vec![2..6, 6..8]), Some(Vec::from_iter(Some(4..5))), None]
        );
    }
}
