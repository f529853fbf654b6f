// Line charts, as SVG.
import {draw} from "./dom.js";

/**
 * `share` says where a value lies between the first tick and the last.
 * @typedef {{ticks: number[], share: (value: number) => number, peak?: number | false}} Scale
 */
/** @typedef {{age_ms: number} & Record<string, number | null>} Sample */

export const FRESH_MS = 3000;

/**
 * @param {number[]} values
 * @param {number[]} recent
 * @returns {Scale}
 */
export function linearScale(values, recent) {
  const [highest = 0, , third = highest] = values.sort((a, b) => b - a);
  const top = Math.max(highest > 4 * third ? third : highest, ...recent, 10); // an old spike would flatten the rest
  const power = 10 ** Math.floor(Math.log10(top));
  const most = ([1, 2, 3, 4, 6, 8].find(step => step * power >= top) ?? 10) * power;
  return {ticks: [0, most / 2, most], share: value => Math.min(value / most, 1), peak: highest > most && highest};
}

/**
 * @param {number[]} values
 * @returns {Scale}
 */
export function logScale(values) {
  const low = Math.floor(Math.log10(Math.min(0.1, ...values)));
  const step = Math.ceil((Math.log10(Math.max(1, ...values)) - low) / 2);
  return {ticks: [0, 1, 2].map(i => 10 ** (low + i * step)), share: value => (Math.log10(value) - low) / 2 / step};
}

/**
 * The contents of a chart of the last few minutes.
 * @param {{width: number, height: number}} box
 * @param {Sample[]} samples oldest first
 * @param {string[][]} series each a key and a tone
 * @param {(value: number) => string} label
 * @param {(values: number[], recent: number[]) => Scale} scaleOf
 */
export function timeChart({width, height}, samples, series, label, scaleOf) {
  const [left, right, top, bottom] = [52, width - 4, 8, height - 20];
  const span = Math.min(Math.max(Math.ceil((samples[0]?.age_ms ?? 0) / 6e4), 1), 5) * 6e4;
  const shown = samples.filter(sample => sample.age_ms <= span);
  /** @param {Sample[]} some */
  const valuesOf = some => some.flatMap(sample => series.flatMap(([key]) => sample[key] || []));
  const scale = scaleOf(valuesOf(shown), valuesOf(shown.slice(-10)));
  /** @param {number} value */
  const y = value => bottom - (bottom - top) * scale.share(value);
  /** @param {string} key */
  const line = key =>
    shown
      .map(({age_ms: age, [key]: value}, i) => {
        if (value === null) return "";
        const joins = i > 0 && shown[i - 1][key] !== null && shown[i - 1].age_ms - age < FRESH_MS;
        return `${joins ? "L" : "M"}${(right - ((right - left) * age) / span).toFixed(1)} ${y(value).toFixed(1)}h0`;
      })
      .join("");
  return [
    ...scale.ticks.flatMap(value => [
      draw("line", {x1: left, x2: right, y1: y(value), y2: y(value)}),
      draw("text", {x: left - 8, y: y(value) + 4, "text-anchor": "end"}, value ? label(value) : "0"),
    ]),
    draw("text", {x: left, y: height - 3}, `${span / 6e4} min ago`),
    draw(
      "text",
      {x: (left + right) / 2, y: height - 3, "text-anchor": "middle"},
      scale.peak ? `peak ${label(scale.peak)}` : "",
    ),
    draw("text", {x: right, y: height - 3, "text-anchor": "end"}, "now"),
    ...series.map(([key, tone]) => draw("path", {class: tone, "data-series": key, d: line(key)})),
  ];
}

/**
 * The best rank is at the top.
 * @param {number[]} ranks two or more, oldest first
 */
export function rankChart(ranks) {
  const [best, worst] = [Math.min(...ranks), Math.max(...ranks)];
  const points = ranks.map(
    (rank, i) => `${(100 * i) / (ranks.length - 1)} ${5 + (90 * (rank - best)) / (worst - best || 1)}`,
  );
  return draw(
    "svg",
    {
      class: "trend",
      viewBox: "0 0 100 100",
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `Rank by period, oldest first: ${ranks.join(", ")}`,
    },
    draw("path", {class: "hot", d: `M${points.join("L")}`}),
  );
}
