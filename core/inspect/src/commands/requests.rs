//! Answers the protocol's typed requests, with the code of the commands.

use clgdb_protocol::request::{AnyRequest, Request};

use super::{breaks, changes, info, items, lists, overview, print, queues, read, watch, write};
use crate::{Context, Result};

impl Context<'_> {
    /// Gives the reply as JSON.
    pub fn serve(&self, request: AnyRequest) -> Result<String> {
        match request {
            AnyRequest::ReadElements(request) => self.reply(request, read::serve),
            AnyRequest::DrawOverview(request) => self.reply(request, overview::serve),
            AnyRequest::ListChanges(request) => self.reply(request, changes::serve),
            AnyRequest::WriteElement(request) => self.reply(request, write::serve),
            AnyRequest::WatchElement(request) => self.reply(request, watch::serve),
            AnyRequest::AddBreakpoint(request) => self.reply(request, breaks::serve_add),
            AnyRequest::DeleteBreakpoint(request) => self.reply(request, breaks::serve_delete),
            AnyRequest::ListObjects(request) => self.reply(request, lists::serve_objects),
            AnyRequest::DescribeObject(request) => self.reply(request, info::serve),
            AnyRequest::ListQueues(request) => self.reply(request, queues::serve),
            AnyRequest::ListFindings(request) => self.reply(request, lists::serve_findings),
            AnyRequest::ListItemThreads(request) => self.reply(request, items::serve_threads),
            AnyRequest::FocusWorkItem(request) => self.reply(request, items::serve_focus),
            AnyRequest::StepBack(request) => self.reply(request, items::serve_back),
            AnyRequest::PrintAcrossGroup(request) => self.reply(request, print::serve),
        }
    }

    fn reply<R: Request>(&self, request: R, serve: fn(&Context, R) -> Result<R::Reply>) -> Result<String> {
        Ok(serde_json::to_string(&serve(self, request)?)?)
    }
}
