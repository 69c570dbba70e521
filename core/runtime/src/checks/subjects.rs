//! Finds what the kernel's author calls one of a run's objects.

use clgdb_kernel_abi::object::Identity;
use clgdb_model::launch::Argument;

use super::Run;
use crate::areas::{Name, Storage};
use crate::wording::Subject;

impl<'a> Subject<'a> {
    pub(crate) fn of(run: &'a Run, identity: Identity) -> Subject<'a> {
        let variables = &run.kernel.manifest().variables;
        match identity {
            Identity::Area(index) => {
                let area = &run.areas.all[index];
                let id = if let Storage::Region(region) = area.storage { Some(region.object) } else { None };
                match area.name {
                    Name::Variable(variable) => Subject::variable(&variables[variable]),
                    Name::Parameter(index) => {
                        let parameter = &run.kernel.signature.parameters[index];
                        let subject = Subject::argument(parameter, id, area.size, run.areas.arguments[index]);
                        match &run.launch.arguments[index] {
                            Argument::Image { layout, .. } => subject.with_pixels(*layout),
                            _ => subject,
                        }
                    }
                    Name::None => Subject::object(id, area.size),
                }
            }
            Identity::Private(index) | Identity::Constant(index) if index < variables.len() => {
                Subject::variable(&variables[index])
            }
            _ => Subject::unnamed("private memory".into(), 0),
        }
    }
}
