//! Writes a launch as a C program that needs only OpenCL. The same program, fed through its standard streams, runs a
//! launch on this machine's driver.

use std::fmt::Write;
use std::time::Duration;

use clgdb_capture::{Bytes, Capture, View};
use clgdb_compiler::process;
use clgdb_model::launch::{Argument, ImageLayout, ImageShape};
use clgdb_model::program::{Access, source_bytes};
use clgdb_model::text::{harmless, joined, reason};

use crate::difference::Difference;
use crate::machine::Machine;
use crate::scene::Scene;

/// A C string literal. No byte of `bytes` can end it.
fn literal(bytes: &[u8]) -> String {
    let escaped = |byte: &u8| match byte {
        b'\n' => "\\n".into(),
        b'"' | b'\\' | b'?' => format!("\\{}", *byte as char),
        b' '..=b'~' => (*byte as char).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(escaped).collect::<String>())
}

fn data(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>())
}

fn flags(view: &View) -> &'static str {
    match view.access {
        Access::ReadWrite => "CL_MEM_READ_WRITE",
        Access::ReadOnly => "CL_MEM_READ_ONLY",
        Access::WriteOnly => "CL_MEM_WRITE_ONLY",
    }
}

struct Writer<'a> {
    capture: &'a Capture,
    text: String,
    /// The calls that end its objects.
    releases: Vec<String>,
}

macro_rules! line {
    ($writer:expr, $($format:tt)*) => {{
        _ = writeln!($writer.text, "    {}", format!($($format)*));
    }};
}

