//! Splits the names that spell out options, such as `convert_int4_sat_rte`, into a template and its variables.

use super::types::{Number, Scalar, lane_suffix, split_lanes};
use super::variables::{Variables, literal};

const ROUNDINGS: [(&str, &str); 4] =
    [("_rte", "TO_NEAREST"), ("_rtz", "TO_ZERO"), ("_rtp", "UPWARD"), ("_rtn", "DOWNWARD")];

/// The name of the templates that define the function `name`, whose first parameter is `first`.
pub fn template_name<'a>(name: &'a str, first: Option<Number>, variables: &mut Variables) -> Option<&'a str> {
    if let Some(rest) = name.strip_prefix("convert_") {
        return conversion(rest, first?.scalar, variables);
    }
    if name.starts_with("vload") || name.starts_with("vstore") {
        return vector_access(name, variables);
    }
    if let Some(name) = image_access(name, variables).or_else(|| collective(name, variables)) {
        return Some(name);
    }
    // The functions that may be less accurate are the ordinary ones here.
    let name = ["native_", "half_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    Some(name.strip_suffix("_explicit").unwrap_or(name))
}

fn split_rounding(name: &str) -> (&str, Option<&'static str>) {
    let split = |(suffix, rounding)| Some((name.strip_suffix(suffix)?, Some(rounding)));
    ROUNDINGS.into_iter().find_map(split).unwrap_or((name, None))
}

/// Sets `$D`, the scalar to convert to; `$low` and `$high`, the limits of saturation; and `$rounding`.
fn conversion(name: &str, source: Scalar, variables: &mut Variables) -> Option<&'static str> {
    let (name, rounding) = split_rounding(name);
    let unsaturated = name.strip_suffix("_sat");
    let target = Number::parse(unsaturated.unwrap_or(name))?.scalar;
    variables.set("D", target);
    if target.is_real() {
        variables.set("rounding", rounding.unwrap_or("TO_NEAREST"));
        return Some("convert_to_real");
    }
    variables.set("rounding", rounding.unwrap_or("TO_ZERO"));
    let other = if source.is_real() { target } else { source };
    variables.set("low", literal(*target.range().start().max(other.range().start())));
    variables.set("high", literal(*target.range().end().min(other.range().end())));
    Some(if unsaturated.is_some() { "convert_saturated" } else { "convert_to_integer" })
}

/// Sets `$n`, the width as in a type's name; `$stride` and `$alignment`, in scalars; and `$rounding`.
fn vector_access(name: &str, variables: &mut Variables) -> Option<&'static str> {
    let (name, rounding) = split_rounding(name);
    let (stem, lanes) = split_lanes(name);
    let lanes = lanes.unwrap_or(1);
    let alignment = if stem.ends_with("a_half") { lanes.checked_next_power_of_two()? } else { 1 };
    variables.set("rounding", rounding.unwrap_or("TO_NEAREST"));
    variables.set("n", lane_suffix(lanes));
    variables.set("stride", lanes.max(alignment));
    variables.set("alignment", alignment);
    match (stem, lanes) {
        ("vload", 2 | 3 | 4 | 8 | 16) => Some("vloadn"),
        ("vstore", 2 | 3 | 4 | 8 | 16) => Some("vstoren"),
        ("vload_half" | "vloada_half", 1) => Some("vload_half"),
        ("vstore_half" | "vstorea_half", 1) => Some("vstore_half"),
        ("vload_half" | "vloada_half", 2 | 3 | 4 | 8 | 16) => Some("vload_halfn"),
        ("vstore_half" | "vstorea_half", 2 | 3 | 4 | 8 | 16) => Some("vstore_halfn"),
        _ => None,
    }
}

/// Sets `$C`, the scalar of a colour.
fn image_access(name: &str, variables: &mut Variables) -> Option<&'static str> {
    let stem = ["read_image", "write_image"].into_iter().find(|stem| name.starts_with(stem))?;
    let scalars = [("f", Scalar::Float), ("h", Scalar::Half), ("i", Scalar::Int), ("ui", Scalar::Uint)];
    variables.set("C", scalars.into_iter().find(|(suffix, _)| name[stem.len()..] == **suffix)?.1);
    Some(stem)
}

/// Sets `$scope`; and for block access `$count` and `$n`, its width as a number and as in a type's name.
fn collective<'a>(name: &'a str, variables: &mut Variables) -> Option<&'a str> {
    let scopes = [("work_", "WORK_GROUP"), ("sub_", "SUB_GROUP"), ("intel_sub_", "SUB_GROUP")];
    let split = |(prefix, scope)| Some((name.strip_prefix(prefix)?, scope));
    let (name, scope) = scopes.into_iter().find_map(split).filter(|(name, _)| name.starts_with("group_"))?;
    variables.set("scope", scope);
    if let Some(name) = fold(name, variables) {
        return Some(name);
    }
    let lanes = split_lanes(name).1.unwrap_or(1);
    variables.set("count", lanes);
    variables.set("n", lane_suffix(lanes));
    Some(
        ["group_block_read", "group_block_write"]
            .into_iter()
            .find(|stem| name.starts_with(stem))
            .unwrap_or(name),
    )
}

/// Sets `$form` and `$logical`, for a reduction or a scan.
fn fold(name: &str, variables: &mut Variables) -> Option<&'static str> {
    const FORMS: [(&str, &str); 3] = [
        ("group_reduce_", "REDUCE"),
        ("group_scan_inclusive_", "INCLUSIVE"),
        ("group_scan_exclusive_", "EXCLUSIVE"),
    ];
    const NAMES: [&str; 7] =
        ["group_add", "group_min", "group_max", "group_mul", "group_and", "group_or", "group_xor"];
    let (operation, form) =
        FORMS.into_iter().find_map(|(start, form)| Some((name.strip_prefix(start)?, form)))?;
    variables.set("form", form);
    variables.set("logical", u8::from(operation.starts_with("logical_")));
    // The translator of SPIR-V has `bitwise_or` for the specification's `or`.
    let operation = operation.trim_start_matches("logical_").trim_start_matches("bitwise_");
    NAMES.into_iter().find(|own| own.strip_prefix("group_") == Some(operation))
}
