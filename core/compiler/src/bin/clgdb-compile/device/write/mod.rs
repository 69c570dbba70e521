//! Writes the twin's OpenCL C: one statement for each instruction, and a guard for each access that needs one.

mod arithmetic;
mod assembly;
mod bad_values;
mod barriers;
mod calls;
mod constants;
mod contents;
mod control;
mod deferred;
mod expressions;
mod functions;
mod guards;
mod hoisting;
mod images;
mod joins;
mod memory;
mod overflows;
mod paths;
mod pixels;
mod pointers;
mod races;
mod runaways;
mod spans;
mod touches;
mod trace;
mod types;
mod variables;

use clgdb_compiler::request::Translation;
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::device::calls::FIRST_PATH_BIT;
use clgdb_kernel_abi::device::{Gap, Object, Problem, Slot, Twin};
use clgdb_kernel_abi::manifest::{Action, Space};
use clgdb_kernel_abi::symbols::source_name;
use clgdb_model::finding::{Kind, Location};
use clgdb_model::quirks::Quirk;
use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::barriers::Barriers;
use super::analysis::overflows::is_undefined;
use super::analysis::{Analysis, is_for_cpu};
use super::prepare::Program;
use crate::flow::Flow;
use crate::llvm::{Block, Value};
use crate::rewrite::overflow::is_hidden_in;
use crate::rewrite::sites::Sites;

struct Writer<'a> {
    program: &'a Program,
    analysis: &'a Analysis,
    translation: &'a Translation,
    twin: Twin,
    sites: Sites,
    paths: paths::Paths,
    first_slots: FxHashMap<Slot, usize>,
    /// The indices of the twin's variables.
    variables: FxHashMap<Value, usize>,
    /// The objects that a search can find, by the space of the pointer that leads to them.
    entries: Vec<(Value, Space)>,
    names: FxHashMap<Value, String>,
    names_given: usize,
    /// The types of the images and samplers.
    handle_types: FxHashMap<Value, String>,
    /// Types and constants, each after those that it uses.
    definitions: Vec<String>,
    /// The names of the types among them, by what they stand for.
    type_names: FxHashMap<String, String>,
    deferred: Vec<deferred::Deferred>,
    /// The slot and the object for each bit that `bad_values` has given to a site.
    masked_sites: Vec<(usize, u32)>,
    body: Body,
    /// Whether some block of memory is copied or filled by a loop.
    has_unit_loops: bool,
    /// The first thing that could not be written. Writing goes on, but its text is dropped.
    refusal: Option<Unsupported>,
}

/// The function that is being written.
#[derive(Default)]
struct Body {
    /// The type and the name of each value that it computes.
    values: Vec<(String, String)>,
    declared: FxHashSet<String>,
    lines: Vec<String>,
    depth: usize,
    labels: FxHashMap<Block, String>,
    /// The instruction that is being written.
    current: Option<Value>,
    /// The place in the last comment.
    place: Option<Location>,
    /// The loop whose unchecked copy is being written.
    hoisted: Option<hoisting::Hoisted>,
    /// The address of a private copy of the block that is about to be stored.
    written_block: Option<String>,
    /// The arguments of `clgdb_corner` for the last call that took a pixel.
    pixels: String,
}

fn can_check(kind: Kind, analysis: &Analysis, translation: &Translation) -> bool {
    match kind {
        Kind::OutOfBounds
        | Kind::Misaligned
        | Kind::AccessFlags
        | Kind::Aliasing
        | Kind::PrintfFormat
        | Kind::Assertion
        | Kind::ImageUse
        | Kind::Overflow
        | Kind::DivideByZero => true,
        Kind::BarrierDivergence => !matches!(analysis.barriers, Barriers::Beyond),
        Kind::DataRace => matches!(analysis.races, Some(Ok(_))),
        Kind::Uninitialized => analysis.contents.is_some(),
        Kind::Nan => {
            !translation.options.iter().any(|option| arithmetic::ASSUMING_FINITE.contains(&option.as_str()))
        }
        _ => false,
    }
}

