//! Expressions. The debuggers read only a part of OpenCL C, so in a kernel `cl print` does the rest.

use anyhow::{Context, Result, bail, ensure};
use clgdb_protocol::request::PrintAcrossGroup;
use serde_json::{Value, json};

use super::outline::typed_row;
use crate::debugger::ThreadFrame;
use crate::session::Session;
use crate::session::tree::Row;

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// What precedes each opening parenthesis.
fn before_parentheses(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('(').map(|(at, _)| text[..at].trim_end())
}

/// Such as `(float4)(1, 2, 3, 4)`, which the debuggers take for a cast of its last number.
fn has_vector_literal(text: &str) -> bool {
    let cast = |before: &str| Some(before.strip_suffix(')')?.rsplit_once('(')?.1.trim().to_owned());
    let is_vector = |name: String| {
        let lane = name.trim_end_matches(|it: char| it.is_ascii_digit());
        lane.len() < name.len()
            && "char short int long half float double".split(' ').any(|it| lane.ends_with(it))
    };
    before_parentheses(text).filter_map(cast).any(is_vector)
}

/// gdb passes vectors wrongly, and neither debugger knows the built-ins, but for the work-item's ids.
fn has_call(text: &str) -> bool {
    let mut names = before_parentheses(text).filter_map(|before| before.rsplit(|it| !is_in_name(it)).next());
    names.any(|name| !name.is_empty() && name != "sizeof" && !name.starts_with("get_"))
}

/// An assignment must go to the debugger, since `cl print` changes nothing.
fn assigns(text: &str) -> bool {
    let others = ["==", "!=", "<=", ">="].iter().map(|it| it.matches('=').count() * text.matches(it).count());
    text.matches('=').count() > others.sum() || ["++", "--", "<<=", ">>="].iter().any(|it| text.contains(it))
}

/// A watch on a variable that is out of scope must not cost each step a compilation.
fn may_be_opencl(text: &str, error: &anyhow::Error) -> bool {
    let is_macro = |name: &str| name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase);
    let lacks_name = ["No symbol", "undeclared identifier"].iter().any(|it| error.to_string().contains(it));
    !lacks_name || text.split(|it| !is_in_name(it)).any(is_macro)
}

impl Session {
    pub(super) async fn expression(
        &mut self,
        text: &str,
        frame: Option<ThreadFrame>,
        may_call: bool,
    ) -> Result<Value> {
        let row = match frame {
            Some(frame) if self.is_work_item(frame.thread).await => {
                self.in_kernel(text, frame, may_call).await?
            }
            _ => self.by_debugger(text, frame, may_call).await?,
        };
        Ok(self.tree.describe(frame, &row, "result"))
    }

    async fn in_kernel(&mut self, text: &str, frame: ThreadFrame, may_call: bool) -> Result<Row> {
        if assigns(text) {
            ensure!(
                !has_vector_literal(text),
                "assign one lane at a time, or set the vector among the variables"
            );
            return self.by_debugger(text, Some(frame), may_call).await;
        }
        if has_vector_literal(text) {
            return self.by_engine(text, frame).await;
        }
        if has_call(text) {
            return match self.by_engine(text, frame).await {
                Err(why) => self.by_debugger(text, Some(frame), may_call).await.or(Err(why)),
                row => row,
            };
        }
        match self.by_debugger(text, Some(frame), may_call).await {
            Err(why) if frame == self.stop()?.frame && may_be_opencl(text, &why) => {
                self.by_engine(text, frame).await
            }
            row => row,
        }
    }

    async fn by_debugger(&mut self, text: &str, frame: Option<ThreadFrame>, may_call: bool) -> Result<Row> {
        let variable = self.evaluated(text, frame, may_call).await?;
        Ok(self.native_row(frame, variable).await)
    }

    async fn by_engine(&self, text: &str, frame: ThreadFrame) -> Result<Row> {
        if frame != self.stop()?.frame {
            bail!("this can be worked out only in the innermost frame of the work-item in focus");
        }
        let printed = self.debugger()?.inspect(Some(frame), PrintAcrossGroup(text.into())).await?;
        let own = printed.items.into_iter().find(|item| item.global_id == printed.focus.global_id);
        let value = own
            .and_then(|item| item.value)
            .context("this reads out of bounds, divides by zero, or writes")?;
        Ok(typed_row(text.into(), &json!(value), None, &printed.type_name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_and_calls_are_told_from_casts_and_ids() {
        for (text, is_literal, is_call) in [
            ("v + ( uchar4 ) (1, 2, 3, 4)", true, false),
            ("(float)(a + 1) * (b2)", false, false),
            ("in[get_global_id(0)] * sizeof (int)", false, false),
            ("1 + dot (v, v)", false, true),
        ] {
            assert_eq!((has_vector_literal(text), has_call(text)), (is_literal, is_call), "{text}");
        }
    }

    #[test]
    fn assignments_are_told_from_comparisons() {
        assert_eq!(
            ["a = b == c", "a >>= 1", "a++", "a >= 1 != b == c"].map(assigns),
            [true, true, true, false]
        );
    }
}
