//! Turns clang's IR of a program into host code, in the compiler process.
//!
//! Guards and checks go in before any optimisation that could hide a fault or invent one.

pub mod arithmetic;
pub mod counters;
mod entry;
pub mod flaws;
pub mod images;
mod instrument;
pub mod lanes;
mod latitude;
mod library;
mod local_atomics;
mod lock_step;
mod lone_lanes;
pub mod normalize;
pub mod overflow;
mod prelude;
mod ptx;
pub mod reach;
mod rounds;
mod shared_builtins;
mod signals;
pub mod sites;
mod turns;
mod undefined;
pub mod uses;
mod variables;
mod waits;

use std::collections::BTreeMap;

use clgdb_compiler::message::Message;
use clgdb_compiler::request::DebugAdditions;
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::counts::Conduct;
use clgdb_kernel_abi::manifest::{Action, Manifest, Variant};
use clgdb_kernel_abi::symbols::{entry_symbol, variable_symbol};
use clgdb_model::finding::{Checks, Kind};
use rustc_hash::FxHashSet;

use crate::clang::Clang;
use crate::llvm::{Machine, Module, Type, Value};
use crate::marks::TRUSTED;

use crate::{debug_info, link, probes, statics};
pub use instrument::{inner_array_steps, mark_first_members, mark_member_arrays};
use sites::Sites;

/// With more sites than this, guards stay calls: inlining them all would take too long.
const MOST_INLINED_GUARDS: usize = 600;

/// The same for the sieves within the guards.
const MOST_INLINED_SIEVES: usize = 100;

/// One module on its way to an object file.
struct Rewrite<'a> {
    module: Module,
    machine: Machine,
    variant: &'a Variant,
    checks: Checks,
    manifest: Manifest,
    sites: Sites,
    origins: variables::Origins,
    /// The built-in functions that count as one operation, and are not looked into.
    opaque: FxHashSet<String>,
    /// The built-in functions that are checked but not inlined, each with what is done at its sites.
    shared_builtins: BTreeMap<String, Vec<Action>>,
}

pub fn generate(
    clang: &Clang,
    units: &[&[u8]],
    kernels: &[String],
    variant: &Variant,
    additions: &[DebugAdditions],
    conduct: Conduct,
) -> Result<Message<Manifest>, Unsupported> {
    let mut rewrite = Rewrite {
        module: linked(units, variant, additions)?,
        machine: Machine::host(clang.toolchain.emulated_cpu(), !variant.is_steppable())?,
        variant,
        checks: variant.checks(),
        manifest: Manifest { checks: variant.checks(), conduct, ..Manifest::default() },
        sites: Sites::default(),
        origins: variables::Origins::default(),
        opaque: FxHashSet::default(),
        shared_builtins: BTreeMap::new(),
    };
    match variant {
        Variant::Unseen { kernel, .. } => rewrite.compile(clang, std::slice::from_ref(kernel))?,
        Variant::Steppable { .. } => rewrite.compile(clang, kernels)?,
        Variant::Variables => rewrite.keep_only_variables()?,
    }
    rewrite.module.verify()?;
    let object = rewrite.module.object_file(rewrite.machine)?;
    Ok(Message { head: Manifest { sites: rewrite.sites.into_list(), ..rewrite.manifest }, payload: object })
}

fn linked(units: &[&[u8]], variant: &Variant, additions: &[DebugAdditions]) -> Result<Module, Unsupported> {
    let none = DebugAdditions::default();
    let parse = |(index, bitcode): (usize, &&[u8])| {
        let module = Module::parse(bitcode)?;
        match variant {
            Variant::Steppable { as_c, .. } => {
                debug_info::stepping::adapted(module, *as_c, additions.get(index).unwrap_or(&none))
            }
            _ => Ok(module),
        }
    };
    link::units(units.iter().enumerate().map(parse))
}

