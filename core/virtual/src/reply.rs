//! What a call comes to.

use bytemuck::NoUninit;
use clgdb_api::Args;
use clgdb_rules::launch::Broken;
use opencl_sys as cl;

/// Why a call is refused.
pub struct Refusal {
    pub code: i32,
    /// For the context's callback.
    pub reason: Option<String>,
}

impl From<i32> for Refusal {
    fn from(code: i32) -> Refusal {
        Refusal { code, reason: None }
    }
}

impl From<Broken> for Refusal {
    fn from(Broken { code, reason, .. }: Broken) -> Refusal {
        Refusal { code, reason: Some(reason) }
    }
}

/// On success, the handle or address that the call returns, or else 0.
pub type Reply = Result<usize, Refusal>;

pub const DONE: Reply = Ok(0);

pub fn require(holds: bool, code: i32) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(code.into()) }
}

/// Answers a `clGet*Info` call. `answer` gets the query.
pub fn answer(args: &Args, answer: impl FnOnce(u32) -> Result<Vec<u8>, Refusal>) -> Reply {
    let code = args.answer_query(&answer(args.word("param_name").unwrap_or(0) as u32)?);
    require(code == cl::CL_SUCCESS, code).map(|()| 0)
}

pub fn unknown_query<T>() -> Result<T, Refusal> {
    Err(cl::CL_INVALID_VALUE.into())
}

pub fn one(value: impl NoUninit) -> Vec<u8> {
    bytemuck::bytes_of(&value).into()
}

pub fn many(values: &[impl NoUninit]) -> Vec<u8> {
    bytemuck::cast_slice(values).into()
}

pub fn text(text: impl AsRef<[u8]>) -> Vec<u8> {
    [text.as_ref(), b"\0"].concat()
}
