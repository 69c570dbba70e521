//! Words the bad values that a twin has met: those read from unwritten memory, quotients by zero, and results that
//! do not fit.

use clgdb_kernel_abi::device::{Object, SureUse, Twin};
use clgdb_kernel_abi::manifest::{Action, Site, Space};
use clgdb_model::finding::Kind;
use clgdb_runtime::Fault;
use clgdb_runtime::wording::{self, Subject, USED_HERE};

pub struct BadValue<'a> {
    pub twin: &'a Twin,
    pub site: &'a Site,
    pub subject: Subject<'a>,
    pub object: Object,
    pub offset: Option<i64>,
}

impl BadValue<'_> {
    pub fn kind(&self) -> Kind {
        match self.site.action {
            Action::Overflow(_) => Kind::Overflow,
            Action::Division { .. } => Kind::DivideByZero,
            _ => Kind::Uninitialized,
        }
    }

    fn is_private(&self) -> bool {
        let Object::Variable(index) = self.object else { return false };
        self.twin.variables.get(index).is_some_and(|variable| variable.space == Space::Private)
    }

    fn source(&self, size: u64) -> String {
        match self.offset {
            _ if self.is_private() => self.subject.unwritten_variable(),
            Some(offset) => self.subject.unwritten_part(offset, size),
            None => self.subject.unwritten_memory(),
        }
    }

    /// As on the engine, a division's finding stands on the division, and that of an unwritten value on its use.
    pub fn fault(&self, used: SureUse) -> Option<Fault> {
        let place = self.twin.sites.get(used.site)?;
        let elsewhere = |site: &Site| site.location.clone().filter(|_| place.line_key != self.site.line_key);
        let Action::Access(access) = &self.site.action else {
            let word = if self.kind() == Kind::Overflow {
                wording::spoilt_result
            } else {
                wording::division_by_zero
            };
            return Some(word(&self.site.action).related(USED_HERE.into(), elsewhere(place)));
        };
        let opening = wording::use_of(used.purpose, || "global memory".into());
        let mut fault = Fault::new(Kind::Uninitialized, format!("{opening} {}", self.source(access.size)));
        fault.finding.location = place.location.clone();
        let fault = fault.related("it is read here".into(), elsewhere(self.site));
        Some(if self.is_private() { self.subject.named_in(fault) } else { self.subject.blame_memory(fault) })
    }

    /// What the kernel does here, if that may be harmless.
    pub fn deed(&self) -> String {
        match self.site.access() {
            Some(access) if self.is_private() => {
                format!(
                    "reads {}, which is not wholly set",
                    self.subject.part(self.offset.unwrap_or(0), access.size)
                )
            }
            Some(access) => format!("reads {}", self.source(access.size)),
            None => "divides an integer by zero".into(),
        }
    }
}