pub fn twin(program: &Program, analysis: &Analysis, translation: &Translation) -> Result<Twin, Unsupported> {
    let checks = translation.checks.kinds().filter(|kind| can_check(*kind, analysis, translation)).collect();
    let has_local_memory = (program.module.globals().iter().chain(&program.kernel.parameters()))
        .any(|value| value.space() == Some(Space::Local));
    let reads_only_written = program.variables.are_written_first && !has_local_memory;
    let sieves = [
        analysis.contents.as_ref().map(|_| Kind::Uninitialized),
        (!analysis.divisions.is_empty()).then_some(Kind::DivideByZero),
        analysis.overflows.iter().any(|it| !is_undefined(*it)).then_some(Kind::Overflow),
    ];
    let mut writer = Writer {
        program,
        analysis,
        translation,
        twin: Twin {
            checks,
            sieved: sieves.into_iter().flatten().collect(),
            reads_only_written,
            steps: program.steps.clone(),
            hides_overflow: translation.checks.has(Kind::Overflow) && is_hidden_in(program.kernel),
            written_inputs: analysis.contents.iter().flat_map(|it| it.written_inputs.clone()).collect(),
            ..Twin::default()
        },
        sites: Sites::default(),
        paths: paths::Paths::of(program, analysis),
        first_slots: FxHashMap::default(),
        variables: FxHashMap::default(),
        entries: Vec::new(),
        names: FxHashMap::default(),
        names_given: 0,
        handle_types: FxHashMap::default(),
        definitions: Vec::new(),
        type_names: FxHashMap::default(),
        deferred: Vec::new(),
        masked_sites: Vec::new(),
        body: Body::default(),
        has_unit_loops: false,
        refusal: None,
    };
    match &analysis.races {
        Some(Ok(races)) => {
            writer.twin.races.most_items = races.widest_stride.map(|stride| (1 << 32) / stride)
        }
        Some(Err(obstacle)) => writer.twin.races.obstacle = Some((*obstacle).into()),
        None => {}
    }
    writer.list_searchable_objects();
    // Callers come first here, since they tell a function which kinds of images it takes.
    let mut functions: Vec<_> = program.functions.iter().map(|function| writer.function(*function)).collect();
    functions.reverse();
    writer.finish(&functions.join("\n"))
}

