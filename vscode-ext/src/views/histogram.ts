// A buffer's histogram and its main figures.
import type { Summary } from "../common/protocol";
import { brief } from "../common/values";
import { element } from "./page";

export function histogram(summary: Summary, of: string): HTMLElement[] {
  const tallest = Math.max(1, ...summary.histogram.map((bin) => bin.count));
  const bars = summary.histogram.map(({ from, to, count }) => {
    const title = `${from === to ? brief(from) : `${brief(from)} to ${brief(to)}`}: ${count}`;
    const bar = element("div", { className: "bar" });
    bar.style.height = count === 0 ? "0" : `max(2px, ${(100 * count) / tallest}%)`;
    return element("div", { className: "bin", role: "img", title, ariaLabel: title }, bar);
  });
  const text = (figure: number | null) => (figure === null ? "none" : brief(figure));
  const figure = (label: string, shown: string, className = "") => element("span", { className }, `${label} ${shown}`);
  const counted = (label: string, count: number) => (count > 0 ? [figure(label, String(count), "nonfinite")] : []);
  const others = [figure("mean", text(summary.mean)), figure("zeros", String(summary.zeros))];
  return [
    element("div", { className: "bars", role: "group", ariaLabel: "Histogram" }, ...bars),
    element("div", { className: "scale" }, figure("min", text(summary.min)), of, figure("max", text(summary.max))),
    element("div", { className: "figures" }, ...others, ...counted("NaN", summary.nan), ...counted("inf", summary.inf)),
  ];
}
