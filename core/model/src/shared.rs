//! The layout of the state that the library keeps and a debugger reads.
//!
//! A debugger needs only memory reads, so this also works in a core file. Every field is one word,
//! written atomically, and a record is complete before the word that makes it visible. The library
//! instantiates these records with `AtomicU64`; a reader, with `u64`.
//!
//! A *blob* is the address of a length word and that many bytes of JSON. Blobs never change: the
//! word that names one is swapped. A *stack* is the address of a count and that many return
//! addresses, innermost first, without clgdb's and the loader's. An *id* is a packed
//! [`ObjectId`](crate::object::ObjectId). In all three, 0 means none.

use bytemuck::{Pod, Zeroable};
pub use clgdb_sys::registers::KeptStack;

/// The exported [`Root`].
pub const ROOT_SYMBOL: &str = "clgdb_root";
/// `void (blob)`: the library calls it with a [`Stop`](crate::control::Stop), for a debugger to break on.
pub const STOP_SYMBOL: &str = "clgdb_stop";
/// `blob (void)`: a debugger calls it to have [`Root::request`] answered with a
/// [`Reply`](crate::control::Reply).
pub const SERVE_SYMBOL: &str = "clgdb_serve";
/// Replays the launch that the last request has readied, with its stops.
pub const VISIT_SYMBOL: &str = "clgdb_visit";

/// Changes whenever a reader of one build could misread the library of another.
pub const LAYOUT_VERSION: u64 = 5;
pub const OBJECTS_PER_CHUNK: usize = 1024;
pub const CALLS_PER_THREAD: usize = 256;
pub const CALL_WORDS: usize = 27;
pub const MAILBOX_BYTES: usize = 1 << 20;
/// The exported `clgdb_kept_stacks` has this many slots, each of which starts with a [`KeptStack`].
pub const KEPT_STACKS: usize = 64;
pub const KEPT_STACK_BYTES: usize = 1 << 17;