impl Writer<'_> {
    fn new<'a>(capture: &'a Capture, comment: &str) -> Writer<'a> {
        let program = &capture.manifest.program;
        let source = source_bytes(&program.units[0].text);
        let lines = joined(
            source.split_inclusive(|byte| *byte == b'\n').map(|line| format!("\n    {}", literal(line))),
            "",
        );
        let [device, options] =
            [&program.device.name, &program.units[0].options].map(|text| literal(&source_bytes(text)));
        let text = format!(
            "// {}.\nstatic const char *source ={lines};\nstatic const char *options = {options}, *device_name = {device};\n\n{}",
            harmless(comment).replace('\n', " "),
            include_str!("reproducer.c")
        );
        let mut writer = Writer { capture, text, releases: Vec::new() };
        line!(
            writer,
            "CHECK(kernel = clCreateKernel(program, {}, &err));",
            literal(capture.manifest.kernel.as_bytes())
        );
        for (index, stretch) in capture.manifest.stretches.iter().enumerate() {
            line!(writer, "char *host{index} = calloc({}, 1);", stretch.size);
        }
        writer
    }

    fn transfer(&mut self, stretch: usize, bytes: std::ops::Range<u64>, is_upload: bool) {
        let (verb, start, size) =
            (if is_upload { "Write" } else { "Read" }, bytes.start, bytes.end - bytes.start);
        let [host, shared] = ["host", "shared"].map(|name| format!("{name}{stretch} + {start}"));
        let call = match self.capture.manifest.image_in(stretch) {
            Some(layout) => {
                let (extent, [row, slice]) = (joined(layout.extent, ", "), layout.host_pitches());
                format!(
                    "clEnqueue{verb}Image(queue, memory{stretch}, CL_TRUE, (size_t[3]){{0}}, (size_t[]){{{extent}}}, {row}, {slice}, host{stretch}"
                )
            }
            None if self.capture.manifest.stretches[stretch].address.is_none() => {
                format!("clEnqueue{verb}Buffer(queue, memory{stretch}, CL_TRUE, {start}, {size}, {host}")
            }
            None if is_upload => format!("clEnqueueSVMMemcpy(queue, CL_TRUE, {shared}, {host}, {size}"),
            None => format!("clEnqueueSVMMemcpy(queue, CL_TRUE, {host}, {shared}, {size}"),
        };
        line!(self, "CHECK(err = {call}, 0, NULL, NULL));");
    }

    fn create(&mut self, index: usize) {
        let manifest = &self.capture.manifest;
        let (stretch, mut views) =
            (&manifest.stretches[index], manifest.regions.iter().filter(|view| view.stretch == index));
        let flags = views.next().filter(|_| views.next().is_none()).map_or("CL_MEM_READ_WRITE", flags);
        if stretch.address.is_some() {
            self.releases.push(format!("clSVMFree(context, shared{index})"));
            return line!(
                self,
                "char *shared{index} = clSVMAlloc(context, CL_MEM_READ_WRITE, {}, 0);",
                stretch.size
            );
        }
        let call = match self.capture.manifest.image_in(index) {
            Some(ImageLayout {
                shape, channel_order, channel_type, extent: [width, height, depth], ..
            }) => {
                let buffer = format!(
                    ".buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, {}, NULL, NULL)",
                    stretch.size
                );
                let (kind, sizes) = match shape {
                    ImageShape::Line => ("1D", "1".into()),
                    ImageShape::LineBuffer => ("1D_BUFFER", buffer),
                    ImageShape::LineArray => ("1D_ARRAY", format!("1, 1, {height}")),
                    ImageShape::Plane => ("2D", height.to_string()),
                    ImageShape::PlaneArray => ("2D_ARRAY", format!("{height}, 1, {depth}")),
                    ImageShape::Volume => ("3D", format!("{height}, {depth}")),
                };
                let format = format!("&(cl_image_format){{{channel_order:#x}, {channel_type:#x}}}");
                format!(
                    "clCreateImage(context, {flags}, {format}, &(cl_image_desc){{CL_MEM_OBJECT_IMAGE{kind}, {width}, {sizes}}}, NULL, &err)"
                )
            }
            None => format!("clCreateBuffer(context, {flags}, {}, NULL, &err)", stretch.size),
        };
        self.releases.push(format!("clReleaseMemObject(memory{index})"));
        line!(self, "cl_mem memory{index};\n    CHECK(memory{index} = {call});");
    }

    /// The words of `bytes` that point into shared memory: where each is, and what to put there.
    fn pointers(&self, bytes: &[u8]) -> Vec<(usize, String)> {
        let stretches = &self.capture.manifest.stretches;
        let shared: Vec<_> = stretches
            .iter()
            .enumerate()
            .filter_map(|(index, it)| Some((index, it.address?, it.size)))
            .collect();
        let pointer = |(at, word): (usize, &[u8; 8])| {
            let (word, mut shared) = (u64::from_ne_bytes(*word), shared.iter());
            shared
                .find(|(_, start, size)| (*start..start + size).contains(&word))
                .map(|(index, start, _)| (8 * at, format!("shared{index} + {}", word - start)))
        };
        bytes.as_chunks().0.iter().enumerate().filter_map(pointer).collect()
    }

    /// Makes an object for one argument, and gives its size and address.
    fn handle(&mut self, index: usize, [ty, kind]: [&str; 2], making: String) -> String {
        line!(self, "{ty} value{index} = {making};");
        self.releases.push(format!("clRelease{kind}(value{index})"));
        format!("sizeof({ty}), &value{index}")
    }

    fn set_argument(&mut self, index: usize, argument: &Argument) {
        let manifest = &self.capture.manifest;
        let value = match argument {
            Argument::Value(bytes) => {
                line!(self, "char value{index}[] = {};", data(bytes));
                self.pointers(bytes)
                    .iter()
                    .for_each(|(at, to)| line!(self, "memcpy(value{index} + {at}, &(char *){{{to}}}, 8);"));
                format!("{}, value{index}", bytes.len())
            }
            Argument::Null => "sizeof(cl_mem), NULL".into(),
            Argument::Local(size) => format!("{size}, NULL"),
            Argument::Sampler(it) => self.handle(
                index,
                ["cl_sampler", "Sampler"],
                format!(
                    "clCreateSampler(context, {}, {:#x}, {:#x}, NULL)",
                    u8::from(it.normalized_coordinates),
                    it.addressing_mode,
                    it.filter_mode
                ),
            ),
            Argument::Image { region, .. } => {
                format!("sizeof(cl_mem), &memory{}", manifest.regions[*region].stretch)
            }
            Argument::Pointer(at) => match manifest.regions[at.region] {
                View { stretch, offset, .. } if manifest.stretches[stretch].address.is_some() => {
                    return line!(
                        self,
                        "CHECK(err = clSetKernelArgSVMPointer(kernel, {index}, shared{stretch} + {}));",
                        offset + at.offset
                    );
                }
                View { stretch, size, .. } if size == manifest.stretches[stretch].size => {
                    format!("sizeof(cl_mem), &memory{stretch}")
                }
                ref view @ View { stretch, offset, size, .. } => {
                    let part =
                        format!("CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){{{offset}, {size}}}");
                    self.handle(
                        index,
                        ["cl_mem", "MemObject"],
                        format!("clCreateSubBuffer(memory{stretch}, {}, {part}, NULL)", flags(view)),
                    )
                }
            },
        };
        line!(self, "CHECK(err = clSetKernelArg(kernel, {index}, {value}));");
    }

    /// From the host's arrays to the launch's end. With `keeps_gaps`, what nothing had written stays so: a finding may need
    /// that, but in results it would pass for a mismatch.
    fn launch(&mut self, keeps_gaps: bool) {
        let Capture { manifest, memory, .. } = self.capture;
        (0..memory.len()).for_each(|index| self.create(index));
        for (index, contents) in memory.iter().enumerate() {
            self.pointers(&contents.before)
                .iter()
                .for_each(|(at, to)| line!(self, "*(char **)(host{index} + {at}) = {to};"));
            let mut parts: Vec<_> = contents.written().collect();
            // An image is written whole.
            if !keeps_gaps || (manifest.image_in(index).is_some() && !parts.is_empty()) {
                parts = Vec::from_iter(Some(0..manifest.stretches[index].size));
            }
            parts.into_iter().for_each(|bytes| self.transfer(index, bytes, true));
        }
        manifest
            .arguments
            .iter()
            .enumerate()
            .for_each(|(index, argument)| self.set_argument(index, argument));
        let shared: Vec<_> = (0..memory.len())
            .filter(|index| manifest.stretches[*index].address.is_some())
            .map(|index| format!("shared{index}"))
            .collect();
        if !shared.is_empty() {
            line!(self, "void *reached[] = {{{}}};", shared.join(", "));
            line!(
                self,
                "CHECK(err = clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof reached, reached));"
            );
        }
        let range = manifest.range;
        let [offset, global, local] =
            [range.offset, range.global, range.local].map(|sizes| joined(sizes, ", "));
        line!(self, "size_t offset[] = {{{offset}}}, global[] = {{{global}}}, local[] = {{{local}}};");
        line!(
            self,
            "CHECK(err = clEnqueueNDRangeKernel(queue, kernel, {}, offset, global, local, 0, NULL, NULL));",
            range.dimensions
        );
        line!(self, "CHECK(err = clFinish(queue));");
    }
}

