// What a user does on the tour, in order, and what each step must show.
/* global document, performance, KeyboardEvent, requestAnimationFrame, setTimeout -- in the page */
import assert from "node:assert/strict";
import { once } from "node:events";
import * as fs from "node:fs";
import process from "node:process";

import { EVERYDAY } from "./everyday.mjs";
import { lineOf, standsAt } from "./places.mjs";

async function editing(code) {
  await code.open("blur.cl", lineOf("blur.cl", "float sum"));
  await code.sees(".codelens-decoration", "Debug this kernel");
  await code.page.keyboard.type("nope; ");
  await code.sees(".squiggly-error");
  await (await code.sees(".view-line span span", /^\s*clamp$/)).hover();
  await code.sees(".monaco-hover", "minval");
  await code.picture("editing");
  await code.command("File: Revert File");
}

async function error(code) {
  await code.open("blur.cl", lineOf("blur.cl", "barrier("));
  await code.page.keyboard.press("F9");
  await code.command("Debug: Start Debugging");
  await code.sees(".exception-widget", "CL_INVALID_WORK_GROUP_SIZE");
  await code.page.keyboard.press("Control+Shift+M");
  await code.sees(".markers-panel .monaco-list-row", "api-error");
  for (const pane of ["Watch", "Breakpoints", "OpenCL Objects"]) await (await code.sees(".pane-header .title", pane)).click();
  await code.sees(".monaco-list-row", "Buffers");
  await code.picture("error");
  await code.command("View: Toggle Panel Visibility");
}

async function kernel(code) {
  await code.command("Debug: Continue");
  await standsAt(code, "blur.cl", "barrier(");
  await code.sees(".statusbar-item", "Work-item 0,0");
  await code.page.keyboard.press("F10");
  await standsAt(code, "blur.cl", "float sum");
  await code.command("clgdb: Go to Work-Item");
  await code.sees(".quick-input-list", "in focus");
  await code.picture("picker");
  await code.choose("59,37");
  await code.sees(".statusbar-item", "Work-item 59,37");
  await code.sees(".debug-variables .monaco-list-row", /here.*59, 37/);
}

async function group(code) {
  await code.open("blur.cl", lineOf("blur.cl", "sum / 9"));
  await code.command("Debug: Run to Cursor");
  await standsAt(code, "blur.cl", "sum / 9");
  await code.command("clgdb: View Across the Work-Group");
  await code.choose("sum", "");
  const view = await code.view("sum");
  await code.sees(".readout", "Work-item 59,37: 54", view);
  await code.picture("group");
  await code.command("View: Close Editor");
}

async function buffer(code) {
  await code.command("clgdb: View Buffer");
  await code.choose("buffer#2");
  const view = await code.view("blur.dst");
  await view.getByLabel("Go to").fill("59,37");
  await code.page.keyboard.press("Enter");
  await code.sees(".readout", /\[2427\] = [-\d]/, view);
  await code.sees(".bin", "", view);
  await code.command("Debug: Step Over");
  await code.sees(".readout", "[2427] = 6, was", view);
  await code.picture("buffer");
  await code.command("Debug: Stop");
  await code.sees(".banner", "ended", view);
}

async function blur(code, { configure }) {
  await configure({ program: "blur" });
  for (const part of [error, kernel, group, buffer]) await part(code);
}

/** In the page itself: from a key that jumps to unread elements, until they are drawn. */
async function timeJumps(view) {
  const times = await view.evaluate(async () => {
    const [box, grid] = ["[placeholder^=index]", ".grid"].map((it) => document.querySelector(it));
    const taken = [];
    for (let turn = 1; turn <= 21; turn++) {
      box.value = turn * 3_000_017;
      const start = performance.now();
      box.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
      do await new Promise(requestAnimationFrame);
      while (grid.textContent.includes("…"));
      taken.push(Math.round(performance.now() - start));
      await new Promise((resolve) => setTimeout(resolve, 500));
    }
    return taken.sort((a, b) => a - b);
  });
  process.stdout.write(`a jump in 256 MiB: median ${times[10]} ms, at most ${times[20]} ms\n`);
}

