//! Samplers.

use clgdb_model::launch::Sampler as SamplerInfo;
use clgdb_model::object::{Detail, ObjectKind};

use crate::object_type;

object_type!(Sampler: ObjectKind::Sampler);

impl Sampler {
    pub(crate) fn describe(self, info: SamplerInfo) {
        self.publish(&Detail::Sampler(info));
        self.set_state(info);
    }

    pub fn info(self) -> Option<SamplerInfo> {
        self.lock_state::<SamplerInfo>().map(|info| *info)
    }
}
