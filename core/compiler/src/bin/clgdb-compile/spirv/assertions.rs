//! Makes a failed `assert` a finding. A driver replaces the module's own handler by one that ends the program.

use clgdb_kernel_abi::manifest::Flaw;
use clgdb_model::finding::Kind;

use crate::llvm::{Module, Type, string_at};
use crate::marks::ASSERTION;
use crate::rewrite::flaws;

/// Each takes the text of the condition first.
const HANDLERS: [&str; 2] = ["__assert_fail", "__devicelib_assert_fail"];

pub fn replace_handlers(module: Module) {
    for handler in HANDLERS.into_iter().filter_map(|name| module.function(name)) {
        for call in handler.users().into_iter().filter(|user| user.callee() == Some(handler)) {
            let message = match string_at(call.operand(0)) {
                Some(condition) => format!("the assertion `{}` fails", String::from_utf8_lossy(&condition)),
                None => "an assertion fails".into(),
            };
            let marker = module.before(call).call_named(ASSERTION, Type::void(), &[]);
            flaws::attach(marker, &Flaw::new(Kind::Assertion, message));
            call.erase();
        }
    }
}