async function large(code, { configure }) {
  await configure({ program: "large" }, { "workbench.colorTheme": "Default Light Modern" });
  await code.open("large.c", 1);
  await code.command("Debug: Start Debugging");
  await code.sees(".exception-widget");
  await code.command("clgdb: View Buffer");
  await code.choose("buffer#1");
  const view = await code.view("buffer#1");
  await view.getByLabel("Type").fill("float");
  await view.getByLabel("Row").fill("8192");
  await code.page.keyboard.press("Tab");
  await code.sees("h1", "67108864 × float", view);
  await timeJumps(view);
  await view.getByRole("button", { name: "Next NaN" }).click();
  await code.sees(".readout", "[50000000] = nan", view);
  await view.getByLabel("Chart the whole buffer").check();
  await view.locator(".notes", { hasText: "the charts show" }).waitFor({ state: "hidden" });
  await code.sees(".figures", "NaN 1", view);
  await code.picture("large-buffer");
  await view.getByLabel("Type").fill("<b>bold</b>");
  await code.page.keyboard.press("Tab");
  await code.sees(".banner", "<b>", view);

  await code.command("clgdb: View Buffer");
  await code.choose("image#1");
  await code.sees(".map figcaption", "is black", await code.view("image#1"));
  await code.picture("image");
}

/** A buffer of structs, in high contrast, and without the mouse. */
async function keyboard(code, { configure }) {
  await configure({ program: "particles", workItem: [999] }, { "workbench.colorTheme": "Default High Contrast" });
  await code.open("particles.cl", 12);
  await code.press("F9", "F5");
  await code.sees(".statusbar-item", "Work-item 999");
  await code.press("F1");
  await code.choose(">clgdb: View Buffer", "View Buffer");
  await code.choose("buffer#1");
  const view = await code.view("drift.all");
  await code.sees(".readout", "[0] = {at = (nan, -0), mass = 0, tag = 18446744073709551615}", view);
  await code.press("ArrowDown");
  await code.sees(".readout", "[1] = {at = (2, -0), mass = 1, tag = 18446744073709551614}", view);
  await code.press("Shift+Tab", "Enter");
  await code.sees(".readout", "[280] = {at = (nan", view);
  await code.press("Shift+Tab", "Shift+Tab", "ArrowDown", "ArrowDown");
  await code.sees(".histogram", "mass", view);
  await code.press("Tab", "Tab", "Tab", "Control+End");
  await code.sees(".readout", "[999] = {at = (39, -0)", view);
  await code.press("F10");
  await code.sees(".readout", /\[999\] = \{at = \(46.8, .*, was \{at = \(39, /, view);
  await code.picture("keyboard");
}

/** What a run in a terminal leaves for the editor: its findings, and a launch to replay. */
async function replay(code, { configure, run, folder }) {
  assert.deepEqual(await once(run("--capture", "saved", "--", "./particles"), "exit"), [66, null]);
  await configure({ replay: `saved/${fs.readdirSync(`${folder}/saved`)[0]}` });
  await code.open("particles.cl", 8);
  await code.sees(".squiggly-error");
  await (await code.sees(".view-line span span", /^\s*particle\s*;?\s*$/)).hover();
  await code.sees(".monaco-hover", /24 bytes.*padding/s);
  await code.picture("last-run");
  await code.press("F5");
  await code.sees(".statusbar-item", "Work-item 0");
  await code.command("Debug: Continue");
  await code.sees(".exception-widget", "out-of-bounds");
  await code.sees(".statusbar-item", "Work-item 1000");
  await code.picture("replay");
}

async function attach(code, { configure, run, folder }) {
  const running = run("--", "./particles", "go");
  try {
    await once(running.stdout, "data");
    await configure({ request: "attach" });
    await code.command("Debug: Start Debugging");
    await code.choose("particles go");
    await code.sees(".debug-call-stack .thread", /particles.*Running/i);
    fs.writeFileSync(`${folder}/go`, "");
    await code.sees(".exception-widget", "out-of-bounds");
  } finally {
    running.kill();
  }
}

async function lens(code, { configure }) {
  await configure({ program: "softmax" });
  await code.open("softmax.cl", 1);
  await (await code.sees(".codelens-decoration a", "Debug this kernel")).click();
  await code.sees(".debug-call-stack .stack-frame", "sharpen");
}

/** F5 in a C file, with no launch.json. */
async function unconfigured(code, { configure }) {
  await configure(null);
  await code.open("blur.c", 1);
  await code.press("F5");
  await code.sees(".quick-input-list", "Another program");
  await code.picture("unconfigured");
  await code.choose("blur");
  await code.sees(".exception-widget", "CL_INVALID_WORK_GROUP_SIZE");
}

async function missing(code, { configure }) {
  await configure({ program: "blur" }, { "clgdb.path": "no-such-clgdb" });
  await code.open("blur.cl", 1);
  await code.sees(".notification-list-item", "cargo build --release");
  await code.picture("missing");
}

export const SCENES = { editing, blur, large, keyboard, replay, attach, lens, unconfigured, ...EVERYDAY, missing };
