//! Edits a translated module's debug information into what a debugger on the host, and the engine, can use.

use std::iter::successors;

use clgdb_kernel_abi::Unsupported;
use clgdb_model::finding::is_library_header;
use rustc_hash::FxHashMap;

use crate::debug_info::listing::Listing;
use crate::debug_info::metadata::{Metadata, Node, quoted, split_items};
use crate::debug_info::places::path_of;
use crate::llvm::Module;

pub fn for_host(module: Module) -> Result<String, Unsupported> {
    let text = without_address_classes(&module.text());
    let text = with_plain_variables(&text, &Metadata::parse(&text)?);
    let metadata = Metadata::parse(&text)?;
    let functions = module.definitions().into_iter().zip(Listing::parse(&text, &metadata)?.functions);
    let kernels: FxHashMap<_, _> = functions
        .filter(|(function, _)| function.is_kernel())
        .filter_map(|(kernel, listed)| Some((listed.subprogram?, kernel.name())))
        .collect();
    Ok(metadata.edit(&text, |id, node| match kernels.get(&id) {
        Some(name) => Some(node.with_fields(&[
            ("name", Some(quoted(name.as_bytes()))),
            ("linkageName", None),
            ("declaration", None),
            // That of a SYCL kernel is in a header.
            ("scopeLine", node.field("line").map(String::from)),
        ])),
        None if node.kind == "DILocation" && is_in_library(&metadata, node) => users_place(&metadata, node),
        // gdb 13 loses a library's lines if it has the index that comes with version 5.
        None if node.items.get(1) == Some(&"!\"Dwarf Version\"") => {
            Some(node.with_items([node.items[0], node.items[1], "i32 4"].iter()))
        }
        // No debugger can demangle the address space of `this`.
        None if node.text("linkageName").is_some_and(|name| name.starts_with("_ZNU")) => {
            Some(node.with_fields(&[("linkageName", None)]))
        }
        None => None,
    }))
}

/// The host has one address space, and its debuggers do not know `DW_OP_xderef`.
fn without_address_classes(text: &str) -> String {
    (0..=4).fold(text.into(), |text: String, space| {
        let class = format!("!DIExpression(DW_OP_constu, {space}, DW_OP_swap, DW_OP_xderef");
        text.replace(&format!("{class}, "), "!DIExpression(").replace(&class, "!DIExpression(")
    })
}

/// A node with no file of its own has its scope's.
fn is_in_library(metadata: &Metadata, node: &Node) -> bool {
    let mut scopes = successors(Some(node), |inner| metadata.follow(inner.field("scope")));
    let file = scopes.find_map(|scope| metadata.follow(scope.field("file"))).and_then(path_of);
    file.is_some_and(|file| is_library_header(&file))
}

/// The user's call that a library's line was inlined into, or else the first line of the function that holds it.
fn users_place(metadata: &Metadata, place: &Node) -> Option<String> {
    let callers = || successors(Some(place), |inner| metadata.follow(inner.field("inlinedAt")));
    if let Some(own) = callers().find(|caller| !is_in_library(metadata, caller)) {
        return Some(place.with_items(own.items.iter()));
    }
    let mut scopes =
        successors(callers().last()?.field("scope"), |it| metadata.follow(Some(it))?.field("scope"));
    let (reference, function) = scopes
        .find_map(|it| Some((it, metadata.follow(Some(it)).filter(|it| it.kind == "DISubprogram")?)))?;
    let line = function.field("line").unwrap_or("0");
    Some(place.with_items([format!("line: {line}"), format!("scope: {reference}")].iter()))
}

/// Keeps only the records that put one of the user's variables in a slot. A debugger calls the others optimised out.
fn with_plain_variables(text: &str, metadata: &Metadata) -> String {
    let (mut result, mut slots) = (String::with_capacity(text.len()), Slots::default());
    for line in text.lines() {
        let code = line.trim_start();
        let record = code.strip_prefix("#dbg_").or(code.strip_prefix("call void @llvm.dbg."));
        match record.map(|record| record.strip_prefix("declare(")) {
            None => {
                slots.read(code);
                result.extend([line, "\n"]);
            }
            Some(arguments) => result.extend(arguments.and_then(|it| slots.declare(line, it, metadata))),
        }
    }
    result
}

/// What a function's lines so far tell of its generic pointers, by their names.
#[derive(Default)]
struct Slots<'a> {
    private: FxHashMap<&'a str, &'a str>,
    /// The last one that was stored through each.
    held: FxHashMap<&'a str, &'a str>,
}

impl<'a> Slots<'a> {
    fn read(&mut self, code: &'a str) {
        let words: Vec<_> = code.split([' ', ',']).filter(|word| !word.is_empty()).take(7).collect();
        match words[..] {
            ["define", ..] => *self = Slots::default(),
            [generic, "=", "addrspacecast", "ptr", slot, "to", ..] => _ = self.private.insert(generic, slot),
            ["store", "ptr", "addrspace(4)", value, "ptr", "addrspace(4)", place] => {
                _ = self.held.insert(place, value)
            }
            _ => {}
        }
    }

    /// The record on `line`, with the variable's own slot.
    fn declare(&self, line: &str, arguments: &str, metadata: &Metadata) -> Option<String> {
        // A call ends in its place, and a record has that as its last argument.
        let items = split_items(arguments.rsplit_once(')')?.0);
        let [address, variable, steps] =
            [0, 1, 2].map(|at| items.get(at).map(|it| it.trim_start_matches("metadata ")));
        metadata.follow(variable).filter(|variable| !is_in_library(metadata, variable))?;
        let (address, steps) = (address?, steps?);
        let name = address.rsplit(' ').next().filter(|name| name.starts_with('%'))?;
        let slot = match steps {
            "!DIExpression()" if address.starts_with("ptr %") => name,
            "!DIExpression()" => self.private.get(name)?,
            // A struct that is passed by value.
            "!DIExpression(DW_OP_deref)" => self.private.get(self.held.get(name)?)?,
            _ => return None,
        };
        Some(line.replacen(address, &format!("ptr {slot}"), 1).replacen(steps, "!DIExpression()", 1) + "\n")
    }
}
