//! Which handler answers each request. There is a module for each family.

mod breakpoints;
mod console;
mod custom;
mod execution;
mod expressions;
mod lifecycle;
mod memory;
mod opencl;
mod outline;
mod sources;
mod stack;
mod stops;
mod variables;

use anyhow::{Result, bail};
use serde_json::Value;

use crate::request::{Request, Urgency};
use crate::session::{Phase, Session};

impl Session {
    pub async fn answer(&mut self, request: Request) {
        if request.urgency() >= *self.urgency.borrow() {
            self.urgency.send_replace(Urgency::None);
        }
        let outcome = self.route(&request).await;
        let is_held = matches!(&self.phase, Phase::Running(run) if run.holds(&request));
        if !is_held {
            self.client.respond(&request, outcome);
        }
    }

    async fn route(&mut self, request: &Request) -> Result<Value> {
        match &*request.command {
            "initialize" => self.initialize(request.parse()?),
            "launch" | "attach" => self.launch_or_attach(request).await,
            "configurationDone" => self.configuration_done().await,
            "restart" => self.restart(request).await,
            "terminate" => self.terminate().await,
            "disconnect" => self.disconnect(request.parse()?).await,

            "setBreakpoints" => self.set_breakpoints(request.parse()?).await,
            "setFunctionBreakpoints" => self.set_function_breakpoints(request.parse()?).await,
            "setExceptionBreakpoints" => self.set_exception_breakpoints(request.parse()?).await,
            "setDataBreakpoints" => self.set_data_breakpoints(request.parse()?).await,
            "dataBreakpointInfo" => self.data_breakpoint_info(request.parse()?).await,

            "continue" | "next" | "stepIn" | "stepOut" => self.go(&request.command, request.parse()?).await,
            "stepBack" | "reverseContinue" => self.go_back(&request.command, request.parse()?).await,
            "pause" => self.pause(),
            "exceptionInfo" => self.exception_info(request.parse()?),

            "threads" => self.threads().await,
            "stackTrace" => self.stack_trace(request.parse()?).await,
            "scopes" => self.scopes(request.parse()?).await,
            "variables" => self.variables(request.parse()?).await,
            "setVariable" => self.set_variable(request.parse()?).await,
            "evaluate" => self.evaluate(request).await,
            "completions" => self.completions(request.parse()?).await,
            "readMemory" => self.read_memory(request.parse()?).await,
            "writeMemory" => self.write_memory(request.parse()?).await,
            "source" => self.source(request.parse()?),

            "clgdb/command" => self.command(request.parse()?).await,
            "clgdb/elements" => self.elements(request.parse()?).await,
            "clgdb/changes" => self.changes(request.parse()?).await,
            "clgdb/overview" => self.overview(request.parse()?).await,
            "clgdb/workItem" => self.work_item(request.parse()?).await,
            other => bail!("clgdb does not know the request `{other}`"),
        }
    }
}
