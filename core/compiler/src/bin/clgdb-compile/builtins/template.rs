//! Reads the template files, and finds the template that fits a signature.
//!
//! A file is a list of items, each of which starts in the first column.
//!
//! - `RESULT name|other(PATTERN a, PATTERN *b) { ... }` defines built-in functions; the first that fits
//!   is used. A pattern is a type, or one of the classes `Any`, `Real`, `Integer`, `Image`,
//!   `DepthImage` and `AnyImage`. A class of numbers takes any width, unless one is given, as in `Real1`. The first
//!   class sets `$T`, from which `variables.rs` derives the others. A final `...` takes any memory
//!   orders and scopes, and sets `$order`, `$failure`, the second order, and `$visibility`, the scope.
//! - After `lanes`, such a function is written for scalars, and serves vectors lane by lane. Scalar
//!   arguments go to every lane, and pointers are results. The result `bool` becomes 1 or -1, as in the
//!   relational functions.
//! - `static`, `extern`, `typedef` and `#define` items are helpers, which are copied where they are
//!   named. A helper whose name ends in `_$T` exists for every type.
//! - An `extern` item with a body defines a symbol that is not mangled.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::types::{Number, Type, split_lanes};

const FILES: &[&str] = &[
    include_str!("templates/address_space.cl"),
    include_str!("templates/async_copy.cl"),
    include_str!("templates/atomic.cl"),
    include_str!("templates/collective.cl"),
    include_str!("templates/common.cl"),
    include_str!("templates/convert.cl"),
    include_str!("templates/geometric.cl"),
    include_str!("templates/helpers.cl"),
    include_str!("templates/image.cl"),
    include_str!("templates/image_sampling.cl"),
    include_str!("templates/integer.cl"),
    include_str!("templates/math.cl"),
    include_str!("templates/ptx.cl"),
    include_str!("templates/relational.cl"),
    include_str!("templates/runtime.cl"),
    include_str!("templates/vector_access.cl"),
];

pub static LIBRARY: LazyLock<Library> = LazyLock::new(Library::read);

#[derive(Default)]
pub struct Library {
    templates: FxHashMap<&'static str, Vec<Template>>,
    pub helpers: FxHashMap<&'static str, &'static str>,
}

impl Library {
    fn read() -> Library {
        let mut library = Library::default();
        for item in FILES.iter().flat_map(|file| items(file)) {
            if let Some(name) = helper_name(item) {
                library.helpers.insert(name, item);
            } else if let Some((names, template)) = Template::parse(item) {
                for name in names {
                    library.templates.entry(name).or_default().push(template.clone());
                }
            }
        }
        library
    }

    pub fn template(&self, name: &str, parameters: &[Type]) -> Option<&Template> {
        self.templates.get(name)?.iter().find(|template| template.fits(parameters))
    }
}

/// The items of a file, without the comments between them.
fn items(file: &str) -> impl Iterator<Item = &str> {
    let line_starts = file.match_indices('\n').map(|(end, _)| end + 1);
    let starts = line_starts.filter(|&start| !file[start..].starts_with([' ', '}', '\n']));
    let starts: Vec<_> = starts.collect();
    let items = (1..starts.len()).map(move |next| file[starts[next - 1]..starts[next]].trim_end());
    items.filter(|item| !item.starts_with("//"))
}

pub fn identifiers(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_' && letter != '$');
    words.filter(|word| !word.is_empty())
}

fn helper_name(item: &str) -> Option<&str> {
    match item.split_once(' ')?.0 {
        "#define" => identifiers(item).nth(1),
        "typedef" => identifiers(item).next_back(),
        "static" | "extern" => identifiers(item.split(['(', ';']).next()?).next_back(),
        _ => None,
    }
}

#[derive(Clone)]
pub struct Template {
    pub by_lanes: bool,
    pub result: &'static str,
    pub patterns: Vec<Pattern>,
    /// Whether memory orders and scopes may follow the patterns.
    pub takes_orders: bool,
    /// With its braces.
    pub body: &'static str,
}

impl Template {
    fn parse(item: &'static str) -> Option<(impl Iterator<Item = &'static str>, Template)> {
        let scalar = item.strip_prefix("lanes ");
        let (result, rest) = scalar.unwrap_or(item).split_once(' ')?;
        let (names, rest) = rest.split_once('(')?;
        let (parameters, body) = rest.split_once(')')?;
        let patterns = parameters.split(',').filter_map(Pattern::parse).collect();
        let takes_orders = parameters.ends_with("...");
        Some((
            identifiers(names),
            Template { by_lanes: scalar.is_some(), result, patterns, takes_orders, body },
        ))
    }

    fn fits(&self, parameters: &[Type]) -> bool {
        let Some((named, extra)) = parameters.split_at_checked(self.patterns.len()) else { return false };
        let is_order = |extra| matches!(extra, &Type::Named("memory_order" | "memory_scope"));
        self.patterns.iter().zip(named).all(|(pattern, parameter)| pattern.fits(parameter, self.by_lanes))
            && extra.iter().all(|extra| self.takes_orders && is_order(extra))
    }

    /// The value of `$T`: the parameter with the first class, or else the first number.
    pub fn bound_type(&self, parameters: &[Type]) -> Option<Number> {
        let classes = self.patterns.iter().zip(parameters).filter(|(pattern, _)| pattern.is_class());
        let number = classes.map(|(_, parameter)| parameter).chain(parameters).find_map(Type::number)?;
        Some(if self.by_lanes { number.with_lanes(1) } else { number })
    }
}

#[derive(Clone)]
pub struct Pattern {
    class: &'static str,
    is_pointer: bool,
    pub name: &'static str,
}

impl Pattern {
    fn parse(text: &'static str) -> Option<Pattern> {
        let mut words = identifiers(text);
        Some(Pattern { class: words.next()?, is_pointer: text.contains('*'), name: words.next()? })
    }

    fn is_class(&self) -> bool {
        self.class.starts_with(|letter: char| letter.is_ascii_uppercase())
    }

    fn fits(&self, parameter: &Type, by_lanes: bool) -> bool {
        let value = match parameter {
            Type::Pointer(_, target) if self.is_pointer => target,
            _ if self.is_pointer => return false,
            _ => parameter,
        };
        match value {
            Type::Number(number) => self.fits_number(if by_lanes { number.with_lanes(1) } else { *number }),
            Type::Image(image) => {
                ["AnyImage", if image.is_depth { "DepthImage" } else { "Image" }].contains(&self.class)
            }
            Type::Named(name) => self.class == *name,
            Type::Pointer(..) => false,
        }
    }

    fn fits_number(&self, number: Number) -> bool {
        let (class, lanes) = split_lanes(self.class);
        let is_member = match class {
            "Any" => true,
            "Real" => number.scalar.is_real(),
            "Integer" => !number.scalar.is_real(),
            _ => return Number::parse(self.class) == Some(number),
        };
        is_member && lanes.is_none_or(|lanes| lanes == number.lanes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_a_template_or_a_helper_of_its_own() {
        let all = || FILES.iter().flat_map(|file| items(file));
        assert_eq!(all().find(|item| helper_name(item).is_none() && Template::parse(item).is_none()), None);
        assert_eq!(all().filter_map(helper_name).count(), LIBRARY.helpers.len());
    }
}
