//! The commands that read, write, copy, fill and map buffers and images.

use std::sync::Arc;

use clgdb_api::{Args, Entry, Handle, Ptr, PtrMut};
use clgdb_model::launch::ImageLayout;
use clgdb_model::pixel::{ChannelKind, PixelFormat};
use clgdb_model::rectangle::Rectangle;
use clgdb_rules::buffers::side_of;
use opencl_sys as cl;

use crate::handles;
use crate::image;
use crate::memory::{Memory, copy_rows};
use crate::queue::{Command, Queue};
use crate::reply::{Refusal, Reply, require};

/// One end of a transfer.
pub struct Side {
    /// Its start is an address.
    bytes: Rectangle,
    /// Keeps the bytes alive, unless they are the host's.
    owner: Option<Arc<dyn Send + Sync>>,
}

impl Side {
    pub fn new(bytes: Rectangle, owner: Option<Arc<dyn Send + Sync>>) -> Side {
        Side { bytes, owner }
    }
}

pub fn copy(command_type: u32, from: Side, to: Side) -> Command {
    Command::transfer(command_type, from.bytes.size(), move || {
        // SAFETY: the rules have kept each side inside its object, and the call's contract covers the host's.
        unsafe { copy_rows(from.bytes, to.bytes) };
        drop((from.owner, to.owner));
    })
}

pub fn fill(command_type: u32, pattern: &[u8], to: Side) -> Command {
    const BLOCK: usize = 4096;
    let block = pattern.repeat(BLOCK.min(to.bytes.region[0]).div_ceil(pattern.len()).max(1));
    Command::transfer(command_type, to.bytes.size(), move || {
        for row in to.bytes.ranges() {
            for start in row.clone().step_by(block.len()) {
                // SAFETY: as in `copy`.
                unsafe { std::ptr::copy(block.as_ptr(), start as *mut u8, block.len().min(row.end - start)) };
            }
        }
        drop(to.owner);
    })
}

/// Reads the sides of a call that the rules have passed.
struct Sides<'a>(&'a Args<'a>);

impl Sides<'_> {
    fn word(&self, parameter: &str) -> usize {
        self.0.word(parameter).unwrap_or(0)
    }

    fn region(&self) -> Option<[usize; 3]> {
        self.0.triple("region")
    }

    fn memory(&self, parameter: &str) -> Option<Arc<Memory>> {
        handles::find(Handle(self.word(parameter)))
    }

    fn layout(&self, image: &str) -> Option<ImageLayout> {
        Some(self.memory(image)?.image?.1)
    }

    fn within(&self, object: &str, bytes: Rectangle) -> Option<Side> {
        let memory = self.memory(object)?;
        Some(Side::new(bytes.moved_by(memory.address), Some(memory)))
    }

    fn line(&self, buffer: &str, offset: &str) -> Option<Side> {
        self.within(buffer, Rectangle::line(self.word(offset), self.word("size")))
    }

    fn rectangle(&self, buffer: &str, side: &str) -> Option<Side> {
        self.within(buffer, side_of(self.0, side)?)
    }

    fn pixels(&self, image: &str, origin: &str) -> Option<Side> {
        self.within(image, Rectangle::in_image(&self.layout(image)?, self.0.triple(origin)?, self.region()?))
    }

    /// The region's pixels as they lie outside the image, from offset 0 on.
    fn outside(&self, image: &str, pitches: [&str; 2]) -> Option<Rectangle> {
        let (layout, region) = (self.layout(image)?, self.region()?);
        let pitch =
            image::pitches(&layout, region, pitches.map(|name| self.word(name))).ok()?.map(|it| it as u64);
        Some(Rectangle::in_image(&ImageLayout { pitch, ..layout }, [0; 3], region))
    }

    fn packed(&self, buffer: &str, offset: &str, image: &str) -> Option<Side> {
        self.within(buffer, self.outside(image, ["", ""])?.moved_by(self.word(offset)))
    }

    fn host(&self, bytes: Option<Rectangle>) -> Option<Side> {
        Some(Side::new(bytes?.moved_by(self.word("ptr")), None))
    }

    /// The command's type, its source and its destination.
    fn of_copy(&self) -> Option<(u32, Option<Side>, Option<Side>)> {
        let host_line = || self.host(Some(Rectangle::line(0, self.word("size"))));
        let host_rectangle = || self.host(side_of(self.0, "host"));
        Some(match self.0.entry() {
            Entry::clEnqueueReadBuffer => {
                (cl::CL_COMMAND_READ_BUFFER, self.line("buffer", "offset"), host_line())
            }
            Entry::clEnqueueWriteBuffer => {
                (cl::CL_COMMAND_WRITE_BUFFER, host_line(), self.line("buffer", "offset"))
            }
            Entry::clEnqueueCopyBuffer => (
                cl::CL_COMMAND_COPY_BUFFER,
                self.line("src_buffer", "src_offset"),
                self.line("dst_buffer", "dst_offset"),
            ),
            Entry::clEnqueueReadBufferRect => {
                (cl::CL_COMMAND_READ_BUFFER_RECT, self.rectangle("buffer", "buffer"), host_rectangle())
            }
            Entry::clEnqueueWriteBufferRect => {
                (cl::CL_COMMAND_WRITE_BUFFER_RECT, host_rectangle(), self.rectangle("buffer", "buffer"))
            }
            Entry::clEnqueueCopyBufferRect => (
                cl::CL_COMMAND_COPY_BUFFER_RECT,
                self.rectangle("src_buffer", "src"),
                self.rectangle("dst_buffer", "dst"),
            ),
            Entry::clEnqueueReadImage => {
                let host = self.host(self.outside("image", ["row_pitch", "slice_pitch"]));
                (cl::CL_COMMAND_READ_IMAGE, self.pixels("image", "origin"), host)
            }
            Entry::clEnqueueWriteImage => {
                let host = self.host(self.outside("image", ["input_row_pitch", "input_slice_pitch"]));
                (cl::CL_COMMAND_WRITE_IMAGE, host, self.pixels("image", "origin"))
            }
            Entry::clEnqueueCopyImage => (
                cl::CL_COMMAND_COPY_IMAGE,
                self.pixels("src_image", "src_origin"),
                self.pixels("dst_image", "dst_origin"),
            ),
            Entry::clEnqueueCopyImageToBuffer => {
                let to = self.packed("dst_buffer", "dst_offset", "src_image");
                (cl::CL_COMMAND_COPY_IMAGE_TO_BUFFER, self.pixels("src_image", "src_origin"), to)
            }
            Entry::clEnqueueCopyBufferToImage => {
                let from = self.packed("src_buffer", "src_offset", "dst_image");
                (cl::CL_COMMAND_COPY_BUFFER_TO_IMAGE, from, self.pixels("dst_image", "dst_origin"))
            }
            _ => return None,
        })
    }

    fn fill_image(&self, color: Ptr<u8>) -> Option<Command> {
        let layout = self.layout("image")?;
        let format = PixelFormat::new(layout.channel_order, layout.channel_type).ok()?;
        // A depth image's colour is one number.
        let mut words = color.cast::<u32>().items(if layout.channel_order == cl::CL_DEPTH { 1 } else { 4 });
        let color = [(); 4].map(|()| match (words.next().unwrap_or(0), format.kind()) {
            (word, ChannelKind::Unsigned) => word.into(),
            (word, ChannelKind::Signed) => word.cast_signed().into(),
            (word, _) => f32::from_bits(word).into(),
        });
        let pixel = &format.encode(color)[..layout.pixel_size as usize];
        Some(fill(cl::CL_COMMAND_FILL_IMAGE, pixel, self.pixels("image", "origin")?))
    }
}

