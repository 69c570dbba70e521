//! The rules for making buffers, and for the commands that read, write, copy, fill and map them.

use std::ops::Range;

use clgdb_api::names::{MAP_FLAGS, MEMORY_FLAGS, constant_name, flag_names};
use clgdb_api::{Args, Handle, Ptr};
use clgdb_model::rectangle::Rectangle;
use clgdb_model::text::{byte_size, counted};
use opencl_sys as cl;

use crate::facts::Facts;
use crate::facts::{HOST_ACCESS, KERNEL_ACCESS, MemoryFacts, limit_passed};
use crate::inquiry::Inquiry;
use crate::rule;

const FROM_HOST: u64 = cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR;

pub fn examine(inquiry: &mut Inquiry<impl Facts>) {
    match inquiry.args() {
        Args::clCreateBuffer { flags, size, host_ptr, .. }
        | Args::clCreateBufferWithProperties { flags, size, host_ptr, .. } => {
            memory_flags(inquiry, flags as u64, host_ptr.into());
            allocation_size(inquiry, size as u64);
        }
        Args::clCreateSubBuffer { buffer, flags, buffer_create_type, buffer_create_info, .. } => {
            if let Some(parent) = inquiry.buffer(buffer) {
                inherited_flags(inquiry, flags as u64, parent);
                sub_buffer(inquiry, parent, buffer_create_type as u32, buffer_create_info.cast());
            }
        }
        Args::clEnqueueReadBuffer { buffer, offset, size, .. }
        | Args::clEnqueueWriteBuffer { buffer, offset, size, .. }
        | Args::clEnqueueMapBuffer { buffer, offset, size, .. } => {
            inside(inquiry, buffer, ("offset", offset), size)
        }
        Args::clEnqueueFillBuffer { buffer, pattern, pattern_size, offset, size, .. } => {
            fill_pattern(inquiry, pattern, pattern_size, [("offset", offset), ("size", size)]);
            inside(inquiry, buffer, ("offset", offset), size);
        }
        Args::clEnqueueCopyBuffer { src_buffer, dst_buffer, src_offset, dst_offset, size, .. } => {
            inside(inquiry, src_buffer, ("src_offset", src_offset), size);
            inside(inquiry, dst_buffer, ("dst_offset", dst_offset), size);
            overlap(inquiry, [(src_buffer, src_offset), (dst_buffer, dst_offset)], size);
        }
        Args::clEnqueueReadBufferRect { .. } | Args::clEnqueueWriteBufferRect { .. } => {
            rectangle(inquiry, "buffer", "buffer");
            rectangle(inquiry, "host", "");
        }
        Args::clEnqueueCopyBufferRect { src_buffer, dst_buffer, .. } => {
            rectangle(inquiry, "src", "src_buffer");
            rectangle(inquiry, "dst", "dst_buffer");
            rectangles_overlap(inquiry, [(src_buffer, "src"), (dst_buffer, "dst")]);
        }
        Args::clEnqueueMigrateMemObjects { flags, .. } => {
            let unknown = flags as u64
                & !(cl::CL_MIGRATE_MEM_OBJECT_HOST | cl::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
            rule!(
                inquiry,
                unknown != 0,
                CL_INVALID_VALUE,
                "flags has bits {unknown:#x}, which are no flags of a migration"
            );
        }
        _ => {}
    }
    transfer(inquiry);
}

fn conflicts(inquiry: &mut Inquiry<impl Facts>, flags: u64) {
    let groups = [KERNEL_ACCESS, HOST_ACCESS, FROM_HOST, cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_ALLOC_HOST_PTR];
    for given in groups.map(|group| flags & group) {
        let names = flag_names(MEMORY_FLAGS, given).replace('|', " and ");
        rule!(
            inquiry,
            given.count_ones() > 1,
            CL_INVALID_VALUE,
            "flags has {names}, which exclude each other"
        );
    }
    let unknown = MEMORY_FLAGS.iter().fold(flags, |rest, (bit, _)| rest & !bit);
    let is_refused = unknown != 0 && inquiry.gave(cl::CL_INVALID_VALUE);
    rule!(
        inquiry,
        is_refused,
        CL_INVALID_VALUE,
        "flags has bits {unknown:#x}, which core OpenCL does not define"
    )
    .fallback();
}

pub fn memory_flags(inquiry: &mut Inquiry<impl Facts>, flags: u64, host_ptr: Ptr<u8>) {
    conflicts(inquiry, flags);
    let (from_host, is_null) = (flags & FROM_HOST, host_ptr.is_null());
    let name = flag_names(MEMORY_FLAGS, from_host);
    rule!(inquiry, is_null && from_host != 0, CL_INVALID_HOST_PTR, "flags has {name}, but host_ptr is NULL");
    rule!(
        inquiry,
        !is_null && from_host == 0,
        CL_INVALID_HOST_PTR,
        "host_ptr is not NULL, but flags has neither CL_MEM_COPY_HOST_PTR nor CL_MEM_USE_HOST_PTR"
    );
}

/// The flags of an object that uses the storage of `parent`.
pub fn inherited_flags(inquiry: &mut Inquiry<impl Facts>, flags: u64, parent: MemoryFacts) {
    conflicts(inquiry, flags);
    let (id, names) = (parent.id, |bits| flag_names(MEMORY_FLAGS, bits));
    let storage = flags & (FROM_HOST | cl::CL_MEM_ALLOC_HOST_PTR);
    rule!(
        inquiry,
        storage != 0,
        CL_INVALID_VALUE,
        "flags has {}, but the storage is that of {id}",
        names(storage)
    );
    for group in [KERNEL_ACCESS, HOST_ACCESS] {
        let (own, limit) = (flags & group, limit_passed(parent.flags, flags, group));
        rule!(
            inquiry,
            limit.is_some(),
            CL_INVALID_VALUE,
            "flags has {}, but {id} was created with {}",
            names(own),
            names(limit.unwrap_or(0))
        );
    }
}

pub fn allocation_size(inquiry: &mut Inquiry<impl Facts>, size: u64) {
    rule!(inquiry, size == 0, CL_INVALID_BUFFER_SIZE, "size is 0");
    rule!(
        inquiry,
        (size as i64) < 0,
        CL_INVALID_BUFFER_SIZE,
        "size is {size}, which is {} as a signed number",
        size as i64
    );
    if let Some(most) = inquiry.limit(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE) {
        rule!(
            inquiry,
            size > most && size as i64 > 0,
            CL_INVALID_BUFFER_SIZE,
            "size {size} ({}) is over the device's CL_DEVICE_MAX_MEM_ALLOC_SIZE of {most} ({})",
            byte_size(size),
            byte_size(most)
        );
    }
}

fn sub_buffer(inquiry: &mut Inquiry<impl Facts>, parent: MemoryFacts, kind: u32, region: Ptr<[usize; 2]>) {
    let (id, is_region) = (parent.id, kind == cl::CL_BUFFER_CREATE_TYPE_REGION);
    rule!(inquiry, parent.root != id, CL_INVALID_MEM_OBJECT, "{id} is itself a sub-buffer");
    rule!(
        inquiry,
        !is_region,
        CL_INVALID_VALUE,
        "buffer_create_type is {}, not CL_BUFFER_CREATE_TYPE_REGION",
        constant_name(kind)
    );
    rule!(inquiry, region.is_null(), CL_INVALID_VALUE, "buffer_create_info is NULL");
    let Some([origin, size]) = is_region.then(|| region.get()).flatten() else { return };
    rule!(inquiry, size == 0, CL_INVALID_BUFFER_SIZE, "the region's size is 0");
    within(inquiry, parent, ("origin", origin), size);
    let bits = inquiry.numbers(cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN).min();
    let bytes = (bits.unwrap_or(0) as usize / 8).max(1);
    rule!(
        inquiry,
        !origin.is_multiple_of(bytes),
        CL_MISALIGNED_SUB_BUFFER_OFFSET,
        "origin {origin} is not a multiple of {bytes} bytes, the device's CL_DEVICE_MEM_BASE_ADDR_ALIGN"
    );
}

pub fn inside(inquiry: &mut Inquiry<impl Facts>, buffer: Handle, offset: (&str, usize), size: usize) {
    if let Some(buffer) = inquiry.buffer(buffer) {
        within(inquiry, buffer, offset, size);
    }
}

fn within(
    inquiry: &mut Inquiry<impl Facts>,
    buffer: MemoryFacts,
    (name, offset): (&str, usize),
    size: usize,
) {
    let (id, length) = (buffer.id, buffer.size);
    let is_outside = offset.saturating_add(size) as u64 > length;
    rule!(
        inquiry,
        is_outside,
        CL_INVALID_VALUE,
        "{name} {offset} plus size {size} is past the end of {id}, which has {}",
        counted(length, "byte")
    );
    rule!(inquiry, size == 0 && inquiry.gave(cl::CL_INVALID_VALUE), CL_INVALID_VALUE, "size is 0").fallback();
}

pub fn fill_pattern(
    inquiry: &mut Inquiry<impl Facts>,
    pattern: Ptr<u8>,
    width: usize,
    multiples: [(&str, usize); 2],
) {
    rule!(inquiry, pattern.is_null(), CL_INVALID_VALUE, "pattern is NULL");
    let is_odd = !width.is_power_of_two() || width > 128;
    rule!(inquiry, is_odd, CL_INVALID_VALUE, "pattern_size is {width}, not 1, 2, 4, 8, 16, 32, 64 or 128");
    for (name, value) in multiples {
        rule!(
            inquiry,
            !value.is_multiple_of(width),
            CL_INVALID_VALUE,
            "{name} {value} is not a multiple of pattern_size {width}"
        );
    }
}

fn overlap(inquiry: &mut Inquiry<impl Facts>, sides: [(Handle, usize); 2], size: usize) {
    let in_root = |(buffer, offset): (Handle, usize)| -> Option<(_, Range<u64>)> {
        let buffer = inquiry.buffer(buffer)?;
        let (root, start) = (buffer.root, buffer.root_offset);
        let start = start.saturating_add(offset as u64);
        Some((root, start..start.saturating_add(size as u64)))
    };
    let [Some((root, from)), Some((other, to))] = sides.map(in_root) else { return };
    let overlaps = root == other && from.start < to.end && to.start < from.end;
    rule!(
        inquiry,
        overlaps,
        CL_MEM_COPY_OVERLAP,
        "the source, bytes {from:?} of {root}, overlaps the destination, bytes {to:?}"
    );
}

fn rectangles_overlap(inquiry: &mut Inquiry<impl Facts>, sides: [(Handle, &str); 2]) {
    let in_root = |(buffer, side)| {
        let buffer = inquiry.buffer(buffer)?;
        let rectangle = side_of(&inquiry.args(), side)?;
        let is_inside =
            rectangle.span().end as u64 <= buffer.size && rectangle.size() <= rectangle.span().len();
        is_inside.then(|| (buffer.root, rectangle.moved_by(buffer.root_offset as usize)))
    };
    let [Some((root, from)), Some((other, to))] = sides.map(in_root) else { return };
    let overlaps = root == other && from.overlaps(to);
    rule!(inquiry, overlaps, CL_MEM_COPY_OVERLAP, "both rectangles lie in {root}, and they overlap");
}

/// The side of a `Rect` call whose parameters start with `side`.
pub fn side_of(args: &Args, side: &str) -> Option<Rectangle> {
    let (origin, region) = (args.triple(&format!("{side}_origin"))?, args.triple("region")?);
    let [row, slice] = ["row", "slice"].map(|name| args.word(&format!("{side}_{name}_pitch")));
    Some(Rectangle::new(origin, region, row?, slice?))
}

/// One side of a rectangular transfer, whose parameters start with `side`.
fn rectangle(inquiry: &mut Inquiry<impl Facts>, side: &str, buffer_parameter: &str) {
    let origin = inquiry.args().triple(&format!("{side}_origin"));
    let (Some(origin), Some(region)) = (origin, inquiry.args().triple("region")) else { return };
    if region.contains(&0) {
        return rule!(inquiry, true, CL_INVALID_VALUE, "region {region:?} has a size of 0")
            .help("an unused dimension has size 1");
    }
    let pitch = |name| inquiry.word(&format!("{side}_{name}_pitch")).filter(|pitch| *pitch != 0);
    let row = pitch("row").unwrap_or(region[0]);
    let least_slice = row.saturating_mul(region[1]);
    let slice = pitch("slice").unwrap_or(least_slice);
    rule!(
        inquiry,
        row < region[0],
        CL_INVALID_VALUE,
        "{side}_row_pitch {row} is less than the region's width of {} bytes",
        region[0]
    );
    rule!(
        inquiry,
        slice < least_slice,
        CL_INVALID_VALUE,
        "{side}_slice_pitch {slice} is less than {} rows of {row} bytes",
        region[1]
    );
    let buffer = inquiry.word(buffer_parameter).map(Handle);
    if let Some(buffer) = buffer.and_then(|buffer| inquiry.buffer(buffer)) {
        let last =
            |axis: usize| origin[axis].saturating_add(region[axis] - 1).saturating_mul([1, row, slice][axis]);
        let (end, length) = ((0..3).map(last).fold(1, usize::saturating_add), buffer.size);
        rule!(
            inquiry,
            end as u64 > length,
            CL_INVALID_VALUE,
            "region {region:?} at {side}_origin {origin:?}, with row pitch {row} and slice pitch {slice}, \
             needs {end} bytes, but {} has {length}",
            buffer.id
        );
    }
    rule!(
        inquiry,
        !slice.is_multiple_of(row),
        CL_INVALID_VALUE,
        "{side}_slice_pitch {slice} is not a multiple of the row pitch, {row}"
    );
}

pub fn map_flags(inquiry: &mut Inquiry<impl Facts>, flags: u64) {
    let is_mixed =
        flags & cl::CL_MAP_WRITE_INVALIDATE_REGION != 0 && flags != cl::CL_MAP_WRITE_INVALIDATE_REGION;
    let is_wrong = is_mixed || flags >= 2 * cl::CL_MAP_WRITE_INVALIDATE_REGION;
    rule!(
        inquiry,
        is_wrong,
        CL_INVALID_VALUE,
        "the flags are {}, but a map takes CL_MAP_READ and CL_MAP_WRITE, \
         or CL_MAP_WRITE_INVALIDATE_REGION alone",
        flag_names(MAP_FLAGS, flags)
    );
}

/// What holds for every transfer between the host and a buffer or an image.
fn transfer(inquiry: &mut Inquiry<impl Facts>) {
    let call = inquiry.args();
    rule!(inquiry, call.word("ptr") == Some(0), CL_INVALID_VALUE, "ptr is NULL");
    call.word("map_flags").into_iter().for_each(|flags| map_flags(inquiry, flags as u64));
    let (reads, writes) = match (call.word("map_flags"), call.word("ptr")) {
        (Some(flags), _) => (flags as u64 & cl::CL_MAP_READ != 0, flags as u64 & !cl::CL_MAP_READ != 0),
        (_, Some(_)) => (call.entry().name().contains("Read"), call.entry().name().contains("Write")),
        _ => return,
    };
    let object = call.word("buffer").or(call.word("image")).map(Handle);
    if let Some(object) = object.and_then(|handle| inquiry.call.memory_facts(handle)) {
        let limit = object.flags & HOST_ACCESS;
        let verb = match limit {
            0 => return,
            _ if writes && limit != cl::CL_MEM_HOST_WRITE_ONLY => "write",
            _ if reads && limit != cl::CL_MEM_HOST_READ_ONLY => "read",
            _ => return,
        };
        rule!(
            inquiry,
            true,
            CL_INVALID_OPERATION,
            "the host may not {verb} {}, which was created with {}",
            object.id,
            flag_names(MEMORY_FLAGS, limit)
        );
    }
}
