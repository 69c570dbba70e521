//! The macros that a unit's debug information lists, so that a debugger's own expressions can use them.
//!
//! Each holds in the whole unit. A macro that a debugger would get wrong stands for an unknown name that says so.

use super::misread::{with_floats, without_and, without_vector_literals};
use super::tokens::names;
use super::{AMBIGUOUS, Directive, Preprocessed};
use crate::pure_builtins;
use crate::request::DebugMacro;

/// The convenience function of clgdb's plugin for gdb that works a built-in out.
const GDB_FUNCTION: &str = "$_clgdb_builtin";
/// The debuggers, and clgdb's commands to them, use these words themselves.
const RESERVED: &str = "void char short int long signed unsigned const typedef extern true false bool \
    NULL Nil nil YES NO BOOL unichar offsetof printf";

impl Preprocessed {
    /// For gdb, the built-in functions are among them. With `lacks_doubles`, the compiler takes `0.1` for a float.
    pub fn debug_macros(&self, for_lldb: bool, lacks_doubles: bool) -> Vec<DebugMacro> {
        let (in_code, mut listed) = (self.macro_names_in_code(), Vec::new());
        for (name, directives) in &self.macros {
            let is_reserved = RESERVED.split(' ').any(|word| word == name)
                || (for_lldb && (name.ends_with("_t") || name.starts_with("__")));
            if !is_reserved {
                listed.extend(debug_macro(name, directives, in_code.get(name.as_str()).copied()));
            }
        }
        if !for_lldb {
            listed.iter_mut().for_each(|it| it.body = without_and(&it.body));
        }
        if lacks_doubles {
            listed.iter_mut().for_each(|it| it.body = with_floats(&it.body));
        }
        listed.sort_by(|a, b| a.name.cmp(&b.name));
        let mut taken = self.declared_names();
        taken.extend(listed.iter().filter_map(|it| names(&it.name).next()));
        let builtins =
            pure_builtins::names().into_iter().filter(|it| !for_lldb && !taken.contains(it.as_str()));
        let builtins: Vec<_> = builtins
            .map(|name| DebugMacro {
                name: format!("{name}(...)"),
                body: format!("{GDB_FUNCTION}(\"{name}\", __VA_ARGS__)"),
            })
            .collect();
        listed.extend(builtins);
        listed
    }
}

/// `in_code` is set if the name is left in the code, and tells whether it is called there.
fn debug_macro(name: &str, directives: &[Directive], in_code: Option<bool>) -> Option<DebugMacro> {
    // What comes before the first line of code is settled before any function begins.
    let first = directives.partition_point(|it| it.at == 0).saturating_sub(1);
    let mut definitions = directives[first..].iter().filter(|it| it.definition.is_some());
    let directive = definitions.next()?;
    let definition = directive.definition.as_deref()?;
    let has_parameters = definition[name.len()..].starts_with('(');
    let (head, body) =
        definition.split_at(if has_parameters { definition.find(')')? + 1 } else { name.len() });
    let is_unwanted = directive.is_standard && (has_parameters || name.starts_with(['_', 'c']));
    // Where the macro is not defined, the name is a variable's.
    if is_unwanted || (in_code.is_some() && !has_parameters) {
        return None;
    }
    let is_steady = definitions.all(|other| other.definition == directive.definition)
        && in_code != Some(true)
        && !body.contains(AMBIGUOUS);
    let body = match body.trim() {
        "(__builtin_inff())" | "(__builtin_huge_valf())" => Some("as_float(0x7f800000)".into()),
        "(__builtin_huge_val())" => Some("as_double(0x7ff0000000000000L)".into()),
        body => without_vector_literals(body),
    };
    Some(match body.filter(|_| is_steady) {
        Some(body) => DebugMacro { name: head.into(), body },
        None => DebugMacro {
            name: format!("{name}{}", if has_parameters { "(...)" } else { "" }),
            body: format!("only_cl_print_can_expand_{name}"),
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_macro_that_a_debugger_would_get_wrong_is_refused() {
        let output = "#define A 1\n#undef A\n#define A 2\n#define B 1\nint f(int n) { return 1; }\n\
            #undef B\n#define B 2\n#define n 3\n#define V(x) (int2)(x, (int)(x))\n#define W(T) (T)(1, 2)\n";
        let listed = Preprocessed::parse(output, 120).debug_macros(true, false);
        let listed: Vec<_> = listed.iter().map(|it| format!("{} {}", it.name, it.body.trim())).collect();
        assert_eq!(
            listed,
            [
                "A 2",
                "B only_cl_print_can_expand_B",
                "V(x) __vector_int2(x, (int)(x))",
                "W(...) only_cl_print_can_expand_W"
            ]
        );
    }
}