impl<'a> Writer<'a> {
    fn finish(mut self, functions: &str) -> Result<Twin, Unsupported> {
        if let Some(refusal) = self.refusal {
            return Err(refusal);
        }
        let code = self.with_reports(&format!("{}\n\n{functions}", self.definitions.join("\n")));
        let (standard, options) = self.dialect(&code);
        let mut source = self.pragmas(&code);
        source += match self.allows_static(standard) {
            true => "#define CLGDB_STATIC static\n#define CLGDB_INLINE inline\n",
            false => "#define CLGDB_STATIC\n#define CLGDB_INLINE\n",
        };
        source += match self.has_quirk(Quirk::TakesFenceForBarrier) && self.is_for_cpu() {
            true => "#define CLGDB_FENCE\n",
            false => "#define CLGDB_FENCE mem_fence(CLK_GLOBAL_MEM_FENCE)\n",
        };
        source += &format!("#define CLGDB_CHECKS_BOUNDS {}\n", u8::from(self.checks_bounds()));
        let slots = self.twin.slots.len();
        if slots >> FIRST_PATH_BIT != 0 {
            return Err(Unsupported::new("it has too many accesses"));
        }
        self.twin.calls = std::mem::take(&mut self.paths).finish(self.program, slots);
        source += &format!(
            "#define CLGDB_SLOTS {slots}\n#define CLGDB_RECORDS_PER_SLOT {}\n#define CLGDB_FIRST_PATH_BIT {FIRST_PATH_BIT}\n\n",
            self.twin.calls.records_per_slot
        );
        source += include_str!("prelude.cl");
        if code.contains(joins::PIN) {
            source += joins::DEFINITION;
        }
        if self.searches() {
            let [global, constant, generic] =
                [Space::Global, Space::Constant, Space::Generic].map(|it| it as u32);
            let [first, second] = [0, 1].map(|index| Object::Allocation(index).code());
            source += &format!(
                "\n#define CLGDB_ENTRIES {}\n\
                 #define CLGDB_MAY_BE_GLOBAL(space) (space == {global} || space == {constant} || space == {generic})\n\
                 #define CLGDB_ALLOCATION(index) ({first} + {} * (index))\n",
                self.entries.len().max(1),
                second - first,
            );
            source += include_str!("search.cl");
        }
        if self.checks(Kind::Nan) {
            source += concat!("\n", include_str!("numbers.cl"));
        }
        source.extend(self.races().map(|races| self.race_functions(races)));
        let traces = self.translation.premises.traces;
        source.extend((self.notes_bad_values() || traces).then(|| self.bad_value_functions()));
        source.extend(pixels::USES.iter().any(|it| code.contains(it)).then(pixels::functions));
        source.extend(traces.then_some(concat!("\n", include_str!("trace.cl"))));
        if !self.stops().is_empty() {
            source += concat!("\n", include_str!("meeting.cl"));
        }
        source += &format!("\n// The kernel, and what it uses.\n{code}");
        let parameters = 0..self.translation.kernel.parameters.len();
        let uses = parameters.clone().map(|at| self.analysis.pointers.uses(at)).collect();
        self.twin.read_parameters = parameters.filter(|at| self.analysis.pointers.may_read(*at)).collect();
        let has_own_loops = self.has_unit_loops
            || self.searches()
            || self.analysis.contents.is_some()
            || self.analysis.notes_touches
            || self.has_local_cells();
        let multiplies_iterations = (has_own_loops || !self.stops().is_empty())
            && self.analysis.flows.values().any(|flow| !flow.loops.is_empty());
        Ok(Twin { source, options, uses, multiplies_iterations, sites: self.sites.into_list(), ..self.twin })
    }

    /// The language version and the build options. The log needs the atomics of 1.1, and a program that the driver
    /// read with extensions of its own may need generic pointers.
    fn dialect(&self, code: &str) -> (u32, String) {
        let newest = if self.translation.device.version >= 300 { 300 } else { 200 };
        let standard = self.translation.standard.max(110);
        let standard = if standard < 200 && code.contains("__generic ") { newest } else { standard };
        let mut options = self.translation.options.clone();
        if standard != self.translation.standard {
            options.retain(|option| !option.starts_with("-cl-std="));
            options.push(format!("-cl-std=CL{}.{}", standard / 100, standard / 10 % 10));
        }
        options.push("-w".into());
        (standard, options.join(" "))
    }

    /// OpenCL C 1.1 has no static functions.
    fn allows_static(&self, standard: u32) -> bool {
        let has_local_variables =
            self.program.module.globals().iter().any(|it| it.space() == Some(Space::Local));
        standard >= 120
            && !(self.has_quirk(Quirk::LosesLocalsInStaticFunctions)
                && (has_local_variables || !self.stops().is_empty()))
    }

    fn pragmas(&self, code: &str) -> String {
        let translation = self.translation;
        let is_needed = |name: &&String| {
            let is_used = |(extension, word)| *name == extension && code.contains(word);
            let by_use =
                [("cl_khr_fp64", "double"), ("cl_khr_fp16", "half"), ("cl_khr_3d_image_writes", "image3d_t")];
            translation.extensions.contains(name) || by_use.into_iter().any(is_used)
        };
        let is_name = |name: &&String| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let extensions = translation.device.extensions.iter().filter(is_name).filter(is_needed);
        let mut text: String =
            extensions.map(|name| format!("#pragma OPENCL EXTENSION {name} : enable\n")).collect();
        let is_fused = |function: &Value| function.name().starts_with("llvm.fmuladd");
        if translation.forbids_contraction && !self.program.module.functions().iter().any(is_fused) {
            text += "#pragma OPENCL FP_CONTRACT OFF\n";
        }
        text
    }

    fn checks(&self, kind: Kind) -> bool {
        self.twin.checks.has(kind)
    }

