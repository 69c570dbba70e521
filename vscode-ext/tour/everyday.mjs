// The tour's scenes of everyday work: several runs, edits between them, and Python.
/* global document, getComputedStyle -- in the page */
import assert from "node:assert/strict";
import { once } from "node:events";
import * as fs from "node:fs";
import * as path from "node:path";

import { lineOf, standsAt } from "./places.mjs";

const withPyOpenCl = () => ({ "python.defaultInterpreterPath": path.resolve(".venv/bin/python") });

async function breakAt(code, file, text) {
  await code.open(file, lineOf(file, text));
  await code.press("F9");
}

/** A decoration's text is in a style, and not in the page's own text. */
function seesInline(code, text) {
  return code.page.waitForFunction((wanted) => {
    const spans = [...document.querySelectorAll(".view-line span")];
    return spans.some((it) => getComputedStyle(it, "::after").content.replaceAll("\u00a0", " ") === `"${wanted}"`);
  }, text);
}

/** Points at the first character of `word` in a line of the open file. */
async function pointAt(code, file, text, word) {
  const source = fs.readFileSync(`vscode-ext/tour/programs/${file}`, "utf8").split("\n")[lineOf(file, text) - 1];
  await code.open(file, lineOf(file, text), source.lastIndexOf(word) + 1);
}

/** A launch rewrites a whole buffer, and its view goes on with the next run. */
async function changes(code, { configure }) {
  await configure({ program: "sim" });
  await breakAt(code, "sim.c", "clEnqueueNDRangeKernel");
  await code.press("F5");
  await standsAt(code, "sim.c", "clEnqueueNDRangeKernel");
  await code.commandOnceEnabled("clgdb: View Buffer");
  await code.choose("sim.out");
  const view = await code.view("sim.out");
  await code.sees(".comparison", "not compared", view);
  await code.sees("td.uncompared", "", view);
  for (const index of [0, 70]) {
    await view.getByRole("button", { name: "Next NaN" }).click();
    await code.sees(".readout", `[${index}] = nan`, view);
    await code.page.waitForTimeout(300);
    await code.sees(".readout", `[${index}] = nan`, view);
  }
  await code.command("Debug: Continue");
  await code.sees(".comparison", "4094 changed since the last stop", view);
  await view.getByRole("button", { name: "Next change" }).click();
  await code.sees(".readout", "[71] = 288, was 0", view);
  await view.getByLabel("Go to").fill("4095");
  await code.press("Enter");
  await code.sees("td.changed", "16384", view);
  await code.picture("changes");
  await code.command("Debug: Stop");
  await code.sees(".banner", "ended", view);
  await code.command("Debug: Start Debugging");
  await code.sees(".comparison", "not compared", view);
  await code.sees(".readout", /^\[4095\] = 0$/, view);
}

async function workItems(code, { configure }) {
  await configure({ program: "sim", name: "work-items", workItem: [2, 1] });
  await breakAt(code, "sim.cl", "out[at] +=");
  await code.press("F5");
  await seesInline(code, "256/256  at = 66");
  await seesInline(code, "64/256  v = (11, 2, 66, 4)");
  await code.expand("Work-Items");
  await code.sees(".monaco-list-row", /0,0 to 1,1\s*18 finished/);
  await code.sees(".monaco-list-row", /3,1 to 15,15\s*237 not started/);
  await code.commandOnceEnabled("clgdb: Go to Work-Item");
  await code.choose("9,1");
  await seesInline(code, "256/256  at = 73");
  await seesInline(code, "64/256");
  await code.sees(".debug-call-stack .thread", "work-item 9,1");
  assert.equal(await code.page.locator(".debug-call-stack .monaco-list-row.selected", { hasNotText: "sim.cl" }).count(), 0);
  assert.equal(await code.page.locator(".debug-call-stack .thread", { hasText: "work-item" }).count(), 1);
  assert.equal(await code.page.locator(".monaco-editor .codicon-debug-stackframe, .monaco-editor .codicon-debug-stackframe-focused").count(), 1);
  await (await code.sees(".debug-variables .monaco-list-row", /^\s*v\b.*73/)).click();
  await code.sees(".debug-variables .monaco-list-row", /^\s*z\b.*73/);
  await pointAt(code, "sim.cl", "out[at] +=", "v.w");
  await code.command("Debug: Show Hover");
  await code.sees(".debug-hover-widget .value", /^4$/);
  await code.picture("work-items");
}

