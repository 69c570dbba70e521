//! `cl info`: one object in full, or one of the lists.

use std::fmt;

use clgdb_model::finding::{Frame, own_frame};
use clgdb_model::text::{byte_size, counted, joined};
use clgdb_protocol::objects::{ArgumentFacts, ContextFacts, KindFacts, MemoryFacts, ObjectFacts};
use clgdb_protocol::request::DescribeObject;

use super::{Command, lists};
use crate::arguments::Arguments;
use crate::completion::object_names;
use crate::facts::object_facts;
use crate::locations::{long_frame, short_frame};
use crate::table::Table;
use crate::{Answer, Context, Result};

pub const INFO: Command = Command {
    name: "info",
    usage: "cl info [OBJECT | LIST [FROM..TO]]",
    summary: "Describe an object, or list objects, findings or breakpoints",
    help: "\
cl info OBJECT     Its size, flags, references and arguments, where it was made, and its last writer.
cl info LIST       objects, platforms, devices, contexts, buffers, images, samplers, programs, kernels
                   or events. A list shows 50 rows; add FROM..TO for others, or 0.. for all.
cl info queues     Each queue with its pending commands, and what they wait for.
cl info findings   What the checks have found so far. Add a finding's number to see it in full.
cl info breakpoints",
    run,
    complete: |context, typed| match typed {
        [] => lists::names().chain(object_names(context, |_| true)).collect(),
        _ => Vec::new(),
    },
};

/// More of a stack than this is seldom read; `--json` has all of it.
const SHOWN_FRAMES: usize = 4;

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    if let Some(answer) = lists::run(context, arguments) {
        return answer;
    }
    let process = context.process()?;
    Answer::of(object_facts(process.resolve_object(arguments.rest("OBJECT")?)?)?, show)
}

pub fn serve(context: &Context, DescribeObject(object): DescribeObject) -> Result<ObjectFacts> {
    object_facts(context.process()?.resolve_object(&object)?)
}

/// Labelled lines about one object.
#[derive(Default)]
struct Sheet(Table);

impl Sheet {
    fn line(&mut self, label: &str, value: impl ToString) {
        self.0.row([format!("  {label}"), value.to_string()]);
    }

    fn maybe(&mut self, label: &str, value: Option<impl ToString>) {
        value.into_iter().for_each(|value| self.line(label, value));
    }

    /// Starts at the user's frame.
    fn stack(&mut self, label: &str, lead: &str, stack: &[Frame]) {
        let Some(user) = own_frame(stack) else { return };
        self.line(label, format!("{lead}in {}", long_frame(user)));
        for frame in stack.iter().skip_while(|frame| *frame != user).take(SHOWN_FRAMES).skip(1) {
            self.line("", format!("from {}", long_frame(frame)));
        }
    }

    fn memory(&mut self, memory: &MemoryFacts) {
        self.line("size", counted(memory.size, "byte"));
        self.line("flags", &memory.flags);
        self.maybe("host pointer", memory.host_pointer.map(|pointer| format!("{pointer:#x}")));
        if let (Some(parameter), Some(name), Some(count)) =
            (&memory.parameter, &memory.element_type, memory.count)
        {
            self.line("elements", format!("{count} x {name}, as {parameter}"));
        }
        match &memory.last_writer {
            Some(writer) => {
                let by =
                    writer.kernel.as_ref().map_or(writer.call.clone(), |kernel| format!("kernel {kernel}"));
                self.stack("last writer", &format!("{by}, "), &writer.stack);
            }
            None => self.line("last writer", "no command"),
        }
    }

    fn kind_facts(&mut self, facts: &KindFacts) {
        self.maybe("version", facts.platform.as_ref().map(|platform| &platform.version));
        if let Some(device) = &facts.device {
            self.line("vendor", &device.vendor);
            self.line("version", format!("OpenCL {}.{}", device.version / 100, device.version / 10 % 10));
            let sides = joined(device.max_work_item_sizes, " x ");
            self.line("work-group", format!("at most {}, within {sides}", device.max_work_group_size));
            self.line("local memory", byte_size(device.local_memory_size));
            self.line("largest buffer", byte_size(device.max_allocation_size));
            self.line("extensions", device.extensions.join(" "));
        }
        self.maybe("normalized", facts.sampler.map(|sampler| sampler.normalized_coordinates));
        if let Some(program) = &facts.program {
            self.line("origin", program.origin);
            let mut files: Vec<_> =
                program.map.spans.iter().map(|span| span.file.display().to_string()).collect();
            files.dedup();
            self.maybe("source", (!files.is_empty()).then(|| files.join(", ")));
            self.maybe("options", (!program.options.is_empty()).then_some(&program.options));
            self.maybe(
                "kernels",
                (!program.kernel_names.is_empty()).then(|| program.kernel_names.join(", ")),
            );
        }
        self.maybe("properties", facts.properties.as_ref());
    }
}

fn argument_table(arguments: &[ArgumentFacts]) -> Table {
    let mut table = Table::default();
    for argument in arguments {
        let type_name = argument.type_name.as_deref().unwrap_or("");
        let gap = if type_name.ends_with('*') { "" } else { " " };
        let declared = format!("{type_name}{gap}{}", argument.name.as_deref().unwrap_or(""));
        let value = argument.value.as_ref().map_or("not set".into(), |value| format!("= {value}"));
        let set_at = argument.set_by.as_ref().map(|_| format!("set at {}", short_frame(&argument.set_by)));
        table.row([format!("    {}", argument.index), declared, value].into_iter().chain(set_at));
    }
    table
}

fn show(facts: &ObjectFacts, out: &mut fmt::Formatter) -> fmt::Result {
    let mut sheet = Sheet::default();
    sheet.line("handle", format!("{:#x}", facts.handle));
    facts.memory.iter().for_each(|memory| sheet.memory(memory));
    sheet.kind_facts(&facts.of_kind);
    sheet.maybe("references", facts.references);
    if let Some(ContextFacts::Owner(context)) = &facts.context {
        sheet.line("context", context);
    }
    facts.parent.iter().for_each(|parent| sheet.line(&format!("of {}", parent.kind), parent));
    sheet.stack("created", "", &facts.created);
    sheet.stack("released", "", facts.released.as_deref().unwrap_or_default());
    write!(out, "{} ({})\n{}", facts.id, facts.summary, sheet.0)?;
    match facts.of_kind.arguments.as_deref() {
        None | Some([]) => Ok(()),
        Some(arguments) => write!(out, "  arguments\n{}", argument_table(arguments)),
    }
}
