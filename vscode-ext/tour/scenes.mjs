// What a user does on the tour, in order, and what each step must show.
import * as fs from "node:fs";

const lineOf = (file, text) => fs.readFileSync(`examples/${file}`, "utf8").split("\n").findIndex((it) => it.includes(text)) + 1;

const standsAt = (code, file, text) => code.sees(".debug-call-stack .stack-frame", new RegExp(`${file}\\s*${lineOf(file, text)}(\\D|$)`));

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
  await code.command("View: Close All Editors");
}

async function largeBuffer(code, { configure }) {
  configure({ "workbench.colorTheme": "Default Light Modern" }, "large");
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
  await code.command("Debug: Stop");
  await code.command("View: Close All Editors");
}

async function lens(code, { configure }) {
  configure({}, "softmax");
  await code.open("softmax.cl", 1);
  await (await code.sees(".codelens-decoration a", "Debug this kernel")).click();
  await code.sees(".debug-call-stack .stack-frame", "sharpen");
  await code.command("Debug: Stop");
}

async function missing(code, { configure }) {
  configure({ "clgdb.path": "no-such-clgdb" }, "blur");
  await code.sees(".notification-list-item", "cargo build --release");
  await code.picture("missing");
}

export const SCENES = [editing, error, kernel, group, buffer, largeBuffer, lens, missing];
