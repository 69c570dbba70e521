//! The pass that puts a probe and a marker where each line begins. It works on the text of the IR,
//! which shows scopes and variables alike in every version of LLVM.

mod body;
mod scopes;

use std::fmt::Write;

use clgdb_kernel_abi::manifest;
use clgdb_kernel_abi::marker::{self, NO_SITE, PROBE_CALL};
use clgdb_kernel_abi::probe_table::{Function, Site, SiteKind, Table};
use clgdb_model::finding::Location;
use clgdb_model::types::Type;
use rustc_hash::FxHashMap;

use crate::ir_text::metadata::Metadata;
use crate::rewrite::TRUSTED;
use body::{Body, Instruction};
use scopes::{Declared, Scopes};

/// All that a call may change. With these free, the compiler has nothing to put between probe and marker.
const CLOBBERS: &str = "~{rax},~{rcx},~{rdx},~{rsi},~{r8},~{r9},~{r10},~{r11},~{xmm0},~{xmm1},~{xmm2},~{xmm3},\
    ~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15},\
    ~{xmm16},~{xmm17},~{xmm18},~{xmm19},~{xmm20},~{xmm21},~{xmm22},~{xmm23},~{xmm24},~{xmm25},~{xmm26},\
    ~{xmm27},~{xmm28},~{xmm29},~{xmm30},~{xmm31},~{memory},~{flags}";
const VARIABLES: &str = "%clgdb.variables";

/// Gives the module with probes in each function that has debug information, and their table.
pub fn insert(text: &str, shared: &[manifest::Variable], for_lldb: bool) -> (String, Table) {
    let metadata = Metadata::parse(text);
    let scopes = Scopes::new(&metadata, text, shared);
    let (bodies, other_text) = body::split(text, &scopes);
    let indices: FxHashMap<&str, usize> =
        bodies.iter().zip(0..).map(|(body, at)| (body.symbol, at)).collect();
    let mut table = Table::default();
    let mut result = String::with_capacity(text.len() * 4);
    for (body, before) in bodies.iter().zip(&other_text) {
        result += before;
        let is_called = bodies.iter().flat_map(Body::callees).any(|callee| callee == body.symbol);
        let declared = scopes.statics_of(body.subprogram);
        let is_outermost = body.is_kernel && !is_called;
        let writer = Writer {
            hides_caller: is_outermost && for_lldb,
            body,
            scopes: &scopes,
            indices: &indices,
            table: &mut table,
            declared,
            out: &mut result,
        };
        writer.function(is_outermost);
    }
    result.extend(other_text.last().map(String::as_str));
    (result, table)
}

/// Writes one function again.
struct Writer<'a> {
    /// At each stop LLDB would read the return address of every waiting work-item.
    hides_caller: bool,
    body: &'a Body<'a>,
    scopes: &'a Scopes<'a>,
    indices: &'a FxHashMap<&'a str, usize>,
    table: &'a mut Table,
    /// The variables so far.
    declared: Vec<Declared>,
    out: &'a mut String,
}

