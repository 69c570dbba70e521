//! One bug gives one finding, so a fault that another in the same log explains is dropped.

use clgdb_kernel_abi::device::{Details, Fault, Object, Purpose, SureUse, Twin};
use clgdb_kernel_abi::manifest::{Action, Use};

pub fn without_consequences(twin: &Twin, faults: &[Fault]) -> Vec<Fault> {
    let line = |site: usize| twin.sites[site].line_key;
    let has_bad_address = |access: &Fault| {
        faults.iter().any(|other| match other.details {
            Details::BadValue {
                used: Some(SureUse { site, purpose: Purpose::Decides(Use::Address) }),
                ..
            } => line(site) == line(access.site),
            _ => false,
        })
    };
    let kept: Vec<_> = faults.iter().filter(|fault| !(is_refusal(fault) && has_bad_address(fault))).collect();
    let any = |test: fn(&Details) -> bool| kept.iter().any(|fault| test(&fault.details));
    let (has_diverged, has_race) =
        (any(|it| matches!(it, Details::Divergence { .. })), any(|it| matches!(it, Details::Race { .. })));
    let is_unwritten = |fault: &Fault| {
        matches!(fault.details, Details::BadValue { .. }) && twin.sites[fault.site].access().is_some()
    };
    let is_explained = |fault: &Fault| match fault.details {
        // Work-items that skip a barrier race across it.
        Details::Race { rival, .. } => has_diverged && !rival.is_in_other_group,
        Details::PossibleRace => has_race,
        Details::BadValue { .. } if has_diverged => true,
        // The write may have been refused, or have come too late.
        Details::BadValue { object, .. } if is_unwritten(fault) => {
            kept.iter().any(|other| spoilt_object(other) == Some(object))
        }
        // A refused read gives zero, and an unwritten value may be zero.
        Details::BadValue { .. } => {
            kept.iter().any(|other| is_refusal(other) || (is_unwritten(other) && is_sure(other)))
        }
        _ => false,
    };
    // An unwritten value may be any number on a device, so an overflow beside one is only a doubt.
    let has_unwritten = kept.iter().any(|fault| is_unwritten(fault));
    let judged = |fault: &Fault| match twin.sites[fault.site].action {
        Action::Overflow(_) if has_unwritten => Fault {
            details: Details::BadValue { object: Object::Unknown, offset: None, used: None },
            ..*fault
        },
        _ => fault.clone(),
    };
    kept.iter().copied().map(judged).filter(|fault| !is_explained(fault)).collect()
}

/// That of a refused access, or of a race.
fn spoilt_object(fault: &Fault) -> Option<Object> {
    use Details::*;
    match fault.details {
        Outside { object, .. } | Misaligned { object, .. } | Index { object, .. } | Race { object, .. } => {
            Some(object)
        }
        Pixel { image, .. } => Some(image),
        _ => None,
    }
}

fn is_refusal(fault: &Fault) -> bool {
    spoilt_object(fault).is_some() && !matches!(fault.details, Details::Race { .. })
}

fn is_sure(fault: &Fault) -> bool {
    matches!(fault.details, Details::BadValue { used: Some(_), .. })
}