macro_rules! records {
    ($($(#[$about:meta])* $name:ident {
        $($(#[$note:meta])* $field:ident,)*
        $(; $(#[$array_note:meta])* $array:ident[$length:expr])?
    })*) => {$(
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Zeroable)]
        #[repr(C)]
        pub struct $name<W = u64> {
            $($(#[$note])* pub $field: W,)*
            $($(#[$array_note])* pub $array: [W; $length],)?
        }

        // SAFETY: it is `repr(C)` and made only of `u64`s, so it has no padding and no invalid value.
        unsafe impl Pod for $name<u64> {}

        impl<W> $name<W> {
            /// The record's fields, in their order.
            #[inline(always)]
            pub fn words(&self) -> &[W] {
                // SAFETY: it is `repr(C)` and made only of `W`s.
                unsafe { std::slice::from_raw_parts((&raw const *self).cast(), size_of::<Self>() / size_of::<W>()) }
            }
        }
    )*};
}

records! {
    Root {
        /// [`LAYOUT_VERSION`], from the moment that the library is loaded.
        layout_version,
        /// 1 once the library has seen an OpenCL call.
        attached,
        /// The address of the newest [`Chunk`].
        chunks,
        /// The address of the newest [`CallRing`].
        call_rings,
        /// The address of the newest [`FindingRecord`].
        findings,
        /// A blob: the settings in force, as a list of name and value.
        settings,
        /// The address of a [`Mailbox`] for [`Directives`](crate::control::Directives).
        directives,
        /// The address of a [`Mailbox`] for a [`Request`](crate::control::Request).
        request,
        /// The address of the [`SteppingRecord`], or 0 until a launch has been stepped.
        stepping,
    }

    /// The debugger writes JSON, at most [`MAILBOX_BYTES`], right after this header, and then the header.
    Mailbox {
        length,
        /// Rises with each write. 0 means that no debugger is there.
        generation,
    }

    /// [`OBJECTS_PER_CHUNK`] object slots, each of which starts with an [`ObjectRecord`].
    Chunk {
        older,
        first_slot,
        slot_size,
    }

    ObjectRecord {
        /// An id; 0 in a free slot.
        id,
        handle,
        /// The references that the application holds.
        references,
        /// The stack of the call that made it.
        created,
        /// The stack of its last release; 0 while the application holds it. The record stays for
        /// a while, and for as long as another object keeps this one alive.
        released,
        /// An id.
        context,
        /// An id: a device's platform or parent, a queue's device, the buffer under a sub-buffer or
        /// an image, a kernel's program, an event's or a command's queue.
        parent,
        /// A blob: [`Detail`](crate::object::Detail).
        detail,
        /// Memory: its size in bytes. Kernel: the number of its arguments.
        size,
        /// Memory: `cl_mem_flags`, inherited ones included. Queue: its properties.
        flags,
        /// Sub-buffer: where it starts in its parent.
        offset,
        /// Memory: the `CL_MEM_USE_HOST_PTR` pointer.
        host_pointer,
        /// Memory: where its contents are while an engine launch holds them, or 0.
        engine_copy,
        /// Kernel: a blob, its [`KernelSignature`](crate::program::KernelSignature). Memory: that of the
        /// kernel to which it was last given.
        signature,
        /// Memory: its parameter's index in `signature`.
        parameter,
        /// Memory: the stack of the last command that may have written it.
        writer,
        /// The index of an entry point. Memory: that command's. Event and command: the one that made it.
        entry,
        /// Memory: if that command was a launch, a blob with the kernel's name.
        writer_kernel,
        /// Kernel: the address of `size` [`ArgumentRecord`]s.
        arguments,
        /// Event: the last known execution status, sign-extended. 0 is complete.
        status,
    }

    ArgumentRecord {
        /// An [`ArgumentState`].
        state,
        size,
        /// For `Bytes`, the address of `size` bytes. For `Object`, an id. For `SvmPointer`, the pointer.
        value,
        /// The stack of the call that set it.
        set_by,
    }

    /// One thread's last [`CALLS_PER_THREAD`] calls, as [`CallRecord`]s right after this header.
    CallRing {
        older,
        /// The kernel's id of the thread.
        thread,
        /// The calls made so far. Call `n`, from 0, is at index `n % CALLS_PER_THREAD`.
        count,
    }

    CallRecord {
        /// A [`CallState`].
        state,
        /// Orders the calls of different threads. Frequent calls may have the same time.
        time,
        /// The index of the entry point.
        entry,
        stack,
        /// The error code, sign-extended.
        code,;
        /// The arguments and the result, as the `clgdb-api` crate encodes them.
        words[CALL_WORDS]
    }

    /// The launch that is being stepped. There is one at a time.
    SteppingRecord {
        /// A blob: [`SteppedLaunch`](crate::stepping::SteppedLaunch). 0 between launches.
        launch,
        /// A blob: a [`SourceLine`](crate::stepping::SourceLine) for each site.
        lines,
        /// The host's stack at the call that enqueued the launch.
        stack,
        /// The packed id of the kernel's program, or 0.
        program,
        /// The kernel's id of the thread that runs the launch, and its unseen groups.
        thread,
        /// The address of `item_count` [`ItemRecord`]s, for the group that runs on threads.
        items,
        item_count,
        /// The address of `memory_count` starts and ends: that group's local memory, and then the launch's
        /// global memory.
        memory,
        memory_count,
        /// The index of the work-item that runs.
        running,
        /// The number of the last [`SteppingMessage`](crate::stepping::SteppingMessage) that the process has read.
        handled,
    }

    ItemRecord {
        /// The kernel's id of its thread.
        thread,
        /// An [`ItemState`](crate::stepping::ItemState).
        state,
        /// Where its line begins: an index into the launch's lines.
        site,
        /// The address of that line's first instruction.
        marker,
        /// The start and the end of its variables' memory, as they were when its line began.
        frames_start,
        frames_end,;
        /// The work-item's global id.
        id[3]
    }

    FindingRecord {
        older,
        /// A blob: the [`Finding`](crate::finding::Finding) as it was first reported.
        finding,
        /// The finding's present count.
        count,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u64)]
pub enum ArgumentState {
    Unset,
    Bytes,
    Object,
    /// A null value: local memory of `size` bytes, or a null buffer.
    NoValue,
    SvmPointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u64)]
pub enum CallState {
    /// The record is being written.
    Empty,
    Running,
    Returned,
}
