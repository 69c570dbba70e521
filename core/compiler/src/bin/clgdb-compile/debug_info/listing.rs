//! Finds where the text of a module's code refers to debug metadata.

use clgdb_kernel_abi::Unsupported;

use super::metadata::{Metadata, NodeId, reference, split_items};
use super::unknown;

/// All is in the order of the module.
#[derive(Default)]
pub struct Listing<'a> {
    /// The node of each global that has one.
    pub globals: Vec<NodeId>,
    /// The functions that have a body.
    pub functions: Vec<Function<'a>>,
}

pub struct Function<'a> {
    pub subprogram: Option<NodeId>,
    pub instructions: Vec<Instruction<'a>>,
}

pub struct Instruction<'a> {
    /// The name of its result, without the `%`.
    pub name: Option<&'a str>,
    pub location: Option<NodeId>,
    /// The name of the slot and the variable, for each `dbg.declare` since the last instruction.
    pub declares: Vec<(&'a str, NodeId)>,
}

impl<'a> Listing<'a> {
    pub fn parse(text: &'a str, metadata: &Metadata) -> Result<Listing<'a>, Unsupported> {
        let (mut listing, mut lines) = (Listing::default(), text.lines());
        while let Some(line) = lines.next() {
            if line.starts_with('@') {
                listing.globals.extend(attachment(line, "DIGlobalVariableExpression", metadata)?);
            } else if line.starts_with("define ") {
                let subprogram = attachment(line, "DISubprogram", metadata)?;
                let instructions = body(lines.by_ref().take_while(|line| *line != "}"), metadata)?;
                listing.functions.push(Function { subprogram, instructions });
            }
        }
        Ok(listing)
    }
}

fn body<'a>(
    mut lines: impl Iterator<Item = &'a str>,
    metadata: &Metadata,
) -> Result<Vec<Instruction<'a>>, Unsupported> {
    let (mut instructions, mut declares) = (Vec::new(), Vec::new());
    while let Some(line) = lines.next() {
        let code = line.trim_start();
        if let Some(arguments) = code.strip_prefix("#dbg_declare(") {
            declares.extend(declare(line, arguments, metadata)?);
        } else if code.is_empty() || code.starts_with("#dbg_label(") || is_label(line) {
        } else if code.starts_with('#') || !line.starts_with("  ") {
            return Err(unknown(line));
        } else {
            if let Some(arguments) = code.strip_prefix("call void @llvm.dbg.declare(") {
                declares.extend(declare(line, arguments, metadata)?);
            }
            // A `switch` has a line for each case, and its metadata after those.
            let last = match code.starts_with("switch ") {
                true => lines.find(|line| line.starts_with("  ]")).ok_or_else(|| unknown(line))?,
                false => line,
            };
            instructions.push(Instruction {
                name: code.strip_prefix('%').and_then(|rest| Some(rest.split_once(" = ")?.0)),
                location: attachment(last, "DILocation", metadata)?,
                declares: std::mem::take(&mut declares),
            });
        }
    }
    Ok(instructions)
}

fn is_label(line: &str) -> bool {
    line.split(' ').next().is_some_and(|word| word.ends_with(':'))
}

/// The `!dbg` node of a line, which must be of this kind.
fn attachment(line: &str, kind: &str, metadata: &Metadata) -> Result<Option<NodeId>, Unsupported> {
    // Attachments come after every string, and a string may hold any words.
    let tail = line.rsplit_once('"').map_or(line, |(_, tail)| tail);
    let Some((_, rest)) = tail.rsplit_once(" !dbg ") else { return Ok(None) };
    node_of_kind(rest.split([' ', ',']).next(), kind, metadata).map(Some).ok_or_else(|| unknown(line))
}

fn node_of_kind(text: Option<&str>, kind: &str, metadata: &Metadata) -> Option<NodeId> {
    text.filter(|_| metadata.follow(text).is_some_and(|node| node.kind == kind)).and_then(reference)
}

/// Gives nothing for a variable that has no storage.
fn declare<'a>(
    line: &str,
    arguments: &'a str,
    metadata: &Metadata,
) -> Result<Option<(&'a str, NodeId)>, Unsupported> {
    let mut arguments = split_items(arguments).into_iter().map(|it| it.trim_start_matches("metadata "));
    let slot = arguments.next().and_then(|typed| typed.rsplit(' ').next()).unwrap_or_default();
    let variable = node_of_kind(arguments.next(), "DILocalVariable", metadata);
    match (slot.strip_prefix('%'), variable) {
        (Some(name), Some(variable)) => Ok(Some((name, variable))),
        _ if ["undef", "poison", "!{}"].contains(&slot) => Ok(None),
        _ => Err(unknown(line)),
    }
}