impl Writer<'_> {
    fn function(mut self, is_outermost: bool) {
        let body = self.body;
        let all = body.instructions().filter_map(|instruction| self.scopes.declared(instruction.text, body));
        let variables: Vec<_> = self.declared.iter().cloned().chain(all).collect();
        // The probe's return address would overwrite what a function keeps below its stack pointer.
        _ = writeln!(self.out, "{}", body.head.replacen(" #", " noredzone #", 1));
        for (index, block) in body.blocks.iter().enumerate() {
            self.out.extend(block.label_line.map(|line| format!("{line}\n")));
            let last_slot =
                block.instructions.iter().rposition(|it| index == 0 && it.text.contains(" = alloca "));
            let slots = last_slot.map_or(0, |last| last + 1);
            block.instructions[..slots].iter().for_each(|slot| _ = writeln!(self.out, "{}", slot.text));
            if index == 0 {
                self.prologue(&variables, is_outermost);
            }
            self.block(index, &block.instructions[slots..]);
        }
        self.out.push_str("}\n");
        self.table.functions.push(Function {
            name: body.name.clone(),
            is_kernel: body.is_kernel,
            location: body.location.clone(),
            callees: body.callees().filter_map(|callee| self.indices.get(callee).copied()).collect(),
            variables: variables.into_iter().map(|declared| declared.variable).collect(),
        });
    }

    fn prologue(&mut self, variables: &[Declared], is_outermost: bool) {
        _ = writeln!(
            self.out,
            "  {VARIABLES} = alloca [{} x i64], align 8, !{TRUSTED} !{{}}",
            variables.len().max(1)
        );
        for (index, Declared { operand, .. }) in variables.iter().enumerate() {
            let operands = format!("ptr {VARIABLES}, {operand}");
            self.assembly(&format!("movq $1, {}($0)", index * 8), "r,r,~{memory}", &operands, None);
        }
        if is_outermost {
            // `clgdb_launch` in library.c stands in for the engine's frames.
            let code = match self.body.instructions().all(|it| !it.is_return() || it.place.is_some()) {
                true => "leaq clgdb_launch+1(%rip), %r11; movq %r11, 8(%rbp); movq $$0, (%rbp)",
                false => ".cfi_undefined rip",
            };
            self.assembly(code, "~{r11}", "", None);
        }
    }

    fn block(&mut self, index: usize, instructions: &[Instruction]) {
        let mut line = self.body.line_on_entry(index);
        // A loop within one line must come to a probe too, or it could not be interrupted.
        let mut is_due = self.body.is_loop_head(index);
        let mut earlier = self.declared.len();
        let mut is_at_marker = false;
        for instruction in instructions {
            self.declared.extend(self.scopes.declared(instruction.text, self.body));
            if let Some((node, location)) = &instruction.place {
                let is_new = !line.is_some_and(|line| is_same_line(line, location));
                let leaves = self.body.is_kernel && instruction.is_return();
                if is_new || is_due || (leaves && !is_at_marker) {
                    let kind = if is_new { SiteKind::Line } else { SiteKind::Within };
                    self.probe(kind, *node, location, if is_new { earlier } else { self.declared.len() });
                }
                (line, is_due, earlier, is_at_marker) = (Some(location), false, self.declared.len(), false);
                if instruction.is_return() {
                    self.before_return(instruction, *node, location);
                }
            }
            _ = writeln!(self.out, "{}", instruction.written());
            if let Some((node, location)) = &instruction.place
                && let Some(callee) = instruction.callee()
            {
                is_at_marker = self.after_call(instruction, callee, *node, location);
            }
        }
    }

    /// Tells whether it has added a probe.
    fn after_call(&mut self, call: &Instruction, callee: &str, node: u32, location: &Location) -> bool {
        // A debugger that steps over a barrier waits here, where the other work-items must pass unseen.
        if call.is_void_call() && !callee.starts_with("llvm.") {
            self.assembly(&marker::assembly(NO_SITE, self.hides_caller), "~{r11},~{memory}", "", Some(node));
        }
        let has_probes = self.indices.contains_key(callee);
        if has_probes {
            self.probe(SiteKind::Within, node, location, self.declared.len());
        }
        has_probes
    }

    fn before_return(&mut self, instruction: &Instruction, node: u32, location: &Location) {
        if self.body.is_kernel {
            self.probe(SiteKind::Leave, node, location, self.declared.len());
            // LLDB steps by running to the next branch.
            self.assembly("jmp 1f; 1:", "", "", Some(node));
        } else if let (Some(result @ Type::Vector { .. }), Some(value)) =
            (&self.body.result, instruction.returned())
        {
            self.copy_result_for_gdb(value, result.size(), node);
        }
    }

    /// gdb looks for a returned vector where a struct of its size would be, so a copy goes there.
    fn copy_result_for_gdb(&mut self, value: &str, size: u64, node: u32) {
        const SLOT: &str = "%clgdb.result";
        let slot = format!("{SLOT}{}", self.table.sites.len());
        let Some(entry) = self.out.rfind(&format!("  {VARIABLES} = alloca")).filter(|_| size >= 8) else {
            return;
        };
        self.out.insert_str(
            entry,
            &format!("  {slot} = alloca [{} x i8], align 16, !{TRUSTED} !{{}}\n", size.max(16)),
        );
        _ = writeln!(self.out, "  store {value}, ptr {slot}, align 16, !dbg !{node}, !{TRUSTED} !{{}}");
        let copy =
            |offset| format!("movups {offset}($0), %xmm1; movups %xmm1, clgdb_returned+{offset}(%rip); ");
        let code = match size {
            ..=16 => "movq 8($0), %xmm1; movq 8($0), %rdx; movq ($0), %rax".into(),
            _ => (0..size).step_by(16).map(copy).collect::<String>() + "leaq clgdb_returned(%rip), %rax",
        };
        self.assembly(&code, &format!("{{rdi}},{CLOBBERS}"), &format!("ptr {slot}"), Some(node));
    }

    /// The first `declared` variables count as declared.
    fn probe(&mut self, kind: SiteKind, node: u32, location: &Location, declared: usize) {
        let is_visible = |index: &usize| {
            let variable = &self.declared[*index];
            let has_value = *index < declared || variable.is_parameter || variable.line < location.line;
            has_value && self.scopes.encloses(variable.scope, node)
        };
        let variables = (0..self.declared.len()).filter(is_visible).collect();
        let (site, function) = (self.table.sites.len(), self.table.functions.len());
        let location = Location { column: None, ..location.clone() };
        self.table.sites.push(Site { kind, function, location, variables });
        self.assembly(PROBE_CALL, &format!("{{rdi}},{CLOBBERS}"), &format!("ptr {VARIABLES}"), None);
        self.assembly(
            &marker::assembly(site, self.hides_caller),
            &format!("~{{rdi}},{CLOBBERS}"),
            "",
            Some(node),
        );
    }

    fn assembly(&mut self, code: &str, constraints: &str, operands: &str, node: Option<u32>) {
        let place = node.map_or(String::new(), |node| format!(", !dbg !{node}"));
        _ = writeln!(
            self.out,
            "  call void asm sideeffect \"{code}\", \"{constraints}\"({operands}){place}, !{TRUSTED} !{{}}"
        );
    }
}

fn is_same_line(a: &Location, b: &Location) -> bool {
    a.line == b.line && a.file == b.file
}
