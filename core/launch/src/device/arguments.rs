//! Gives a twin the arguments of the application's kernel, and its own.

use std::sync::{Arc, Weak};

use clgdb_api::{Args, Handle, Ptr};
use clgdb_driver::{self as driver, Owned};
use clgdb_kernel_abi::device::{self as abi, Extent, Extra, image_word};
use clgdb_kernel_abi::images::SamplerModes;
use clgdb_objects::Kernel;
use clgdb_objects::kinds::argument::Argument;
use clgdb_objects::kinds::indirect::IndirectPointers;

use super::maps::{Lease, Map};
use super::reach::{Reach, Target};
use super::shadows::{CELL_BYTES, Loan};
use super::twin::BuiltTwin;
use crate::kernel_copy::{declare_like_original, set_like_original};

/// The twin's counterpart of one of the application's kernel objects. It remembers what the driver has, so that
/// only changes are set.
pub struct TwinKernel {
    kernel: Owned,
    program: Arc<Owned>,
    arguments: Vec<Option<Argument>>,
    extents: Vec<Option<Extent>>,
    /// Each parameter's map, once one has been set. It stays known, so that no other can have its address.
    maps: Vec<Option<(Weak<Map>, u64)>>,
    /// A log is kept alive here, so that no other buffer can have its handle.
    log: Option<Arc<Owned>>,
    tag: Option<u32>,
    /// Likewise, but without keeping its memory.
    shadow: Weak<Owned>,
    has_null_touches: bool,
    starts: Vec<[u64; 2]>,
    table: Option<(Vec<u64>, Owned)>,
    indirect: IndirectPointers,
}

impl TwinKernel {
    /// For this thread alone, until [`put_back`](TwinKernel::put_back). Meanwhile another thread makes its own.
    pub fn take(original: Kernel, twin: &BuiltTwin, program: Arc<Owned>) -> Result<Box<TwinKernel>, i32> {
        let kept = original.state().and_then(|mut state| state.twin.take());
        let kept = kept.and_then(|kept| kept.downcast::<TwinKernel>().ok());
        if let Some(kept) = kept.filter(|kept| Arc::ptr_eq(&kept.program, &program)) {
            return Ok(kept);
        }
        let count = twin.signature.parameters.len();
        Ok(Box::new(TwinKernel {
            kernel: driver::create_kernel(program.handle(), &twin.signature.name)?,
            program,
            arguments: vec![None; count],
            extents: vec![None; count],
            maps: vec![None; count],
            log: None,
            tag: None,
            shadow: Weak::new(),
            has_null_touches: false,
            starts: Vec::new(),
            table: None,
            indirect: IndirectPointers::default(),
        }))
    }

    pub fn put_back(self: Box<Self>, original: Kernel) {
        let _replaced = original.state().map(|mut state| state.twin.replace(self));
    }

    pub fn handle(&self) -> Handle {
        self.kernel.handle()
    }