/// The command of a call that reads, writes, copies, fills or unmaps.
pub fn command(_queue: &Queue, args: &Args) -> Option<Result<Command, Refusal>> {
    let sides = Sides(args);
    let command = match *args {
        Args::clEnqueueFillBuffer { pattern, pattern_size, .. } => {
            let parts = pattern.bytes(pattern_size).zip(sides.line("buffer", "offset"));
            parts.map(|(pattern, to)| fill(cl::CL_COMMAND_FILL_BUFFER, pattern, to))
        }
        Args::clEnqueueFillImage { fill_color, .. } => sides.fill_image(fill_color),
        Args::clEnqueueUnmapMemObject { .. } => sides.memory("memobj").and_then(|memory| {
            let mut maps = memory.maps.lock();
            let place = maps.iter().rposition(|address| *address == sides.word("mapped_ptr"))?;
            maps.swap_remove(place);
            drop(maps);
            Some(Command::transfer(cl::CL_COMMAND_UNMAP_MEM_OBJECT, 0, move || drop(memory)))
        }),
        _ => {
            let (command_type, from, to) = sides.of_copy()?;
            from.zip(to).map(|(from, to)| copy(command_type, from, to))
        }
    };
    Some(command.ok_or(cl::CL_INVALID_VALUE.into()))
}

/// A map gives the object's own bytes. `pitches` are the outputs of `clEnqueueMapImage`.
pub fn map(queue: &Arc<Queue>, args: &Args, pitches: Option<[PtrMut<usize>; 2]>) -> Reply {
    let sides = Sides(args);
    let (command_type, memory, side) = match pitches {
        None => (cl::CL_COMMAND_MAP_BUFFER, sides.memory("buffer"), sides.line("buffer", "offset")),
        Some(_) => (cl::CL_COMMAND_MAP_IMAGE, sides.memory("image"), sides.pixels("image", "origin")),
    };
    let (memory, Side { bytes, owner }) = memory.zip(side).ok_or(cl::CL_INVALID_VALUE)?;
    require(bytes.size() > 0, cl::CL_INVALID_VALUE)?;
    if let Some((outputs, (_, layout))) = pitches.zip(memory.image) {
        require(!outputs[1].is_null() || layout.host_pitches()[1] == 0, cl::CL_INVALID_VALUE)?;
        outputs.into_iter().zip(layout.host_pitches()).for_each(|(output, pitch)| output.set(pitch as usize));
    }
    queue.enqueue(args, Command::transfer(command_type, 0, move || drop(owner)))?;
    memory.maps.lock().push(bytes.start);
    Ok(bytes.start)
}
