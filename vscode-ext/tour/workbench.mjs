// Real VS Code with the packaged extension: code-server on loopback, in Chromium without a window.
import { execFileSync, spawn } from "node:child_process";
import * as fs from "node:fs";
import process from "node:process";
import { chromium } from "playwright-core";

const PATIENCE_MS = 60_000;
const SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "editor.stickyScroll.enabled": false,
  "debug.toolBarLocation": "commandCenter",
  "debug.internalConsoleOptions": "neverOpen",
  "extensions.ignoreRecommendations": true,
  "editor.fontSize": 13,
  "files.autoSave": "off",
  "git.enabled": false,
};
const QUIET = ["telemetry", "update-check", "workspace-trust", "proxy", "getting-started-override"];

export class Workbench {
  constructor(scratch, pictures) {
    Object.assign(this, { scratch, pictures });
  }

  async start({ codeServer, browser, extension, folder }) {
    const { scratch } = this;
    fs.mkdirSync(`${scratch}/data/User`, { recursive: true });
    fs.writeFileSync(`${scratch}/data/User/settings.json`, JSON.stringify(SETTINGS));
    const env = (this.env = { ...process.env, EXTENSIONS_GALLERY: "{}", XDG_CONFIG_HOME: scratch, XDG_CACHE_HOME: scratch });
    const folders = ["--user-data-dir", `${scratch}/data`, "--extensions-dir", `${scratch}/extensions`];
    execFileSync(codeServer, [...folders, "--install-extension", extension], { env });
    const options = ["--bind-addr", "127.0.0.1:0", "--auth", "none", ...QUIET.map((it) => `--disable-${it}`)];
    this.server = spawn(codeServer, [...folders, ...options], { env, detached: true, stdio: ["ignore", "pipe", "inherit"] });
    const address = new Promise((resolve, reject) => {
      this.server.stdout.on("data", (said) => String(said).match(/http:\/\/127[\d.:]+/)?.forEach(resolve));
      this.server.on("exit", () => reject(new Error("code-server ended")));
    });
    this.browser = await chromium.launch({ executablePath: browser, ignoreDefaultArgs: ["--hide-scrollbars"], timeout: PATIENCE_MS });
    this.page = await this.browser.newPage({ viewport: { width: 1440, height: 810 } });
    this.page.setDefaultTimeout(PATIENCE_MS);
    await this.page.route((url) => url.protocol.startsWith("http") && !this.isLocal(url), (route) => route.abort());
    await this.page.goto(`${await address}/?folder=${encodeURIComponent(folder)}`, { timeout: 3 * PATIENCE_MS });
    await this.sees(".explorer-item");
  }

  /** A webview's files have addresses that its service worker answers. */
  isLocal({ hostname }) {
    return hostname === "127.0.0.1" || hostname.includes("vscode-resource");
  }

  async sees(selector, hasText, within = this.page) {
    const found = within.locator(selector, { hasText }).locator("visible=true").first();
    await found.waitFor();
    return found;
  }

  /** Types in the quick input that is open, and takes the row with this text. */
  async choose(typed, row = typed) {
    await (await this.sees(".quick-input-box input")).fill(typed);
    if (row) await this.sees(".quick-input-list .monaco-list-row.focused", row);
    await this.page.keyboard.press("Enter");
  }

  async command(title) {
    await this.page.keyboard.press("F1");
    await (await this.sees(".quick-input-box input")).fill(`>${title}`);
    await (await this.sees(".quick-input-list .label-name", new RegExp(`^${title}(\\.{3})?$`))).click();
    await this.page.mouse.move(20, 500);
  }

  /** For a command that comes a moment after a stop. */
  async commandOnceEnabled(title) {
    await this.sees(".pane-header .title", "OpenCL Objects");
    await this.page.waitForTimeout(1000);
    await this.command(title);
  }

  /** Opens a pane of the side bar. */
  async expand(title) {
    const header = await this.sees(".pane-header", title);
    if ((await header.getAttribute("aria-expanded")) !== "true") await header.locator(".title").click();
  }

  async open(file, line, column = 1) {
    await this.page.keyboard.press("F1");
    await (await this.sees(".quick-input-box input")).fill(`${file}:${line}:${column}`);
    await (await this.sees(".quick-input-list .label-name", new RegExp(`^${file}(:\\d+)*$`))).click();
    await this.sees(".statusbar-item", `Ln ${line}, Col ${column}`);
    await this.page.mouse.move(20, 500);
  }

  /** The page of the view whose heading has this text. */
  async view(heading) {
    for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await this.page.waitForTimeout(300)) {
      for (const frame of this.page.frames().slice(1)) {
        if (await frame.locator("h1", { hasText: heading }).count().catch(() => 0)) return frame;
      }
    }
    throw new Error(`no view has the heading ${heading}`);
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  async endSession() {
    await this.press("Escape", "Shift+F5");
    await this.page.locator(".codicon-debug-restart").locator("visible=true").first().waitFor({ state: "hidden" });
  }

  /** Ends the debug session, if there is one, and leaves no editor and no breakpoint. */
  async tidy() {
    await this.endSession();
    for (const title of ["Remove All Breakpoints", "View: Close All Editors"]) await this.command(title);
  }

  async picture(name) {
    await this.page.waitForTimeout(1000);
    await this.page.screenshot({ path: `${this.pictures}/${name}.png` });
    process.stdout.write(`${this.pictures}/${name}.png\n`);
  }

  async stop() {
    await this.browser?.close();
    if (this.server?.exitCode === null) process.kill(-this.server.pid);
  }
}
