//! Samplers.

use std::sync::Arc;

use clgdb_api::{Args, Ptr};
use clgdb_model::launch::Sampler as Modes;
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use crate::context::Context;
use crate::handles::{self, Identity};
use crate::reply::{Reply, answer, many, one, unknown_query};

pub struct Sampler {
    identity: Identity,
    context: Arc<Context>,
    pub modes: Modes,
    properties: Vec<usize>,
}

impl Sampler {
    pub fn create(context: Arc<Context>, modes: Modes, properties: Ptr<usize>) -> Reply {
        let properties = handles::copy_properties(properties);
        let sampler = handles::create(ObjectKind::Sampler, context.handle(), |identity| Sampler {
            identity,
            context,
            modes,
            properties,
        });
        Ok(handles::retain(sampler.identity.handle))
    }

    pub fn info(&self, args: &Args) -> Reply {
        answer(args, |query| {
            Ok(match query {
                cl::CL_SAMPLER_REFERENCE_COUNT => one(self.identity.references()),
                cl::CL_SAMPLER_CONTEXT => one(self.context.handle()),
                cl::CL_SAMPLER_NORMALIZED_COORDS => one(u32::from(self.modes.normalized_coordinates)),
                cl::CL_SAMPLER_ADDRESSING_MODE => one(self.modes.addressing_mode),
                cl::CL_SAMPLER_FILTER_MODE => one(self.modes.filter_mode),
                cl::CL_SAMPLER_PROPERTIES => many(&self.properties),
                _ => return unknown_query(),
            })
        })
    }
}
