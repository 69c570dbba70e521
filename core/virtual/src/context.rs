//! Contexts.

use std::collections::BTreeMap;
use std::sync::Arc;

use clgdb_api::{Args, Handle, Ptr};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;
use parking_lot::Mutex;

use crate::device;
use crate::handles::{self, Destructors, Identity};
use crate::platform::platform;
use crate::reply::{Reply, answer, many, one, require, text, unknown_query};
use crate::storage::Storage;

pub struct Context {
    /// The context's SVM, by address.
    pub allocations: Mutex<BTreeMap<usize, Arc<Allocation>>>,
    pub destructors: Destructors,
    pub identity: Identity,
    properties: Vec<usize>,
    /// The application's function for errors, and its data.
    listener: (usize, usize),
}

pub struct Allocation {
    pub storage: Storage,
    pub flags: u64,
}

impl Context {
    pub fn create(properties: Ptr<usize>, listener: (usize, usize)) -> Reply {
        let is_other =
            |(name, value)| name == cl::CL_CONTEXT_PLATFORM as usize && value != platform().identity.handle.0;
        require(!properties.properties().any(is_other), cl::CL_INVALID_PLATFORM)?;
        let context = handles::create(ObjectKind::Context, Handle::NULL, |identity| Context {
            allocations: Mutex::default(),
            destructors: Destructors::default(),
            identity,
            properties: handles::copy_properties(properties),
            listener,
        });
        Ok(handles::retain(context.handle()))
    }

    pub fn handle(&self) -> Handle {
        self.identity.handle
    }

    pub fn info(&self, args: &Args) -> Reply {
        answer(args, |query| {
            Ok(match query {
                cl::CL_CONTEXT_REFERENCE_COUNT => one(self.identity.references()),
                cl::CL_CONTEXT_NUM_DEVICES => one(1u32),
                cl::CL_CONTEXT_DEVICES => one(device::handle()),
                cl::CL_CONTEXT_PROPERTIES => many(&self.properties),
                _ => return unknown_query(),
            })
        })
    }

    /// Gives an error's reason to the application's callback, if it has one.
    pub fn notify(&self, reason: &str) {
        if let (function @ 1.., data) = self.listener {
            type Listener = extern "C" fn(*const u8, usize, usize, usize);
            // SAFETY: the application gave it as a context's callback.
            unsafe { std::mem::transmute::<usize, Listener>(function)(text(reason).as_ptr(), 0, 0, data) };
        }
    }

    /// The allocation that an address lies in, or just behind.
    pub fn allocation_at(&self, address: usize) -> Option<Arc<Allocation>> {
        let allocations = self.allocations.lock();
        allocations
            .range(..=address)
            .next_back()
            .map(|(_, it)| it)
            .filter(|it| address <= it.storage.addresses().end)
            .cloned()
    }
}
