//! The start and the end of a session and of its program.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clgdb_model::settings::{Mode, Setting};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::breakpoints::exception_filters;
use super::execution::Purpose;
use super::stops::Status;
use crate::configuration::{Configuration, Console};
use crate::debugger::{Debugger, GRACE, signal};
use crate::findings::Findings;
use crate::requests::Request;
use crate::session::{Session, State, Target};
use crate::streams::Streams;

/// What the IDE says of itself.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Abilities {
    lines_start_at1: Option<bool>,
    columns_start_at1: Option<bool>,
    path_format: Option<String>,
    supports_run_in_terminal_request: bool,
    pub supports_invalidated_event: bool,
}

impl Abilities {
    /// What to take from a line's number on the way to the IDE.
    pub fn line_shift(&self) -> u64 {
        u64::from(self.lines_start_at1 == Some(false))
    }

    pub fn first_column(&self) -> u64 {
        u64::from(self.columns_start_at1 != Some(false))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Disconnect {
    terminate_debuggee: Option<bool>,
}

impl Session {
    pub(super) fn initialize(&mut self, abilities: Abilities) -> Result<Value> {
        ensure!(
            abilities.path_format.as_deref().is_none_or(|it| it == "path"),
            "`pathFormat` must be \"path\""
        );
        self.abilities = abilities;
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
        ensure!(self.target.is_none(), "this session already has a program");
        self.open_target(request.clone()).await?;
        match self.is_configured {
            true => self.start().await?,
            false => self.after_response.push(("initialized", Value::Null)),
        }
        Ok(Value::Null)
    }

    pub(super) async fn configuration_done(&mut self) -> Result<Value> {
        if !std::mem::replace(&mut self.is_configured, true) && self.target.is_some() {
            self.start().await?;
        }
        Ok(Value::Null)
    }

    pub(super) async fn restart(&mut self, request: &Request) -> Result<Value> {
        let mut opening = self.opening.clone().context("there is no program to restart")?;
        if request.arguments["arguments"].is_object() {
            opening.arguments = request.arguments["arguments"].clone();
        }
        // A slip in the new fields leaves the old program as it is.
        Configuration::read(&opening.arguments, opening.command == "attach")?;
        self.close_target(None).await;
        self.open_target(opening)
            .await
            .inspect_err(|_| self.after_response.push(("terminated", Value::Null)))?;
        self.start().await.map(|()| Value::Null)
    }

    pub(super) async fn terminate(&mut self) -> Result<Value> {
        if self.target.is_some() {
            self.close_target(Some(true)).await;
            self.after_response.push(("terminated", Value::Null));
        }
        Ok(Value::Null)
    }

    pub(super) async fn disconnect(&mut self, arguments: Disconnect) -> Result<Value> {
        self.close_target(arguments.terminate_debuggee).await;
        self.is_over = true;
        Ok(Value::Null)
    }

    /// Starts a debugger and loads the program. An attach is made now, and a launch in `start`.
    async fn open_target(&mut self, opening: Request) -> Result<()> {
        let configuration = Configuration::read(&opening.arguments, opening.command == "attach")?;
        configuration.misspellings().for_each(|line| self.client.say(line));
        let folder = tempfile::Builder::new().prefix("clgdb-dap-").tempdir()?;
        std::fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let mut findings = Findings::default();
        let command = self.debugger_command(&configuration, folder.path(), &mut findings)?;
        let (kind, urgency) = (configuration.debugger, self.urgency.subscribe());
        let debugger = Debugger::start(kind, command, folder.path(), &self.client, urgency).await?;
        self.load(&debugger, &configuration).await?;
        let (streams, stops, threads) = (None, None, Vec::new());
        self.target = Some(Target {
            debugger,
            configuration,
            folder,
            streams,
            findings,
            stops,
            threads,
            has_stray_interrupt: false,
        });
        (self.state, self.opening) = (State::NotStarted, Some(opening));
        self.place_all_breakpoints().await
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
        let loaded = debugger.call("load", None, json!({"program": program, "source_map": source_map})).await;
        let () =
            loaded.context("cannot load the program; for a script, make its interpreter the `program`")?;
        for command in init_commands {
            let output = debugger.call::<String>("execute", None, json!({"command": command})).await;
            self.client.output("console", &output.with_context(|| format!("`initCommands`: {command}"))?);
        }
        if !configuration.is_launch() {
            let pid = configuration.pid()?;
            let arguments = json!({"pid": pid, "core": core_file, "server": gdb_server});
            debugger.call::<()>("attach", None, arguments).await.context("cannot attach")?;
            debugger.program.set(pid);
            if let (Err(lack), None) = (debugger.cl::<Value>(None, "info objects 0..0").await, gdb_server) {
                self.client.say(format!("only host debugging works, since {lack}"));
            }
        }
        Ok(())
    }

    async fn start(&mut self) -> Result<()> {
        let outcome = self.start_program().await;
        if let Err(error) = &outcome {
            self.client.say(error);
            self.close_target(None).await;
            self.after_response.push(("terminated", Value::Null));
        }
        outcome
    }

    async fn start_program(&mut self) -> Result<()> {
        let configuration = self.target()?.configuration.clone();
        let mut stays =
            configuration.core_file.is_some() || (configuration.stop_on_entry && !configuration.no_debug);
        let mut purpose = Purpose::Continue;
        if configuration.is_launch() {
            self.launch(&configuration).await?;
            if stays && self.debugger()?.call("break_in_main", None, json!({})).await? {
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
        let (client, has_terminals) = (self.client.clone(), self.abilities.supports_run_in_terminal_request);
        let target = self.target()?;
        let folder = target.folder.path();
        let streams = target.streams.insert(match console {
            Console::IntegratedTerminal if has_terminals => {
                Streams::in_terminal(folder, "integrated", cwd, &client).await?
            }
            Console::ExternalTerminal if has_terminals => {
                Streams::in_terminal(folder, "external", cwd, &client).await?
            }
            _ => Streams::in_console(folder, &client)?,
        });
        let [input, output, errors] = &streams.files;
        let files = [stdin.as_ref().unwrap_or(input), output, errors];
        let arguments = json!({"arguments": args, "env": env, "streams": files, "folder": folder});
        let pid =
            target.debugger.call("launch", None, arguments).await.context("cannot start the program")?;
        target.debugger.program.set(Some(pid));
        Ok(())
    }

    /// Ends the debugger. Unless `kill` says otherwise, a launched program is killed and an attached one goes on.
    pub async fn close_target(&mut self, kill: Option<bool>) {
        let Some(mut target) = self.target.take() else { return };
        let (debugger, is_ours) = (&target.debugger, target.configuration.is_launch());
        let kill = kill.unwrap_or(is_ours);
        let kill_group =
            || debugger.program.get().filter(|_| kill && is_ours).map(|id| signal(-id, libc::SIGKILL));
        if let State::Running(mut run) = std::mem::replace(&mut self.state, State::Ended) {
            debugger.hide_interrupts(true);
            debugger.interrupt_program();
            match timeout(GRACE / 3, &mut run.status).await {
                Ok(Ok(Ok(status))) if Status::is_interrupt(&status) => {}
                Ok(_) => target.has_stray_interrupt = true,
                Err(_) => _ = kill_group(),
            }
            run.release(&self.client);
        }
        _ = timeout(GRACE, debugger.send("end", None, json!({"kill": kill}))).await;
        // Its children are in its group, whose number cannot be taken while one of them lives.
        kill_group();
        // An interrupt that is still on its way would leave a program that goes on stopped.
        if let Some(program) = debugger.program.get().filter(|_| !kill && target.has_stray_interrupt) {
            signal(program, libc::SIGCONT);
        }
        target.streams.iter().for_each(Streams::drain);
        target.findings.send_new_lines(&self.client);
        target.debugger.close().await;
        self.tree.clear();
    }
}
