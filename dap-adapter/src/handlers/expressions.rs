//! Expressions. The debuggers read only a part of OpenCL C, so in a kernel `cl print` does the rest.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::opencl::data_row;
use super::variables::Row;
use crate::debugger::Place;
use crate::session::Session;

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

/// `cl print` changes nothing.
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
        place: Option<Place>,
        may_call: bool,
    ) -> Result<Value> {
        let row = match place {
            Some(place) if self.is_work_item(place.thread).await => {
                self.in_kernel(text, place, may_call).await?
            }
            _ => self.by_debugger(text, place, may_call).await?,
        };
        Ok(self.tree.describe(place, &row, "result"))
    }

    async fn in_kernel(&mut self, text: &str, place: Place, may_call: bool) -> Result<Row> {
        if assigns(text) {
            ensure!(
                !has_vector_literal(text),
                "assign one lane at a time, or set the vector among the variables"
            );
            return self.by_debugger(text, Some(place), may_call).await;
        }
        if has_vector_literal(text) {
            return self.by_engine(text, place).await;
        }
        if has_call(text) {
            return match self.by_engine(text, place).await {
                Err(why) => self.by_debugger(text, Some(place), may_call).await.or(Err(why)),
                row => row,
            };
        }
        match self.by_debugger(text, Some(place), may_call).await {
            Err(why) if place == self.stop()?.place && may_be_opencl(text, &why) => {
                self.by_engine(text, place).await
            }
            row => row,
        }
    }

    async fn by_debugger(&mut self, text: &str, place: Option<Place>, may_call: bool) -> Result<Row> {
        let variable = self.evaluated(text, place, may_call).await?;
        Ok(self.native_row(place, variable).await)
    }

    async fn by_engine(&self, text: &str, place: Place) -> Result<Row> {
        if place != self.stop()?.place {
            bail!("this can be worked out only in the innermost frame of the work-item in focus");
        }
        let printed: Value = self.debugger()?.cl(Some(place), &format!("print {text}")).await?;
        let mut items = printed["items"].as_array().into_iter().flatten();
        let own = items.find(|item| item["global_id"] == printed["focus"]["global_id"]);
        let value = own.map(|item| &item["value"]).filter(|value| !value.is_null());
        let value = value.context("this reads out of bounds, divides by zero, or writes")?;
        let type_name = printed["type"].as_str().map(String::from);
        Ok(Row { type_name, ..data_row(text.into(), value, None) })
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
