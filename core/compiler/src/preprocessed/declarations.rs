//! Finds the declarations at the top level of preprocessed code, and those that a text needs.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::tokens::{is_name, names, tokens};

/// Brackets after these hold no parameters.
const NO_FUNCTIONS: [&str; 8] =
    ["__attribute__", "__attribute", "__typeof__", "__typeof", "typeof", "_Atomic", "_Alignas", "__declspec"];

pub struct Declaration {
    pub range: Range<usize>,
    /// That of a function, or of a single variable with an initialiser. Any other declaration is always needed.
    pub name: Option<String>,
}

/// What has been seen of a declaration, outside its brackets.
#[derive(Default)]
struct Reading<'a> {
    start: Option<usize>,
    last_name: Option<&'a str>,
    name: Option<&'a str>,
    is_function: bool,
    has_initialiser: bool,
    may_declare_more: bool,
}

impl<'a> Reading<'a> {
    fn see(&mut self, token: &'a str, previous: &'a str, next: &str) {
        match token {
            "," | "typedef" | "_Static_assert" => self.may_declare_more = true,
            _ if self.has_initialiser => {}
            "=" => (self.has_initialiser, self.name) = (true, self.last_name),
            "(" if is_name(previous) && !NO_FUNCTIONS.contains(&previous) && !self.is_function => {
                (self.is_function, self.name) = (true, Some(previous));
                // As in `int (*rows)[4]` and `int (twice)(int x)`, where the name is further on.
                self.may_declare_more |= matches!(next, "*" | "^" | "(");
            }
            "(" if previous == ")" && self.is_function => self.may_declare_more = true,
            "{" if !self.is_function => self.may_declare_more = true,
            _ if is_name(token) && !NO_FUNCTIONS.contains(&token) => self.last_name = Some(token),
            _ => {}
        }
    }
}

/// Together they cover all the code. A `#pragma` between them counts as one.
pub fn split(code: &str) -> Vec<Declaration> {
    let (mut all, mut reading, mut depth, mut previous) = (Vec::new(), Reading::default(), 0_u32, "");
    let mut tokens = tokens(code).peekable();
    while let Some((at, token)) = tokens.next() {
        let start = *reading.start.get_or_insert(at);
        if depth == 0 {
            reading.see(token, previous, tokens.peek().map_or("", |(_, next)| next));
        }
        match token {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        let is_end = match token {
            ";" => depth == 0,
            "}" => depth == 0 && reading.is_function && !reading.has_initialiser,
            _ => start == at && token.starts_with('#'),
        };
        if is_end || tokens.peek().is_none() {
            let Reading { name, may_declare_more, is_function, has_initialiser, .. } =
                std::mem::take(&mut reading);
            let name = name.filter(|_| !may_declare_more && is_function != has_initialiser);
            all.push(Declaration { range: start..at + token.len(), name: name.map(String::from) });
        }
        previous = token;
    }
    all
}

/// The declarations that `text` needs, in their order.
pub fn needed_by<'a>(text: &'a str, code: &'a str, all: &'a [Declaration]) -> impl Iterator<Item = &'a str> {
    let (mut by_name, mut open) = (FxHashMap::<&str, Vec<&str>>::default(), vec![text]);
    for Declaration { range, name } in all {
        name.as_ref().map_or(&mut open, |name| by_name.entry(name).or_default()).push(&code[range.clone()]);
    }
    while let Some(text) = open.pop() {
        open.extend(names(text).filter_map(|name| by_name.remove(name)).flatten());
    }
    let unused: FxHashSet<&str> = by_name.into_keys().collect();
    let needed = all.iter().filter(move |it| it.name.as_deref().is_none_or(|name| !unused.contains(name)));
    needed.map(|it| &code[it.range.clone()])
}

/// The types, tags and enumerators that a function's text declares, and perhaps a few more names.
pub fn local_names(function: &str) -> FxHashSet<&str> {
    let all: Vec<_> = tokens(function).map(|(_, token)| token).collect();
    let mut found = FxHashSet::default();
    for (at, keyword) in all.iter().enumerate() {
        let rest = &all[at + 1..];
        let head = || &rest[..rest.iter().position(|it| ["{", ";", "=", ",", "*"].contains(it)).unwrap_or(0)];
        match *keyword {
            "typedef" => {
                let mut depth = 0;
                for pair in rest.windows(2) {
                    depth += i32::from(pair[0] == "{") - i32::from(pair[0] == "}");
                    match pair {
                        [";", _] if depth == 0 => break,
                        [name, ";" | "," | "[" | ")" | "__attribute__"] if depth == 0 && is_name(name) => {
                            _ = found.insert(*name)
                        }
                        _ => {}
                    }
                }
            }
            // In `struct S f(int x) {` and `f(struct S x) {`, the brace opens the function.
            "struct" | "union" | "enum" if rest.get(head().len()) == Some(&"{") && is_tag_only(head()) => {
                found.extend(head().last());
                let body =
                    rest[head().len()..].windows(2).take_while(|it| *keyword == "enum" && it[0] != "}");
                found.extend(body.filter(|pair| matches!(pair[0], "{" | ",")).map(|pair| pair[1]));
            }
            _ => {}
        }
    }
    found
}

fn is_tag_only(head: &[&str]) -> bool {
    head.len() <= 1 || head[0].starts_with("__attribute")
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n\
        typedef struct __attribute__((packed)) { int a[size(2)]; } Pair;\n\
        constant int __attribute__((aligned(4))) table[2] = {1, '}'};\n\
        constant char text[] = \"};\\\"\", other = 1;\n\
        int leaf(int x);\n\
        __attribute__((overloadable)) int twice(int x) { return leaf(x) * 2; }\n\
        int leaf(int x) {\n#pragma unroll\n for (;;) { return table[x]; } }\n\
        int (*rows(void))[2] { return 0; }\n\
        kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k(global int *o) { *o = twice(1); }";

    #[test]
    fn only_functions_and_single_variables_have_names() {
        let names: Vec<_> = split(CODE).into_iter().map(|it| it.name.unwrap_or("-".into())).collect();
        assert_eq!(names, ["-", "-", "table", "-", "leaf", "twice", "leaf", "-", "k"]);
    }

    #[test]
    fn a_text_needs_what_it_names_and_what_that_names() {
        let all = split(CODE);
        assert_eq!(["1", "table[0]", "twice(1)"].map(|text| needed_by(text, CODE, &all).count()), [4, 5, 8]);
    }

    #[test]
    fn a_function_s_own_types_are_found() {
        let function = "struct R f(struct P p) { enum { A = B, C }; typedef struct S { int x, y; } T, U[2]; \
            struct Q q = { 1 }; union __attribute__((packed)) V { int z; } v; }";
        let mut names: Vec<_> = local_names(function).into_iter().collect();
        names.sort_unstable();
        assert_eq!(names, ["A", "C", "S", "T", "U", "V"]);
    }

    #[test]
    fn mutated_code_loses_no_token() {
        for code in clgdb_fuzz::text_mutations(CODE, 2000) {
            let kept: usize = split(&code).into_iter().map(|it| tokens(&code[it.range]).count()).sum();
            assert!(kept == tokens(&code).count() || code.contains(" #"), "{code}");
        }
    }
}
