//! `cl info`: one object in full, or one of the lists.

use std::fmt;

use clgdb_model::finding::{Frame, user_frame};
use clgdb_model::object::Detail;
use clgdb_model::text::{byte_size, counted, joined};

use super::{Command, lists, object_names};
use crate::arguments::Arguments;
use crate::facts::{ArgumentFacts, Facts, MemoryFacts};
use crate::places::{long_place, short_place};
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
        [] => lists::names().map(String::from).chain(object_names(context, |_| true)).collect(),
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
    Answer::of(Facts::of(process.resolve_object(arguments.rest("OBJECT")?)?)?)
}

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
        let Some(user) = user_frame(stack) else { return };
        self.line(label, format!("{lead}in {}", long_place(user)));
        for frame in stack.iter().skip_while(|frame| *frame != user).take(SHOWN_FRAMES).skip(1) {
            self.line("", format!("from {}", long_place(frame)));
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
                    writer.kernel.as_ref().map_or(writer.call.into(), |kernel| format!("kernel {kernel}"));
                self.stack("last writer", &format!("{by}, "), &writer.stack);
            }
            None => self.line("last writer", "no command"),
        }
    }

    fn detail(&mut self, detail: &Detail) {
        match detail {
            Detail::Platform { version, .. } => self.line("version", version),
            Detail::Device(device) => {
                self.line("vendor", &device.vendor);
                self.line("version", format!("OpenCL {}.{}", device.version / 100, device.version / 10 % 10));
                let sides = joined(device.max_work_item_sizes, " x ");
                self.line("work-group", format!("at most {}, within {sides}", device.max_work_group_size));
                self.line("local memory", byte_size(device.local_memory_size));
                self.line("largest buffer", byte_size(device.max_allocation_size));
                self.line("extensions", device.extensions.join(" "));
            }
            Detail::Sampler(sampler) => self.line("normalized", sampler.normalized_coordinates),
            Detail::Program(program) => {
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
            Detail::Context { .. } | Detail::Image(_) | Detail::Kernel { .. } | Detail::Command(_) => {}
        }
    }
}

fn argument_table(arguments: &[ArgumentFacts]) -> Table {
    let mut table = Table::default();
    for argument in arguments {
        let type_name = argument.type_name.as_deref().unwrap_or("");
        let gap = if type_name.ends_with('*') { "" } else { " " };
        let declared = format!("{type_name}{gap}{}", argument.name.as_deref().unwrap_or(""));
        let value = argument.value.as_ref().map_or("not set".into(), |value| format!("= {value}"));
        let set_at = argument.set_by.as_ref().map(|_| format!("set at {}", short_place(&argument.set_by)));
        table.row([format!("    {}", argument.index), declared, value].into_iter().chain(set_at));
    }
    table
}

impl fmt::Display for Facts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sheet = Sheet::default();
        sheet.line("handle", format!("{:#x}", self.handle));
        self.memory.iter().for_each(|memory| sheet.memory(memory));
        self.detail.iter().for_each(|detail| sheet.detail(detail));
        sheet.maybe("properties", self.properties.as_ref());
        sheet.maybe("references", self.references);
        sheet.maybe("context", self.context);
        self.parent.iter().for_each(|parent| sheet.line(&format!("of {}", parent.kind), parent));
        sheet.stack("created", "", &self.created);
        sheet.stack("released", "", self.released.as_deref().unwrap_or_default());
        write!(out, "{} ({})\n{}", self.id, self.summary, sheet.0)?;
        match self.arguments.as_deref() {
            None | Some([]) => Ok(()),
            Some(arguments) => write!(out, "  arguments\n{}", argument_table(arguments)),
        }
    }
}
