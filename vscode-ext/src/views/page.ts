// What each view needs: elements that hold only text, and the line to the extension.
import { type Answers, type DebuggeeState, type Question, reason, type ToView } from "../common/messages";

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function labelled(label: string, control: HTMLElement): HTMLElement {
  return element("label", {}, label, control);
}

export function key(className: string, meaning: string, title = ""): HTMLElement {
  return element("span", { className: "key", title }, element("span", { className: `swatch ${className}` }), meaning);
}

const extension = acquireVsCodeApi();
const waiting = new Map<number, { resolve(answer: unknown): void; reject(why: Error): void }>();
let asked = 0;

export function ask<Questions>(): Answers<Questions> {
  const question = (name: string, given: unknown[]) =>
    new Promise((resolve, reject) => {
      waiting.set(++asked, { resolve, reject });
      extension.postMessage({ number: asked, name, given } satisfies Question);
    });
  const get = (_: object, name: string) => (...given: unknown[]) => question(name, given);
  return new Proxy({}, { get }) as Answers<Questions>;
}

export const banner = element("div", { className: "banner", role: "status" });
export let debuggee: DebuggeeState = { phase: "running" };

const PHASES = {
  running: "The program is running. These values are from its last stop.",
  ended: "The session has ended. These values are from its last stop, and this view will follow the next run.",
  stopped: "",
};

/** Says why the values in view are not the present ones. With no reason, they are. */
export function setStale(why: string): void {
  banner.textContent = why;
  document.body.classList.toggle("stale", why !== "");
}

/** Makes `work` run one at a time while the program is stopped. Calls in the meantime become one more. */
export function oneAtATime(work: () => Promise<void>): () => void {
  let [isBusy, isWanted] = [false, false];
  const run = async () => {
    isBusy = true;
    while (isWanted && debuggee.phase === "stopped") {
      isWanted = false;
      // A failure is out of date if the program has moved meanwhile, and the work is then done again.
      const asked = debuggee;
      await work().catch((why) => (asked === debuggee || !isWanted) && setStale(PHASES[debuggee.phase] || reason(why)));
    }
    isBusy = false;
  };
  return () => {
    isWanted = true;
    if (!isBusy) void run();
  };
}

/** Calls `refresh` at each stop, and whenever else the values may have changed. */
export function start(refresh: () => void): void {
  window.addEventListener("message", ({ data }: MessageEvent<ToView>) => {
    if ("phase" in data) {
      debuggee = data;
      if (data.phase === "stopped") refresh();
      else setStale(PHASES[data.phase]);
      return;
    }
    const asker = waiting.get(data.number);
    waiting.delete(data.number);
    if (data.error === undefined) asker?.resolve(data.answer);
    else asker?.reject(new Error(data.error));
  });
  extension.postMessage("ready");
}
