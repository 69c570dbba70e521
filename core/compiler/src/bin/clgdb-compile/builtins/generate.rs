//! Writes the source of the built-in functions that are asked for, with the helpers that they name.

use clgdb_model::text::joined;
use rustc_hash::FxHashSet;

use super::names;
use super::signature::Signature;
use super::template::{LIBRARY, Template, identifiers};
use super::types::{Number, Type, lane_suffix};
use super::variables::Variables;

const PREAMBLE: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
";

#[derive(Default)]
pub struct Source {
    text: String,
    /// The identifiers that have been defined if they needed it.
    settled: FxHashSet<String>,
}

impl Source {
    /// Adds the definition of `symbol`, and tells whether there is one.
    pub fn define(&mut self, symbol: &str) -> bool {
        if LIBRARY.helpers.get(symbol).is_some_and(|item| item.starts_with("extern") && item.ends_with('}')) {
            self.require(symbol);
            return true;
        }
        let Some(function) = function(symbol) else { return false };
        if self.settled.insert(symbol.into()) {
            self.add(&function);
        }
        true
    }

    pub fn finish(self) -> String {
        format!("{PREAMBLE}{}", self.text)
    }

    fn add(&mut self, item: &str) {
        identifiers(item).for_each(|identifier| self.require(identifier));
        if item.starts_with("static") {
            self.text += "__attribute__((always_inline)) ";
        }
        self.text += item;
        self.text += "\n";
    }

    fn require(&mut self, identifier: &str) {
        if !self.settled.contains(identifier) {
            self.settled.insert(identifier.into());
            if let Some(helper) = helper(identifier) {
                self.add(&helper);
            }
        }
    }
}

fn helper(name: &str) -> Option<String> {
    let plain = || LIBRARY.helpers.get(name).map(|item| item.to_string());
    plain()
        .or_else(|| vector_typedef(name))
        .or_else(|| clgdb_kernel_abi::host_functions::declaration(name))
        .or_else(|| generic_helper(name))
}

fn vector_typedef(name: &str) -> Option<String> {
    let Number { scalar, lanes } = Number::parse(name).filter(|number| number.lanes > 1)?;
    Some(format!("typedef {scalar} {name} __attribute__((ext_vector_type({lanes})));"))
}

fn generic_helper(name: &str) -> Option<String> {
    let (stem, type_name) = name.rsplit_once('_')?;
    let number = Number::parse(type_name)?;
    let item = LIBRARY.helpers.get(format!("{stem}_$T").as_str())?;
    let mut variables = Variables::default();
    variables.bind(number);
    Some(variables.expand(item))
}

/// The function that defines a mangled symbol. It has the symbol as its plain name.
fn function(symbol: &str) -> Option<String> {
    let Signature { name, parameters } = Signature::parse(symbol)?;
    let mut variables = Variables::default();
    let name = names::template_name(name, parameters.first().and_then(Type::number), &mut variables)?;
    let template = LIBRARY.template(name, &parameters)?;
    variables.set("name", name);
    // What follows the last underscore: `add` in `atomic_fetch_add`.
    let operation = name.rsplit('_').next()?;
    variables.set("operation", operation);
    variables.set("OPERATION", operation.to_uppercase());
    variables.describe(&parameters);
    if let Some(number) = template.bound_type(&parameters) {
        variables.bind(number);
    }
    let parameters = name_parameters(template, parameters);
    for (variable, ty, place, default) in [
        ("order", "memory_order", 0, "SEQUENTIAL"),
        ("failure", "memory_order", 1, "SEQUENTIAL"),
        ("visibility", "memory_scope", 0, "DEVICE_SCOPE"),
    ] {
        let given = parameters.iter().filter(|(found, _)| *found == Type::Named(ty)).nth(place);
        variables.set(variable, given.map_or(default, |(_, name)| name));
    }
    let function = Function { symbol, template, parameters, variables };
    if template.by_lanes { function.by_lanes() } else { Some(function.whole()) }
}

fn name_parameters(template: &Template, parameters: Vec<Type>) -> Vec<(Type, String)> {
    let names = template.patterns.iter().map(|pattern| pattern.name.to_string());
    parameters.into_iter().zip(names.chain((0..).map(|index| format!("extra{index}")))).collect()
}

struct Function<'a> {
    symbol: &'a str,
    template: &'a Template,
    parameters: Vec<(Type, String)>,
    variables: Variables,
}

impl Function<'_> {
    fn parameter_list(&self) -> String {
        joined(self.parameters.iter().map(|(found, name)| format!("{found} {name}")), ", ")
    }

    fn whole(&self) -> String {
        let Template { result, body, .. } = self.template;
        self.variables.expand(&format!("{result} {}({}){body}", self.symbol, self.parameter_list()))
    }

    /// The template as a function of scalars, and a call of it for each lane. There is no loop, so that
    /// each lane of the result plainly depends on that lane of the arguments alone.
    fn by_lanes(&self) -> Option<String> {
        let Template { result, body, .. } = self.template;
        let symbol = self.symbol;
        let lanes = self.parameters.iter().filter_map(|(found, _)| found.number()).map(|n| n.lanes).max()?;
        let (mut scalars, mut before, mut after) = (Vec::new(), String::new(), String::new());
        for (found, name) in &self.parameters {
            let number = found.number()?;
            if matches!(found, Type::Pointer(..)) {
                scalars.push(format!("private {} *{name}", number.scalar));
                before += &format!("{} {name}_lanes[{lanes}]; ", number.scalar);
                let values = joined((0..lanes).map(|lane| format!("{name}_lanes[{lane}]")), ", ");
                after += &format!("*{name} = ({number})({values}); ");
            } else {
                scalars.push(format!("{} {name}", number.scalar));
            }
        }
        let (vector, cast) = match (*result, lanes) {
            ("bool", 1) => ("int".to_string(), ""),
            ("bool", _) => (format!("$I{lanes}"), "($I)-"),
            _ => (format!("{result}{}", lane_suffix(lanes)), ""),
        };
        let calls =
            joined((0..lanes).map(|lane| format!("{cast}lane{symbol}({})", self.arguments(lane))), ", ");
        Some(self.variables.expand(&format!(
            "static {result} lane{symbol}({}){body}\n\
             {vector} {symbol}({}) {{ {before}{vector} result = ({vector})({calls}); {after}return result; }}",
            scalars.join(", "),
            self.parameter_list(),
        )))
    }

    fn arguments(&self, lane: u32) -> String {
        let argument = |(found, name): &(Type, String)| match found {
            Type::Pointer(..) => format!("&{name}_lanes[{lane}]"),
            Type::Number(Number { lanes: 1, .. }) => name.clone(),
            _ => format!("{name}.s{lane:x}"),
        };
        joined(self.parameters.iter().map(argument), ", ")
    }
}