    fn is_for_cpu(&self) -> bool {
        is_for_cpu(self.translation)
    }

    fn has_quirk(&self, quirk: Quirk) -> bool {
        quirk.affects(&self.translation.device)
    }

    fn checks_bounds(&self) -> bool {
        self.checks(Kind::OutOfBounds)
    }

    fn flow(&self, function: Value) -> &'a Flow {
        &self.analysis.flows[&function]
    }

    fn give_up(&mut self, what: &str) {
        let place = self.body.current.and_then(Value::location);
        let place = place.map(|at| format!(" ({}:{})", at.file.display(), at.line)).unwrap_or_default();
        self.refusal.get_or_insert_with(|| Unsupported::new(format!("{what}{place}")));
    }

    /// Gives up, with text that stands in for what cannot be written.
    fn refuse(&mut self, what: &str) -> String {
        self.give_up(what);
        String::new()
    }

    fn note_gap(&mut self, at: Value, what: String) {
        let gap = Gap { location: at.location(), what };
        if !self.twin.gaps.contains(&gap) {
            self.twin.gaps.push(gap);
        }
    }

    fn site(&mut self, at: Value, action: Action) -> usize {
        self.sites.at(at, action).as_integer().expect("a site's number is a constant") as usize
    }

    /// The first of a site's slots, which follow each other in the log.
    fn slots(&mut self, at: Value, action: Action, problems: &[Problem]) -> usize {
        self.slots_for(at, action, problems, at)
    }

    /// The same, for a finding that stands on another instruction of the function.
    fn slots_for(&mut self, at: Value, action: Action, problems: &[Problem], blamed: Value) -> usize {
        let (site, place, slots) = (self.site(at, action), self.place(blamed), &mut self.twin.slots);
        *self.first_slots.entry(Slot { site, place, problem: problems[0] }).or_insert_with(|| {
            slots.extend(problems.iter().map(|problem| Slot { site, place, problem: *problem }));
            slots.len() - problems.len()
        })
    }

    /// Lower case and a number keep it apart from keywords, macros and built-in functions.
    fn new_name(&mut self, wish: &str) -> String {
        let words = wish.split(|letter: char| !letter.is_ascii_alphanumeric());
        let words: Vec<_> =
            words.filter(|word| word.starts_with(|it: char| it.is_ascii_alphabetic())).collect();
        self.names_given += 1;
        let stem = if words.is_empty() { "t".into() } else { words.join("_").to_ascii_lowercase() };
        format!("{stem}_{}", self.names_given)
    }

    fn name(&mut self, value: Value) -> String {
        if !self.names.contains_key(&value) {
            // Inlining adds `.i` to a name.
            let name = self.new_name(source_name(&value.name()).split(".i").next().unwrap_or_default());
            self.names.insert(value, name);
        }
        self.names[&value].clone()
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.body.lines.push(format!("{}{}", "    ".repeat(1 + self.body.depth), text.as_ref()));
    }

    /// Writes `head { ... }`.
    fn nested(&mut self, head: &str, inside: impl FnOnce(&mut Self)) {
        self.line(format!("{head} {{").trim_start());
        self.body.depth += 1;
        inside(self);
        self.body.depth -= 1;
        self.line("}");
    }

    /// Variables are declared at the function's top, so that any jump may pass their statements.
    fn declare(&mut self, ty: &str, name: &str) {
        if self.body.declared.insert(name.into()) {
            self.body.values.push((ty.into(), name.into()));
        }
    }

    fn set(&mut self, ty: &str, name: &str, expression: &str) {
        self.declare(ty, name);
        self.line(format!("{name} = {expression};"));
    }

    /// Declares the variable for an instruction's result. For a pointer, that holds the plain address.
    fn result(&mut self, instruction: Value) -> String {
        let (ty, name) = (self.type_name(instruction.ty()), self.name(instruction));
        self.declare(&ty, &name);
        name
    }

    fn assign(&mut self, instruction: Value, expression: &str) {
        let name = self.result(instruction);
        self.line(format!("{name} = {expression};"));
    }
}
