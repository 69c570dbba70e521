//! Kernels' names and parameters. They last, so that a buffer's record can name them after the kernel is gone.

use std::sync::atomic::AtomicU64;

use clgdb_model::program::{AddressSpace, KernelSignature, Parameter, ParameterKind};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::publish::Published;
use crate::sync::lasting;

/// What the kernels with one name and one signature share.
pub struct Prototype {
    pub name: &'static Published<String>,
    /// Of all kernels with this name.
    pub launches: &'static AtomicU64,
    /// Known when clang has read the program's source.
    pub signature: Option<&'static Published<KernelSignature>>,
    /// For each parameter of the signature.
    pub takes: Box<[Takes]>,
}

/// What a parameter takes, in a form that is quick to test at every `clSetKernelArg`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    /// Of this size.
    Value(u32),
    LocalMemory,
    Buffer,
    ConstantBuffer,
    Sampler,
    Other,
}

impl Takes {
    fn of(parameter: &Parameter) -> Takes {
        match &parameter.kind {
            ParameterKind::Value(ty) => Takes::Value(ty.size().try_into().unwrap_or(u32::MAX)),
            ParameterKind::Pointer { space: AddressSpace::Local, .. } => Takes::LocalMemory,
            ParameterKind::Pointer { space: AddressSpace::Constant, .. } => Takes::ConstantBuffer,
            ParameterKind::Pointer { .. } => Takes::Buffer,
            ParameterKind::Sampler => Takes::Sampler,
            _ => Takes::Other,
        }
    }
}

#[derive(Default)]
pub struct Prototypes(Mutex<FxHashMap<String, Namesakes>>);

struct Namesakes {
    /// The one with no signature.
    bare: &'static Prototype,
    by_signature: FxHashMap<KernelSignature, &'static Prototype>,
}

impl Prototypes {
    pub fn intern(&self, name: &str, signature: Option<&KernelSignature>) -> &'static Prototype {
        let mut all = self.0.lock();
        let Namesakes { bare, by_signature } = all.entry(name.into()).or_insert_with(|| {
            let (name, launches) = (Published::leak(name.into()), lasting(AtomicU64::new(0)));
            Namesakes {
                bare: lasting(Prototype { name, launches, signature: None, takes: [].into() }),
                by_signature: FxHashMap::default(),
            }
        });
        let Some(signature) = signature else { return bare };
        let new = || {
            lasting(Prototype {
                signature: Some(Published::leak(signature.clone())),
                takes: signature.parameters.iter().map(Takes::of).collect(),
                ..**bare
            })
        };
        by_signature.entry(signature.clone()).or_insert_with(new)
    }
}