impl Rewrite<'_> {
    fn compile(&mut self, clang: &Clang, kernels: &[String]) -> Result<(), Unsupported> {
        instrument::mark_first_members(self.module);
        self.move_shared_variables();
        self.keep_only(|name| kernels.iter().any(|kernel| kernel == name))?;
        self.refuse_unmoved_variables()?;
        let relies_on_step = kernels.iter().any(|kernel| lock_step::is_relied_on_by(kernel));
        self.manifest.conduct.keeps_lock_step |= relies_on_step;
        let conduct = self.manifest.conduct;
        if conduct.counts_lines {
            self.manifest.counters = counters::insert(self.module, conduct.counts_accesses);
        }
        ptx::translate(self.module);
        let written = self.module.definitions();
        for function in &written {
            lone_lanes::mark(*function);
            normalize::function(self.module, *function);
            lanes::narrow_accesses(self.module, *function);
        }
        let latitudes: Vec<_> =
            kernels.iter().map(|name| latitude::facts(self.module.function(name))).collect();
        flaws::note(self.module, self.checks);
        let own_names: Vec<_> = written.iter().map(|function| function.name()).collect();
        if self.checks.has(Kind::Nan) {
            written.iter().for_each(|function| self.watch_floats(*function));
        }
        if self.checks.has(Kind::ImageUse) {
            written.iter().for_each(|function| self.watch_images(*function));
        }
        if self.checks.has(Kind::Overflow) {
            written.iter().for_each(|function| self.watch_limits(*function));
        }
        if conduct.keeps_lock_step {
            lock_step::insert(self.module, conduct.counts_accesses, relies_on_step);
        }
        self.choose_shared_builtins();
        let unknown = self.link_builtins(clang)?;
        for (name, latitude) in kernels.iter().zip(latitudes) {
            let facts = self.examine(name, &unknown).map(|()| latitude);
            self.manifest.kernels.insert(name.clone(), facts);
        }
        if let (false, Some(Err(reason))) =
            (self.variant.is_steppable(), self.manifest.kernels.values().next())
        {
            return Err(reason.clone());
        }
        written.iter().for_each(|function| self.report_flaws(*function));
        reach::remove_assembly(self.module);
        undefined::define(self.module);
        instrument::mark_member_arrays(self.module);
        self.add_probes()?;
        self.guard_divisions(&written);
        link::reveal_constants(self.module, false);
        self.inline_builtins()?;
        self.mark_signals();
        self.add_polls(kernels);
        self.add_entries()?;
        self.instrument();
        self.add_site_tables();
        self.count_turns();
        link::reveal_constants(self.module, true);
        if !self.variant.is_steppable() {
            undefined::hide_unwritten_bytes(self.module);
            local_atomics::unlock(self.module);
        }
        self.rename_own_functions(&own_names);
        self.finish(clang.toolchain.version)
    }

    fn report_flaws(&mut self, function: Value) {
        for instruction in function.instructions() {
            if let Some(action) = flaws::action_of(instruction) {
                let site = self.sites.at(instruction, action);
                self.module
                    .before(instruction)
                    .call_named("__clgdb_flaw", Type::void(), &[site])
                    .marked(TRUSTED);
            }
        }
    }

    /// LLVM takes a function named `sinf` or `memcpy` for the C library's: it folds calls of it, and makes
    /// new ones. A debugger goes by the names in the debug information, which stay.
    fn rename_own_functions(&self, names: &[String]) {
        for name in names {
            self.module.function(name).inspect(|function| function.rename(&format!("{name}.kernel")));
        }
    }

    fn examine(&self, kernel: &str, unknown: &[String]) -> Result<(), Unsupported> {
        let function = self.module.function(kernel).filter(|function| !function.is_declaration());
        let function = function
            .ok_or_else(|| Unsupported::new(format!("the program's source has no kernel {kernel}")))?;
        reach::refuse_unsupported(function, unknown)
    }

    /// Makes all but the `exported` definitions internal, and drops those that nothing reaches.
    fn keep_only(&self, exported: impl Fn(&str) -> bool) -> Result<(), Unsupported> {
        let is_kept = |definition: Value| {
            let name = definition.name();
            exported(&name) || (name.starts_with("__clgdb_") && definition.is_global_variable())
        };
        link::keep_only(self.module, self.machine, is_kept)
    }

    /// The functions that are guarded and checked.
    fn checked_functions(&self) -> Vec<Value> {
        self.module
            .definitions()
            .into_iter()
            .filter(|function| !self.opaque.contains(&function.name()))
            .collect()
    }

    fn add_probes(&mut self) -> Result<(), Unsupported> {
        if self.variant.is_steppable() {
            let for_lldb = matches!(self.variant, Variant::Steppable { as_c: true, .. });
            let table = probes::insert(self.module, &self.manifest.variables, for_lldb)?;
            self.manifest.probes = serde_json::to_value(table).expect("the table is plain data");
        }
        Ok(())
    }

    fn add_prelude(&self, version: u32) -> Result<(), Unsupported> {
        let is_optimised = !self.variant.is_steppable();
        let form = prelude::Form {
            version,
            inlines_guards: is_optimised && self.sites.count() <= MOST_INLINED_GUARDS,
            has_sieves: is_optimised && self.checks != Checks::NONE,
            inlines_sieves: self.sites.count() <= MOST_INLINED_SIEVES,
            local_grain: self.manifest.local_grain,
            group_loop: self.group_loop(),
        };
        self.module.link(Module::parse(prelude::text(&form))?)?;
        let entries: Vec<_> = self.manifest.kernels.keys().map(|kernel| entry_symbol(kernel)).collect();
        self.keep_only(|name| entries.iter().any(|entry| entry == name))
    }

    /// This comes after the optimiser, which then has put as much as it can into registers.
    fn run_in_rounds(&mut self, entry: Value, has_calls: bool, version: u32) -> Result<(), Unsupported> {
        let carried = rounds::Carried { turns: self.checks.has(Kind::BarrierDivergence), calls: has_calls };
        let Some(frame_bytes) = rounds::cut(self.module, entry, carried) else { return Ok(()) };
        (self.manifest.frame_bytes, self.manifest.loops_over_group) = (Some(frame_bytes), true);
        entry.rename(prelude::ONE_ITEM);
        self.add_prelude(version)?;
        let tidy = "function(sroa,early-cse<memssa>,simplifycfg,loop-mssa(licm),instsimplify,adce)";
        self.module.run(&format!("always-inline,globaldce,{tidy}"), self.machine)
    }

    fn finish(&mut self, version: u32) -> Result<(), Unsupported> {
        let steppable = self.variant.is_steppable();
        let to_cut = self.entry_with_barriers();
        let to_cut = to_cut.and_then(|entry| Some((entry, rounds::gather_barriers(self.module, entry)?)));
        self.add_prelude(version)?;
        if steppable {
            self.module.run("always-inline,globaldce", self.machine)?;
        } else {
            self.module.strip_debug_information();
            self.module.run("always-inline,default<O2>", self.machine)?;
        }
        if let Some((entry, has_calls)) = to_cut {
            self.run_in_rounds(entry, has_calls, version)?;
        }
        if let Variant::Steppable { as_c: true, .. } = self.variant {
            let pointers: Vec<_> = (0..self.manifest.shared_variables).map(variable_symbol).collect();
            statics::describe_as_variables(self.module, |global| pointers.contains(&global.name()));
        }
        for (name, facts) in &mut self.manifest.kernels {
            if let (Ok(facts), Some(entry)) = (facts, self.module.function(&entry_symbol(name))) {
                reach::measure_stack(entry, facts);
            }
        }
        if steppable {
            self.manifest.imports = library::call_imports_through_pointers(self.module);
        }
        if let Some(path) = std::env::var_os("_CLGDB_SAVE_IR") {
            _ = std::fs::write(path, self.module.text());
        }
        Ok(())
    }
}