/** One click turns kernel checks on, and a run without them leaves their findings. */
async function checks(code, { configure }) {
  await configure({ program: "particles", name: "checks" });
  await code.open("particles.cl", 1);
  await (await code.sees(".statusbar-item", "Kernel checks off")).click();
  await code.sees(".statusbar-item", "Kernel checks on");
  await code.press("F5");
  await code.sees(".exception-widget", "out-of-bounds");
  await (await code.sees(".statusbar-item", "Kernel checks on")).click();
  await code.sees(".statusbar-item", "Kernel checks off");
  await code.endSession();
  await breakAt(code, "particles.c", "close_setup");
  await code.press("F5");
  await standsAt(code, "particles.c", "close_setup");
  await code.endSession();
  await code.open("particles.cl", 1);
  await code.picture("checks");
  await code.sees(".squiggly-error");
}

/** Before any run: a missing header, options from the settings, and the user's own names. */
async function options(code, { configure }) {
  await configure({ program: "sim" });
  await code.open("fresh.cl", 1);
  await code.press("Control+Shift+M");
  await code.sees(".markers-panel .monaco-list-row", "expected expression");
  const doubt = await code.sees(".markers-panel .monaco-list-row", "are not checked");
  await code.picture("options");
  await configure({ program: "sim" }, { "clgdb.buildOptions": "-D N=1", "clgdb.includePath": ["include"] });
  await doubt.waitFor({ state: "hidden" });
  await code.command("View: Toggle Panel Visibility");
  await pointAt(code, "sim.cl", "out[at] +=", "pace");
  await code.command("Show or Focus Hover");
  await code.sees(".monaco-hover", "How far a cell moves");
  await code.press("Escape", "F12");
  await code.sees(".statusbar-item", `Ln ${lineOf("sim.cl", "float pace")},`);
}

/** With no launch.json the choice is remembered, and an old build is not passed off as the edited file. */
async function oldBuild(code, { configure, folder }) {
  await configure(null);
  await code.open("blur.c", 1);
  await code.command("clgdb: Choose the Program");
  await code.choose("blur");
  const { mtime } = fs.statSync(`${folder}/blur.c`);
  fs.utimesSync(`${folder}/blur.c`, new Date(), new Date());
  await code.press("F5");
  await code.sees(".notification-list-item", "blur is an old build");
  await code.sees(".view-line", /as.it.was.when.the.program.was.built/);
  await code.sees(".exception-widget", "CL_INVALID_WORK_GROUP_SIZE");
  await code.picture("old-build");
  fs.utimesSync(`${folder}/blur.c`, mtime, mtime);
  await code.command("Notifications: Clear All Notifications");
}

async function bare(code, { configure }) {
  await configure({ program: "bare" });
  await code.command("Debug: Start Debugging");
  await code.sees(".view-line", /Build.it.with.-g/);
  await code.sees(".exception-widget", "CL_INVALID_WORK_GROUP_SIZE");
  await code.picture("bare");
}

/** F5 in a script with no launch.json, its failing call, and a pause in its hung kernel. */
async function python(code, { configure }) {
  await configure(null, withPyOpenCl());
  await code.open("script.py", 1);
  await code.press("F5");
  await code.sees(".exception-widget", "CL_INVALID_WORK_GROUP_SIZE");
  await standsAt(code, "script.py", "(3,)");
  await code.picture("python");
  const pauseUntil = async (selector, text) => {
    const goal = code.page.locator(selector, { hasText: text }).first();
    for (let turn = 0; turn < 10 && !(await goal.isVisible()); turn++) {
      await code.command("Debug: Continue");
      await code.page.waitForTimeout(2000);
      await code.command("Debug: Pause");
      await goal.waitFor({ timeout: 3000 }).catch(() => undefined);
    }
    return code.sees(selector, text);
  };
  const button = await pauseUntil(".notification-list-item .monaco-button", "Run Again on the Engine");
  await code.picture("paused-outside");
  await button.click();
  await code.sees(".exception-widget", "CL_INVALID_WORK_GROUP_SIZE");
  await pauseUntil(".debug-call-stack .stack-frame", "script.cl");
}