/// With a mismatch, and the engine's results, the program's status tells whether the device gives those.
pub fn program(capture: &Capture, fault: &str, mismatch: Option<(&Difference, &[Bytes])>) -> String {
    const ROW: usize = 32;
    let mut writer = Writer::new(capture, fault);
    for (index, contents) in capture.memory.iter().enumerate() {
        for (row, bytes) in
            contents.before.chunks(ROW).enumerate().filter(|(_, bytes)| bytes.iter().any(|byte| *byte != 0))
        {
            line!(writer, "memcpy(host{index} + {}, {}, {});", row * ROW, data(bytes), bytes.len());
        }
    }
    writer.launch(mismatch.is_none());
    match mismatch {
        Some((Difference { shown, first: [spot, _] }, expected)) => {
            let (stretch, offset, size) = (spot.stretch, spot.offset, spot.size);
            writer.transfer(stretch, 0..capture.manifest.stretches[stretch].size, false);
            let bytes = data(&expected[stretch][offset as usize..][..size as usize]);
            line!(writer, "int is_wrong = memcmp(host{stretch} + {offset}, {bytes}, {size}) != 0;");
            let [name, value] =
                [&shown.first.name, &shown.first.values[1]].map(|text| literal(text.as_bytes()));
            line!(
                writer,
                "printf(\"%s %s %s\\n\", {name}, is_wrong ? \"should be, but is not,\" : \"is, as it should be,\", {value});"
            );
        }
        None => line!(writer, "int is_wrong = 0;"),
    }
    for release in std::mem::take(&mut writer.releases).iter().rev() {
        line!(writer, "{release};");
    }
    line!(
        writer,
        "clReleaseKernel(kernel), clReleaseProgram(program), clReleaseCommandQueue(queue), clReleaseContext(context);"
    );
    line!(writer, "return is_wrong;");
    writer.text + "}\n"
}

/// This machine's driver, in a process of its own.
pub struct Driver {
    pub patience: Duration,
}

impl Machine for Driver {
    fn run(&self, scene: &Scene) -> Result<Vec<Bytes>, String> {
        let (mut writer, memory) = (Writer::new(&scene.capture, "A trial"), &scene.capture.memory);
        let sizes = || memory.iter().map(|contents| contents.before.len()).enumerate();
        sizes().for_each(|(index, size)| {
            line!(writer, "CHECK(err = fread(host{index}, 1, {size}, stdin) != {size});")
        });
        writer.launch(false);
        line!(writer, "FILE *results = fopen(getenv(\"RESULTS\"), \"wb\");");
        for (index, size) in sizes() {
            writer.transfer(index, 0..size as u64, false);
            for (at, _) in writer.pointers(&memory[index].before) {
                line!(writer, "memcpy(host{index} + {at}, {}, 8);", data(&memory[index].before[at..at + 8]));
            }
            line!(writer, "fwrite(host{index}, 1, {size}, results);");
        }
        line!(writer, "return fclose(results);\n}}");
        let folder = tempfile::tempdir().map_err(|error| reason(&error))?;
        let [program, results] = ["trial", "results"].map(|name| folder.path().join(name));
        let run = |command: &mut std::process::Command, input: &[u8]| {
            let output =
                process::run_within(command, input, Some(self.patience)).map_err(|why| why.message)?;
            let complaint =
                output.errors.lines().find(|line| line.contains("error")).unwrap_or("it has crashed");
            output
                .status
                .is_some_and(|status| status.success())
                .then_some(())
                .ok_or(format!("the launch could not be run on the driver: {complaint}"))
        };
        run(
            process::command("cc".as_ref()).args(["-x", "c", "-", "-lOpenCL", "-o"]).arg(&program),
            writer.text.as_bytes(),
        )?;
        run(
            process::command(&program).env("RESULTS", &results),
            &memory.iter().map(|it| &*it.before).collect::<Vec<_>>().concat(),
        )?;
        let results = std::fs::read(results).map_err(|error| reason(&error))?;
        let mut rest = &results[..];
        sizes()
            .map(|(_, size)| {
                Bytes::copy_of(rest.split_off(..size).ok_or("the driver's results are incomplete")?)
            })
            .collect()
    }
}
