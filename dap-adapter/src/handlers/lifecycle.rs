//! The start and the end of a session and of its program.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clgdb_model::settings::{Mode, Setting};
use clgdb_protocol::request::{Category, ListObjects};
use clgdb_sys::child;
use clgdb_sys::signals::Signal;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::breakpoints::exception_filters;
use crate::configuration::{Configuration, Console};
use crate::debugger::operations::{Attach, BreakInMain, End, Execute, Launch, Load, PassTermination};
use crate::debugger::{Debugger, GRACE};
use crate::findings::Findings;
use crate::outdated::OutdatedSources;
use crate::request::Request;
use crate::session::{ClientCapabilities, Debuggee, Phase, Purpose, Session};
use crate::streams::Streams;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Disconnect {
    terminate_debuggee: Option<bool>,
}

impl Session {
    pub(super) fn initialize(&mut self, capabilities: ClientCapabilities) -> Result<Value> {
        ensure!(
            capabilities.path_format.as_deref().is_none_or(|it| it == "path"),
            "`pathFormat` must be \"path\""
        );
        self.capabilities = capabilities;
        Ok(json!({
            "supportsConfigurationDoneRequest": true,
            "supportsRestartRequest": true,
            "supportsTerminateRequest": true,
            "supportTerminateDebuggee": true,
            "supportsFunctionBreakpoints": true,
            "supportsConditionalBreakpoints": true,
            "supportsHitConditionalBreakpoints": true,
            "supportsLogPoints": true,
            "supportsDataBreakpoints": true,
            "exceptionBreakpointFilters": exception_filters(),
            "supportsExceptionFilterOptions": true,
            "supportsExceptionInfoRequest": true,
            "supportsStepBack": true,
            "supportsSteppingGranularity": true,
            "supportsDelayedStackTraceLoading": true,
            "supportsEvaluateForHovers": true,
            "supportsSetVariable": true,
            "supportsCompletionsRequest": true,
            "completionTriggerCharacters": [".", ">", " "],
            "supportsReadMemoryRequest": true,
            "supportsWriteMemoryRequest": true,
        }))
    }

    pub(super) async fn launch_or_attach(&mut self, request: &Request) -> Result<Value> {
        ensure!(self.debuggee.is_none(), "this session already has a program");
        self.open_debuggee(request.clone()).await?;
        match self.is_configured {
            true => self.start().await?,
            false => self.after_response.push(("initialized", Value::Null)),
        }
        Ok(Value::Null)
    }

    pub(super) async fn configuration_done(&mut self) -> Result<Value> {
        if !std::mem::replace(&mut self.is_configured, true) && self.debuggee.is_some() {
            self.start().await?;
        }
        Ok(Value::Null)
    }

    pub(super) async fn restart(&mut self, request: &Request) -> Result<Value> {
        let mut opening = self.opening.clone().context("there is no program to restart")?;
        if request.arguments["arguments"].is_object() {
            opening.arguments = request.arguments["arguments"].clone();
        }
        // A mistake in the new fields leaves the old program as it is.
        Configuration::read(&opening.arguments, opening.command == "attach")?;
        self.close_debuggee(None).await;
        self.open_debuggee(opening)
            .await
            .inspect_err(|_| self.after_response.push(("terminated", Value::Null)))?;
        self.start().await.map(|()| Value::Null)
    }

    /// Asks the program to end, and lets it run. If it refuses, the session goes on.
    pub(super) async fn terminate(&mut self) -> Result<Value> {
        let Some(debuggee) = &mut self.debuggee else { return Ok(Value::Null) };
        debuggee.is_terminating = true;
        let (program, is_ours) = (debuggee.debugger.program.get(), debuggee.configuration.is_launch());
        if let Some(program) = program.filter(|_| !matches!(self.phase, Phase::NotStarted))
            && self.let_signal_through(program, is_ours).await.is_ok()
        {
            return Ok(Value::Null);
        }
        self.close_debuggee(Some(true)).await;
        self.after_response.push(("terminated", Value::Null));
        Ok(Value::Null)
    }

    async fn let_signal_through(&mut self, program: u32, is_ours: bool) -> Result<()> {
        if let Phase::Running(run) = &mut self.phase {
            // A step must not end in a stop.
            run.purpose = Purpose::Continue;
        }
        self.while_stopped(async |session| {
            session.debugger()?.call(None, PassTermination {}).await?;
            let send = if is_ours { child::signal_group } else { child::signal };
            send(program, Signal::TERMINATE);
            Ok(())
        })
        .await?;
        if let Phase::Stopped(stop) = &self.phase {
            let frame = stop.frame;
            self.resume("exec-continue", Some(frame), Purpose::Continue).await?;
            self.tell_of_resuming(frame);
        }
        Ok(())
    }

