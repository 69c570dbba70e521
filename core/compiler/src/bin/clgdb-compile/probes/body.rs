//! A function's text, taken apart into blocks and instructions.

use std::borrow::Cow;

use clgdb_model::finding::Location;
use clgdb_model::types::Type;
use rustc_hash::FxHashMap;

use super::is_same_line;
use super::scopes::Scopes;
use crate::ir_text::attachment;
use crate::rewrite::UNWRITTEN;

pub struct Body<'a> {
    /// The line that starts with `define`.
    pub head: &'a str,
    pub symbol: &'a str,
    /// As in the source.
    pub name: String,
    pub is_kernel: bool,
    pub subprogram: u32,
    pub location: Location,
    pub result: Option<Type>,
    pub blocks: Vec<Block<'a>>,
    predecessors: Vec<Vec<usize>>,
}

#[derive(Default)]
pub struct Block<'a> {
    pub label_line: Option<&'a str>,
    pub instructions: Vec<Instruction<'a>>,
}

pub struct Instruction<'a> {
    /// Several lines for a `switch`.
    pub text: &'a str,
    /// Its `DILocation`, if it is code of some line.
    pub place: Option<(u32, Location)>,
}

/// Gives the functions that have debug information, and the text before, between and after them.
pub fn split<'a>(mut text: &'a str, scopes: &Scopes) -> (Vec<Body<'a>>, Vec<String>) {
    let (mut bodies, mut other) = (Vec::new(), vec![String::new()]);
    while let Some((start, length)) =
        text.find("\ndefine ").and_then(|at| Some((at + 1, text[at..].find("\n}\n")?)))
    {
        let end = start + length + 2;
        let body = Body::parse(&text[start..start + length], scopes);
        other
            .last_mut()
            .into_iter()
            .for_each(|last| *last += &text[..if body.is_some() { start } else { end }]);
        other.extend(body.is_some().then(String::new));
        bodies.extend(body);
        text = &text[end..];
    }
    other.last_mut().into_iter().for_each(|last| *last += text);
    (bodies, other)
}

impl<'a> Body<'a> {
    fn parse(text: &'a str, scopes: &Scopes) -> Option<Body<'a>> {
        let (head, mut rest) = text.split_once('\n')?;
        let subprogram = attachment(head, "dbg")?;
        let (name, location, result) = scopes.function(subprogram)?;
        let mut blocks = vec![Block::default()];
        while let Some(end) = rest.find('\n') {
            let is_switch = rest.starts_with("  switch ");
            let end = if is_switch {
                rest.find("\n  ]").and_then(|at| Some(at + 1 + rest[at + 1..].find('\n')?))?
            } else {
                end
            };
            let line = &rest[..end];
            if line.starts_with(' ') {
                blocks.last_mut()?.instructions.push(Instruction::new(line, scopes));
            } else if !line.is_empty() {
                blocks.pop_if(|block| block.instructions.is_empty());
                blocks.push(Block { label_line: Some(line), instructions: Vec::new() });
            }
            rest = &rest[end + 1..];
        }
        let (symbol, is_kernel) = (
            symbol_in(head)?,
            head.contains("!kernel_arg_addr_space") && !head.contains("__clang_ocl_kern_imp_"),
        );
        let predecessors = predecessors(&blocks);
        Some(Body { head, symbol, name, is_kernel, subprogram, location, result, blocks, predecessors })
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction<'a>> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    pub fn callees(&self) -> impl Iterator<Item = &'a str> {
        self.instructions().filter_map(Instruction::callee)
    }

    /// The line that all ways into the block come from, if there is just one.
    pub fn line_on_entry(&self, block: usize) -> Option<&Location> {
        let last_line = |block: &usize| {
            let mut places = self.blocks[*block].instructions.iter().filter_map(|it| it.place.as_ref());
            places.next_back().map(|(_, location)| location)
        };
        let first = last_line(self.predecessors[block].first()?)?;
        let agrees = |block: &usize| last_line(block).is_some_and(|line| is_same_line(line, first));
        self.predecessors[block].iter().all(agrees).then_some(first)
    }

    pub fn is_loop_head(&self, block: usize) -> bool {
        self.predecessors[block].iter().any(|from| *from >= block)
    }
}

fn predecessors(blocks: &[Block]) -> Vec<Vec<usize>> {
    let labels =
        blocks.iter().zip(0..).filter_map(|(block, at)| Some((block.label_line?.split_once(':')?.0, at)));
    let labels: FxHashMap<&str, usize> = labels.collect();
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (from, block) in blocks.iter().enumerate() {
        let targets =
            block.instructions.last().into_iter().flat_map(|last| last.text.split("label %").skip(1));
        for to in targets.filter_map(|target| labels.get(target.split([',', ' ', '\n']).next()?)) {
            predecessors[*to].push(from);
        }
    }
    predecessors
}

/// The name of the function that a definition or a call names first.
fn symbol_in(line: &str) -> Option<&str> {
    Some(line.split_once(" @")?.1.split_once('(')?.0)
}

impl<'a> Instruction<'a> {
    fn new(text: &'a str, scopes: &Scopes) -> Instruction<'a> {
        let is_code = !(is_fill(text)
            || [" = phi ", " = alloca ", "@llvm.dbg.", "#dbg_"].iter().any(|it| text.contains(it)));
        let node = attachment(text, "dbg").filter(|_| is_code);
        Instruction { text, place: node.and_then(|node| Some((node, scopes.location(node)?))) }
    }

    /// Without the place of an instruction that is to start no line, since no marker comes before it.
    pub fn written(&self) -> Cow<'a, str> {
        match attachment(self.text, "dbg").filter(|_| is_fill(self.text) || self.text.contains(" = phi ")) {
            Some(node) => self.text.replacen(&format!(", !dbg !{node}"), "", 1).into(),
            None => self.text.into(),
        }
    }

    pub fn callee(&self) -> Option<&'a str> {
        symbol_in(self.text.split_once(" call ")?.1).filter(|_| !self.text.contains(" asm "))
    }

    pub fn is_void_call(&self) -> bool {
        !self.text.trim_start().starts_with('%')
    }

    pub fn is_return(&self) -> bool {
        self.text.starts_with("  ret ")
    }

    /// The type and the value that a `ret` gives.
    pub fn returned(&self) -> Option<&'a str> {
        self.text.strip_prefix("  ret ")?.split(", !").next().filter(|value| *value != "void")
    }
}

/// Whether this only clears a variable that is declared with no value.
fn is_fill(instruction: &str) -> bool {
    instruction.contains(UNWRITTEN)
}