    pub fn set_arguments(
        &mut self,
        twin: &BuiltTwin,
        reach: &Reach,
        log: &Arc<Owned>,
        tag: u32,
        loan: &Loan,
        touches: Handle,
    ) -> Result<(), i32> {
        let kernel = self.handle();
        for (index, (known, argument)) in self.arguments.iter_mut().zip(&reach.arguments).enumerate() {
            if !known.as_ref().is_some_and(|known| known.is_same(argument)) {
                let flagged = twin.code.flagged.iter().find(|it| it.object == abi::Object::Parameter(index));
                let flags = flagged.map_or(0, |flagged| argument.size.div_ceil(flagged.unit as usize));
                set_like_original(
                    kernel,
                    index,
                    &Argument { size: argument.size + flags, ..argument.clone() },
                )?;
                *known = Some(argument.clone());
            }
        }
        for (index, extra) in (reach.arguments.len()..).zip(&twin.code.extras) {
            match *extra {
                Extra::Log if !self.log.as_ref().is_some_and(|known| Arc::ptr_eq(known, log)) => {
                    driver::set_argument(kernel, index, &log.handle())?;
                    self.log = Some(log.clone());
                }
                Extra::Launch if self.tag.replace(tag) != Some(tag) => {
                    driver::set_argument(kernel, index, &tag)?
                }
                Extra::Extent { parameter } => {
                    let extent = reach.targets[parameter].extent();
                    let extent = if reach.lease(parameter).is_some() { extent.with_gaps() } else { extent };
                    if self.extents[parameter].replace(extent) != Some(extent) {
                        driver::set_argument(kernel, index, &extent)?;
                    }
                }
                Extra::Sampler { parameter } => {
                    if let Target::Sampler(sampler) = &reach.targets[parameter] {
                        driver::set_argument(kernel, index, &SamplerModes::of(*sampler).0)?;
                    }
                }
                Extra::Image { parameter } => {
                    if let Target::Image { layout, .. } = &reach.targets[parameter] {
                        driver::set_argument(kernel, index, &image_word(parameter, layout))?;
                    }
                }
                Extra::Allocations if self.table.as_ref().is_none_or(|(known, _)| *known != reach.table) => {
                    let buffer =
                        driver::create_buffer_from(twin.context, bytemuck::cast_slice(&reach.table))?;
                    driver::set_argument(kernel, index, &buffer.handle())?;
                    self.table = Some((reach.table.clone(), buffer));
                }
                Extra::Touches if self.has_null_touches && touches == Handle::NULL => {}
                Extra::Touches => {
                    driver::set_argument(kernel, index, &touches)?;
                    self.has_null_touches = touches == Handle::NULL;
                }
                Extra::Shadow => {
                    let buffer = &loan.shadow.as_ref().ok_or(opencl_sys::CL_INVALID_MEM_OBJECT)?.buffer;
                    if self.shadow.as_ptr() != Arc::as_ptr(buffer) {
                        driver::set_argument(kernel, index, &buffer.handle())?;
                        self.shadow = Arc::downgrade(buffer);
                    }
                }
                Extra::Stamp => {
                    let stamp = loan.shadow.as_ref().map_or(1, |shadow| shadow.stamp);
                    driver::set_argument(
                        kernel,
                        index,
                        &[stamp, loan.layout.item_bits, loan.layout.local_cells as u32, 0],
                    )?;
                }
                Extra::LocalCells => {
                    let (arg_size, arg_value) =
                        ((loan.layout.local_cells.max(1) * CELL_BYTES) as usize, Ptr::NULL);
                    driver::run(Args::clSetKernelArg { kernel, arg_index: index, arg_size, arg_value })?;
                }
                Extra::Cells { object } if self.starts.get(object) != loan.layout.starts.get(object) => {
                    driver::set_argument(kernel, index, &loan.layout.starts[object])?;
                }
                Extra::Map { parameter } => {
                    let lease = reach.lease(parameter);
                    let (map, start) =
                        lease.map(|it| (Arc::downgrade(&it.map), it.start)).unwrap_or_default();
                    if self.maps[parameter]
                        .as_ref()
                        .is_none_or(|known| !known.0.ptr_eq(&map) || known.1 != start)
                    {
                        driver::set_argument(kernel, index, &lease.map_or(Handle::NULL, Lease::buffer))?;
                        driver::set_argument(kernel, index + 1, &start)?;
                        self.maps[parameter] = Some((map, start));
                    }
                }
                Extra::Log
                | Extra::Launch
                | Extra::Trace
                | Extra::Allocations
                | Extra::Cells { .. }
                | Extra::MapStart { .. } => {}
            }
        }
        self.starts.clone_from(&loan.layout.starts);
        if self.indirect.given() != reach.indirect.given() {
            declare_like_original(kernel, &reach.indirect)?;
            self.indirect = reach.indirect.clone();
        }
        Ok(())
    }
}