    pub(super) async fn disconnect(&mut self, arguments: Disconnect) -> Result<Value> {
        self.close_debuggee(arguments.terminate_debuggee).await;
        self.is_over = true;
        Ok(Value::Null)
    }

    /// Starts a debugger and loads the program. An attach is made now, and a launch in `start`.
    async fn open_debuggee(&mut self, opening: Request) -> Result<()> {
        let configuration = Configuration::read(&opening.arguments, opening.command == "attach")?;
        configuration.misspellings().for_each(|line| self.client.say(line));
        let folder = tempfile::Builder::new().prefix("clgdb-dap-").tempdir()?;
        clgdb_sys::files::make_folder_private(folder.path())?;
        let program = configuration.program.as_deref();
        let outdated = program.map(OutdatedSources::of).unwrap_or_default();
        if let Some(warning) = program.and_then(|program| outdated.warning(program)) {
            self.client.output("important", &format!("clgdb: {warning}\n"));
        }
        let mut findings = Findings::default();
        findings.outdated = outdated.clone();
        let command = self.debugger_command(&configuration, folder.path(), &mut findings)?;
        let (kind, urgency) = (configuration.debugger, self.urgency.subscribe());
        let debugger = Debugger::start(kind, command, folder.path(), &self.client, urgency).await?;
        self.load(&debugger, &configuration).await?;
        let (streams, stops, threads) = (None, None, Vec::new());
        self.debuggee = Some(Debuggee {
            debugger,
            configuration,
            folder,
            streams,
            findings,
            outdated,
            stops,
            threads,
            has_stray_interrupt: false,
            is_terminating: false,
        });
        (self.phase, self.opening) = (Phase::NotStarted, Some(opening));
        self.install_all_breakpoints().await
    }

    fn debugger_command(
        &self,
        configuration: &Configuration,
        folder: &Path,
        findings: &mut Findings,
    ) -> Result<std::process::Command> {
        let Configuration { program, cwd, env, debugger, debugger_path, .. } = configuration;
        let mut command = (self.find_debugger)(*debugger, debugger_path.as_deref())?;
        let chosen = configuration.settings_variables()?;
        let mut variables = clgdb_files::settings::variables();
        variables.extend(chosen.iter().map(|(name, text)| (name.into(), text.into())));
        variables.extend(env.iter().filter_map(|(name, text)| Some((name.into(), text.as_ref()?.into()))));
        let loaded = clgdb_files::settings::load_from(Mode::Debugger, program.as_deref(), &variables, cwd);
        ensure!(loaded.errors.is_empty(), loaded.errors.join("\n"));
        if configuration.is_launch() {
            let arguments = configuration.args.iter().map(Path::new).chain(configuration.stdin.as_deref());
            let clashes = clgdb_files::output::clashes(
                &loaded.settings,
                program.as_deref(),
                &arguments.collect::<Vec<_>>(),
                cwd,
            );
            ensure!(clashes.is_empty(), clashes.join("\n"));
        }
        // The editor has the arguments already, and its lens starts the program with them again.
        if !loaded.settings.given.contains("record_arguments") {
            command.env(Setting::named("record_arguments").map_err(anyhow::Error::msg)?.variable(), "on");
        }
        if loaded.settings.report.is_none() && configuration.is_launch() {
            let variable = Setting::named("report").map_err(anyhow::Error::msg)?.variable();
            command.env(variable, findings.file.insert(folder.join("findings.jsonl")));
        }
        command.envs(chosen).current_dir(cwd);
        Ok(command)
    }

