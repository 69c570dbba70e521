//! The words for an access that is out of bounds, misaligned or forbidden.

use clgdb_kernel_abi::manifest::{MemoryAccess, Operation};
use clgdb_model::finding::Kind;
use clgdb_model::launch::ImageLayout;
use clgdb_model::layout;
use clgdb_model::program::Access;
use clgdb_model::text::{byte_size, counted, joined};
use clgdb_model::types::Type;

use super::Subject;
use super::subject::{axes, pixel};
use crate::launch::Fault;

/// Addresses below this come from a null pointer and an index.
const NEAR_NULL: u64 = 1 << 24;

/// `read of 4 bytes from`, to go before what is accessed.
pub fn access_of(access: &MemoryAccess) -> String {
    let (atomic, size) = (if access.is_atomic { "atomic " } else { "" }, byte_size(access.size));
    match access.operation {
        Operation::Read => format!("{atomic}read of {size} from"),
        Operation::Write => format!("{atomic}write of {size} to"),
        _ => format!("atomic update of {size} at"),
    }
}

fn fault(kind: Kind, access: &MemoryAccess, rest: String) -> Fault {
    Fault::new(kind, format!("{} {rest}", access_of(access)))
}

/// An access at an address that belongs to no object.
pub fn stray(access: &MemoryAccess, address: u64) -> Fault {
    let place = match address {
        0 => "a null pointer".into(),
        offset @ ..NEAR_NULL => format!("a null pointer plus {offset} bytes"),
        _ => "a wild pointer, outside all the memory of this launch".into(),
    };
    fault(Kind::OutOfBounds, access, place)
}

impl Subject<'_> {
    pub fn outside(&self, access: &MemoryAccess, offset: i64) -> Fault {
        let place = match offset {
            ..0 => "before the start",
            _ if (offset as u64) < self.size => "running past the end",
            _ => "past the end",
        };
        let rest = format!("{}, {place} of {}", self.part(offset, access.size), self.with_size());
        let fault = self.named_in(fault(Kind::OutOfBounds, access, rest));
        if offset >= 0 && self.is_argument { self.with_layout(fault) } else { fault }
    }

    /// An array of structs is too short if the host's struct is smaller than the kernel's.
    fn with_layout(&self, mut fault: Fault) -> Fault {
        let Some(element @ Type::Struct { size, .. }) = self.element else { return fault };
        fault.finding.detail = layout::of(element);
        fault.help(format!(
            "{element} takes {} in the kernel: check that the host's struct does too",
            byte_size(*size)
        ))
    }

    /// For a parameter whose argument is null.
    pub fn null(&self, access: &MemoryAccess, offset: i64) -> Fault {
        let rest = format!("{}, but the argument for {} is null", self.part(offset, access.size), self.name);
        fault(Kind::OutOfBounds, access, rest)
    }

    /// `index` is outside an inner array of `length` elements, which starts at the offset `array`.
    pub fn bad_index(&self, access: &MemoryAccess, array: i64, index: i64, length: u64) -> Fault {
        let is_the_array = |ty: &Type| matches!(ty, Type::Array { length: own, .. } if *own == length);
        let (place, size) =
            (if index < 0 { "before the start" } else { "past the end" }, counted(length, "element"));
        let fault = |rest| fault(Kind::OutOfBounds, access, rest);
        match self.path(array, &is_the_array) {
            (array, true) => self.named_in(fault(format!("{array}[{index}], {place} of {array} ({size})"))),
            _ => fault(format!("element {index} of an inner array, {place} of its {size}")),
        }
    }

    pub fn outside_image(&self, layout: &ImageLayout, coordinates: [i32; 3], is_write: bool) -> Fault {
        let action = if is_write { "write to" } else { "read of" };
        let (pixel, size) = (pixel(layout, coordinates), joined(&layout.extent[..axes(layout)], " x "));
        let message = format!("{action} {pixel} of {}, outside {} ({size} pixels)", self.name, self.title);
        self.named_in(Fault::new(Kind::OutOfBounds, message))
    }

    pub fn misaligned(&self, access: &MemoryAccess, offset: i64) -> Fault {
        let (part, alignment) = (self.part(offset, access.size), access.alignment);
        let rest =
            format!("{part}, at byte {offset} of {}, which is not a multiple of {alignment}", self.title);
        self.named_in(fault(Kind::Misaligned, access, rest)).help(
            "a pointer must be aligned to its type; vloadN and vstoreN need only the element's alignment",
        )
    }

    /// The object's flags allow only `allowed`.
    pub fn against_flags(&self, access: &MemoryAccess, offset: i64, allowed: Access) -> Fault {
        let flag = if allowed == Access::ReadOnly { "CL_MEM_READ_ONLY" } else { "CL_MEM_WRITE_ONLY" };
        self.forbidden(access, offset, flag)
            .help("the flags say what kernels may do, not the host: create it with CL_MEM_READ_WRITE")
    }

    pub fn written_constant(&self, access: &MemoryAccess, offset: i64) -> Fault {
        self.forbidden(access, offset, "read-only")
            .help("a cast does not make constant memory writable: use a buffer")
    }

    fn forbidden(&self, access: &MemoryAccess, offset: i64, flag: &str) -> Fault {
        let rest = format!("{}, but {} is {flag}", self.part(offset, access.size), self.title);
        self.named_in(fault(Kind::AccessFlags, access, rest))
    }
}