/** The snippet runs the open file, which under the lens is the kernel. */
async function pythonLens(code, { configure }) {
  await configure({ name: "snippet", program: "${file}" }, withPyOpenCl());
  await code.open("script.cl", 1);
  await (await code.sees(".codelens-decoration a", "Debug this kernel")).click();
  const [picker, error] = [".quick-input-list .monaco-list-row", ".exception-widget"];
  await code.sees(`${picker}, ${error}`, /script\.py|CL_INVALID/);
  if (await code.page.locator(picker).first().isVisible()) await code.choose("script.py");
  await code.sees(error);
  await code.command("Debug: Continue");
  await standsAt(code, "script.cl", "while");
}

/** The dialog reads a folder after each change, and takes no answer meanwhile. */
async function chooseFile(code, title, file) {
  await code.sees(".quick-input-title", title);
  await code.page.waitForTimeout(1000);
  await (await code.sees(".quick-input-box input")).fill(file);
  await code.page.waitForTimeout(1000);
  await code.press("Enter");
  await code.page.waitForTimeout(1000);
}

/** From a cell to the launch that wrote it, an edit that takes effect, and two recordings. */
async function history(code, { configure, run, folder }) {
  const record = (name) => once(run("--record", name, "--", "./sim"), "exit");
  const kernel = fs.readFileSync(`${folder}/sim.cl`);
  await record("good");
  await configure({ program: "sim", name: "history" });
  await breakAt(code, "sim.c", "clReleaseKernel");
  await code.press("F5");
  await standsAt(code, "sim.c", "clReleaseKernel");
  await code.expand("Launches");
  await (await code.sees(".monaco-list-row", /3: launch 2 of sim\s*changed out/)).click();
  await (await code.sees(".monaco-list-row", "out after")).click();
  const view = await code.view("out@3+");
  await code.sees(".comparison", "4094 changed by the launch", view);
  await view.getByLabel("Go to").fill("71");
  await code.press("Enter");
  await view.getByRole("button", { name: "Export" }).click();
  await chooseFile(code, "Export", `${folder}/out.csv`);
  await view.getByRole("button", { name: "Who wrote this?" }).click();
  await code.sees(".quick-input-list .monaco-list-row", "Written by work-item (7,1) of command 3");
  await code.picture("origin");
  await code.choose("From out@3[71] = 288");
  await code.sees(".quick-input-list .monaco-list-row", "of command 2");
  await code.choose("Stop there");
  await standsAt(code, "sim.cl", "out[at] +=");
  assert.match(fs.readFileSync(`${folder}/out.csv`, "utf8"), /\b576\b/);
  await pointAt(code, "sim.cl", "(1, 2, at, 4)", "4);");
  await code.page.keyboard.type("1");
  await code.press("Control+s");
  await code.sees(".debug-variables .monaco-list-row", /^\s*v\b.*71, 14/);
  await code.endSession();
  await record("bad");
  fs.writeFileSync(`${folder}/sim.cl`, kernel);
  await code.command("clgdb: Compare Two Recordings");
  await chooseFile(code, "The first run", `${folder}/good/1.clrec`);
  await chooseFile(code, "to compare it with", `${folder}/bad/1.clrec`);
  await code.sees(".modified .view-line", /v\s=\s\(1,\s2,\s1,\s14\)/);
  await code.picture("recordings");
}

export const EVERYDAY = { changes, history, workItems, checks, options, oldBuild, bare, python, pythonLens };