    async fn load(&self, debugger: &Debugger, configuration: &Configuration) -> Result<()> {
        let Configuration { program, source_map, init_commands, core_file, gdb_server, .. } = configuration;
        let loaded = debugger.call(None, Load { program: program.as_deref(), source_map }).await;
        loaded.context("cannot load the program; for a script, make its interpreter the `program`")?;
        for command in init_commands {
            let output = debugger.call(None, Execute { command }).await;
            self.client.output("console", &output.with_context(|| format!("`initCommands`: {command}"))?);
        }
        if !configuration.is_launch() {
            let pid = configuration.pid()?;
            let attach = Attach { pid, core: core_file.as_deref(), server: gdb_server.as_deref() };
            debugger.call(None, attach).await.context("cannot attach")?;
            debugger.program.set(pid);
            let listed = debugger
                .inspect(None, ListObjects { category: Category::Objects, range: (0..0).into() })
                .await;
            if let (Err(lack), None) = (listed, gdb_server) {
                self.client.say(format!("only host debugging works, since {lack}"));
            }
        }
        Ok(())
    }

    async fn start(&mut self) -> Result<()> {
        let outcome = self.start_program().await;
        if let Err(error) = &outcome {
            self.client.say(error);
            self.close_debuggee(None).await;
            self.after_response.push(("terminated", Value::Null));
        }
        outcome
    }

    async fn start_program(&mut self) -> Result<()> {
        let configuration = self.debuggee()?.configuration.clone();
        let mut stays =
            configuration.core_file.is_some() || (configuration.stop_on_entry && !configuration.no_debug);
        let mut purpose = Purpose::Continue;
        if configuration.is_launch() {
            self.launch(&configuration).await?;
            if stays && self.debugger()?.call(None, BreakInMain {}).await? {
                (stays, purpose) = (false, Purpose::Entry);
            }
        }
        let method = if configuration.is_launch() { "launch" } else { "attach" };
        let (name, pid) = (configuration.program.unwrap_or_default(), self.debugger()?.program.get());
        self.client.event("process", json!({"name": name, "systemProcessId": pid, "startMethod": method}));
        self.list_threads().await?;
        match stays {
            true => self.await_stop(Purpose::Entry, None),
            false => self.resume("exec-continue", None, purpose).await,
        }
    }

    async fn launch(&mut self, configuration: &Configuration) -> Result<()> {
        let Configuration { args, env, cwd, stdin, console, .. } = configuration;
        let (client, has_terminals) =
            (self.client.clone(), self.capabilities.supports_run_in_terminal_request);
        let debuggee = self.debuggee()?;
        let folder = debuggee.folder.path();
        let streams = debuggee.streams.insert(match console {
            Console::IntegratedTerminal if has_terminals => {
                Streams::in_terminal(folder, "integrated", cwd, &client).await?
            }
            Console::ExternalTerminal if has_terminals => {
                Streams::in_terminal(folder, "external", cwd, &client).await?
            }
            _ => Streams::in_console(folder, &client)?,
        });
        let [input, output, errors] = &streams.files;
        let streams = [stdin.as_ref().unwrap_or(input), output, errors];
        let launch = Launch { arguments: args, env, streams, folder };
        let pid = debuggee.debugger.call(None, launch).await.context("cannot start the program")?;
        debuggee.debugger.program.set(Some(pid));
        Ok(())
    }

    /// Ends the debugger. Unless `kill` says otherwise, a launched program is killed and an attached one goes on.
    pub async fn close_debuggee(&mut self, kill: Option<bool>) {
        let Some(mut debuggee) = self.debuggee.take() else { return };
        let (debugger, is_ours) = (&debuggee.debugger, debuggee.configuration.is_launch());
        let kill = kill.unwrap_or(is_ours);
        let kill_group = || {
            debugger.program.get().filter(|_| kill && is_ours).map(|id| child::signal_group(id, Signal::KILL))
        };
        if let Phase::Running(mut run) = std::mem::replace(&mut self.phase, Phase::Ended) {
            debugger.hide_interrupts(true);
            debugger.interrupt_program();
            match timeout(GRACE / 3, &mut run.status).await {
                Ok(Ok(Ok(status))) if status.interrupted => {}
                Ok(_) => debuggee.has_stray_interrupt = true,
                Err(_) => _ = kill_group(),
            }
            run.release(&self.client);
        }
        _ = timeout(GRACE, debugger.send(None, End { kill })).await;
        // Its children are in its group, whose number cannot be taken while one of them lives.
        kill_group();
        // An interrupt that is still on its way would leave a program that goes on stopped.
        if let Some(program) = debugger.program.get().filter(|_| !kill && debuggee.has_stray_interrupt) {
            child::signal(program, Signal::CONTINUE);
        }
        debuggee.streams.iter().for_each(Streams::drain);
        debuggee.findings.send_new_lines(&self.client);
        debuggee.debugger.close().await;
        self.tree.clear();
    }
}
