// The curves and paired differences of the systems that a reader picks.
"use strict";

const section = document.querySelector("#compare");
const part = (name) => section.querySelector(`.${name}`);
const options = [...part("add").options].slice(1);
const loaded = new Map();
const asked = settings.get("show")?.split(",") ?? options.slice(0, 3).map((option) => option.value);
const picked = new Set(asked.filter((id) => options.some((option) => option.value === id)));
const NORMAL = 1.959964;
const MOST_FOR_ALL_PAIRS = 6;
let pointAt = () => {};

// Abramowitz and Stegun, 26.2.23 and 7.1.26.
function probit(p) {
  const t = Math.sqrt(-2 * Math.log(Math.max(Math.min(p, 1 - p), 1e-12)));
  const z = t - (2.515517 + 0.802853 * t + 0.010328 * t * t) / (1 + 1.432788 * t + 0.189269 * t * t + 0.001308 * t ** 3);
  return p < 0.5 ? -z : z;
}

function bothTails(z) {
  const t = 1 / (1 + 0.3275911 * (z / Math.SQRT2));
  const terms = [1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592];
  return terms.reduce((sum, term) => (sum + term) * t, 0) * Math.exp((-z * z) / 2);
}

// As biobench.difference, which a test compares it with: there are too many pairs to store.
function difference(first, second) {
  const value = first.value - second.value;
  if (first.stretch === null) return { value };
  const noise = first.draws.map((own, at) => Math.abs(own - first.value - (second.draws[at] - second.value))).sort();
  const spread = Math.sqrt(noise.reduce((sum, each) => sum + each * each, 0) / noise.length);
  const scaled = noise.map((each) => each / Math.max(spread, 1e-6));
  const error = Math.hypot(first.stretch * spread, 1 / first.trials);
  const at = 0.95 * (scaled.length - 1);
  const band = scaled[Math.floor(at)] + (at % 1) * (scaled[Math.ceil(at)] - scaled[Math.floor(at)]);
  const half = Math.max(band, NORMAL) * error;
  const lead = Math.abs(value) / error;
  const p = Math.max((1 + scaled.filter((each) => each >= lead).length) / (1 + scaled.length), bothTails(lead));
  return { value, low: value - half, high: value + half, p };
}

function percent(rate) {
  return String(Number((100 * rate).toPrecision(3)));
}

function lowest(results, name) {
  return Math.min(0.05, ...results.map((result) => Math.min(...result[name].filter((rate) => rate > 0))));
}

// Each axis has a title, its ends, ticks, a scale, and a way to write a value.
function axesOf(kind, results) {
  const rate = (title, ends, ticks, scale) => ({ title: `${title} (%)`, ends, ticks, scale, write: percent });
  const decades = [...Array(10).keys()].map((power) => 10 ** (power - 9));
  const even = (from) => {
    const step = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2].find((each) => (1 - from) / each <= 6);
    const count = Math.ceil((1 - from) / step - 1e-9);
    return [[1 - (count + 0.1) * step, 1 + 0.1 * step], [...Array(count + 1).keys()].map((at) => 1 - at * step), (x) => x];
  };
  if (kind === "cmc") {
    const ranks = Math.max(2, ...results.map((result) => result.cmc.length));
    return {
      x: { title: "Rank", ends: [1, ranks], ticks: ranks > 10 ? [1, 5, 10, 20, 30, 40, 50] : [1, 2, 3, 4, 5, 6, 7, 8, 9, 10], scale: (x) => x, write: String },
      y: rate("Probes found", ...even(Math.min(0.99, ...results.map((result) => result.cmc[0])))),
      points: (result) => result.cmc.map((found, at) => [at + 1, found]),
    };
  }
  const least = lowest(results, "fmr");
  if (kind === "roc") {
    const shown = results.flatMap((result) => result.fnmr.filter((_, at) => result.fmr[at] >= least));
    return {
      x: rate("False match rate", [least, 1], decades, (x) => Math.log(Math.max(x, 1e-12))),
      y: rate("True accept rate", ...even(1 - shown.reduce((a, b) => Math.max(a, b), 0.01))),
      points: (result) => result.fmr.map((fmr, at) => [fmr, 1 - result.fnmr[at]]).reverse(),
    };
  }
  const ticks = [...decades.slice(0, 8), 0.05, 0.2, 0.5, 0.8, 0.95];
  return {
    x: rate("False match rate", [0.7 * least, 0.97], ticks, probit),
    y: rate("False non-match rate", [0.7 * lowest(results, "fnmr"), 0.97], ticks, probit),
    points: (result) => result.fmr.map((fmr, at) => [fmr, result.fnmr[at]]).reverse(),
  };
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function stroke(result) {
  const dashes = result.dashes.map((length) => 2.2 * length).join(" ") || "none";
  return { fill: "none", stroke: result.colour, "stroke-width": 2.2, "stroke-dasharray": dashes };
}

function swatch(result) {
  return shape("svg", { width: 30, height: 10, "aria-hidden": true }, shape("path", { d: "M0 5H30", ...stroke(result) }));
}

function drawChart(results) {
  const { x, y, points } = axesOf(part("kind").value, results);
  const width = part("chart").clientWidth;
  const height = Math.min(520, 0.95 * width);
  const box = { left: 52, right: width - 14, top: 8, bottom: height - 44 };
  const place = (axis, from, to) => (value) => {
    const [low, high] = axis.ends.map(axis.scale);
    return from + ((to - from) * (axis.scale(value) - low)) / (high - low);
  };
  const across = place(x, box.left, box.right);
  const down = place(y, box.bottom, box.top);
  const inside = (axis) => axis.ticks.filter((tick) => tick >= axis.ends[0] && tick <= axis.ends[1]);
  const text = (content, attributes) => shape("text", { fill: "currentColor", "text-anchor": "middle", ...attributes }, content);
  const grid = (d) => shape("path", { d, stroke: "currentColor", "stroke-opacity": 0.15 });
  const frame = { x: box.left, y: box.top, width: box.right - box.left, height: box.bottom - box.top };
  const lines = results.map((result) => ({ result, points: points(result) }));
  const path = (line) => `M${line.points.map(([a, b]) => `${across(a).toFixed(1)} ${down(b).toFixed(1)}`).join("L")}`;
  const marks = shape("g", { class: "marks" });
  let last = -Infinity;
  const spaced = inside(x).filter((tick) => across(tick) - last > 44 && (last = across(tick)));
  const svg = shape(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, "font-size": 13, "font-family": "system-ui, sans-serif", "aria-hidden": true },
    shape("clipPath", { id: "inside-the-axes" }, shape("rect", frame)),
    ...spaced.flatMap((tick) => [grid(`M${across(tick)} ${box.top}V${box.bottom}`), text(x.write(tick), { x: across(tick), y: box.bottom + 17 })]),
    ...inside(y).flatMap((tick) => [grid(`M${box.left} ${down(tick)}H${box.right}`), text(y.write(tick), { x: box.left - 5, y: down(tick) + 4, "text-anchor": "end" })]),
    shape("path", { d: `M${box.left} ${box.top}V${box.bottom}H${box.right}`, fill: "none", stroke: "currentColor" }),
    text(x.title, { x: (box.left + box.right) / 2, y: height - 6 }),
    text(y.title, { transform: `translate(12 ${(box.top + box.bottom) / 2}) rotate(-90)` }),
    shape("g", { "clip-path": "url(#inside-the-axes)" }, ...lines.map((line) => shape("path", { d: path(line), ...stroke(line.result) }))),
    marks,
  );
  part("chart").replaceChildren(svg, part("reading"));

  // Each curve is read at its last measured point that is not right of the pointer.
  pointAt = (left) => {
    part("reading").hidden = left === null || !lines.length;
    marks.replaceChildren();
    if (part("reading").hidden) return;
    left = Math.max(box.left, Math.min(box.right, left));
    const read = lines.map((line) => [line.result, line.points.findLast(([a]) => across(a) <= left + 0.5) ?? line.points[0]]);
    marks.append(shape("path", { d: `M${left} ${box.top}V${box.bottom}`, stroke: "currentColor", "stroke-opacity": 0.5 }));
    for (const [result, [a, b]] of read.filter(([, [a, b]]) => across(a) >= box.left - 1 && down(b) <= box.bottom + 1 && down(b) >= box.top)) {
      marks.append(shape("circle", { cx: across(a), cy: down(b), r: 4, fill: result.colour }));
    }
    const cell = (tag, ...content) => element(tag, {}, ...content);
    const rows = read.map(([result, [a, b]]) => cell("tr", cell("th", swatch(result), result.name), cell("td", x.write(a)), cell("td", y.write(b))));
    part("reading").replaceChildren(cell("table", cell("tr", cell("th", "System"), cell("th", x.title), cell("th", y.title)), ...rows));
    part("reading").classList.toggle("left", left > width / 2);
    part("reading").dataset.at = left;
  };
}

function listDifferences(results) {
  const pairs = results.flatMap((first, at) => results.slice(at + 1).map((second) => [first, second]));
  const shown = results.length > MOST_FOR_ALL_PAIRS ? pairs.slice(0, results.length - 1) : pairs;
  const rows = shown.map(([first, second]) => {
    const { value, low, high, p } = difference(first, second);
    const signed = (each) => (each < 0 ? "−" : "+") + Math.abs(100 * each).toFixed(first.trials < 5000 ? 1 : 2);
    const interval = p === undefined ? [] : [" ", element("small", {}, `${signed(low)} to ${signed(high)}`)];
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, first.name, element("small", {}, " minus "), second.name),
      element("td", { className: "number" }, signed(value), ...interval),
      element("td", { className: "number" }, p === undefined ? "–" : p < 0.001 ? "<0.001" : p.toFixed(3)),
    );
  });
  part("paired").hidden = !rows.length;
  part("paired").querySelector("tbody").replaceChildren(...rows);
}

function shownResults() {
  return [...picked].filter((id) => loaded.get(id)).map((id) => loaded.get(id));
}

function draw() {
  for (const id of [...picked].filter((id) => !loaded.has(id))) {
    loaded.set(id, null);
    document.head.append(element("script", { src: `${section.dataset.curves}${id}.js` }));
  }
  const chips = shownResults().map((result) => {
    const button = element("button", { type: "button" }, swatch(result), result.name, element("span", { ariaHidden: "true" }, "×"));
    button.ariaLabel = `Remove ${result.name}`;
    button.addEventListener("click", () => {
      change(() => picked.delete(result.id));
      part("add").focus();
    });
    return element("li", {}, button);
  });
  part("picked").replaceChildren(...chips);
  part("what").textContent = part("kind").selectedOptions[0].dataset.about;
  drawChart(shownResults());
  listDifferences(shownResults());
}

function change(edit) {
  edit();
  remember("show", [...picked].join(","));
  draw();
}

// Each file in curves/ calls this.
function biobenchResult(result) {
  const bytes = Uint8Array.from(atob(result.draws), (letter) => letter.charCodeAt(0));
  loaded.set(result.id, { ...result, draws: new Float32Array(bytes.buffer) });
  draw();
}

// On the page the names are buttons, so a file needs a legend of its own.
function withLegend() {
  const svg = part("chart").querySelector("svg").cloneNode(true);
  let bottom = Number(svg.getAttribute("height"));
  svg.querySelector(".marks").remove();
  for (const result of shownResults()) {
    bottom += 18;
    svg.append(shape("path", { d: `M52 ${bottom - 4}h30`, ...stroke(result) }), shape("text", { x: 90, y: bottom, fill: "currentColor" }, result.name));
  }
  svg.setAttribute("height", bottom + 8);
  return svg;
}

section.hidden = false;
part("kind").value = settings.get("curve");
part("kind").selectedIndex = Math.max(0, part("kind").selectedIndex);
part("kind").addEventListener("change", () => {
  remember("curve", part("kind").value);
  draw();
});
part("add").addEventListener("change", ({ target }) => {
  if (target.value) change(() => picked.add(target.value));
  target.value = "";
});
part("save").addEventListener("click", () => saveAsSvg(withLegend(), part("kind").value));
for (const name of ["pointermove", "pointerdown"]) {
  part("chart").addEventListener(name, (event) => pointAt(event.clientX - part("chart").getBoundingClientRect().left));
}
part("chart").addEventListener("pointerleave", (event) => event.pointerType === "mouse" && pointAt(null));
part("chart").addEventListener("blur", () => pointAt(null));
part("chart").addEventListener("keydown", ({ key }) => {
  const step = { ArrowLeft: -20, ArrowRight: 20 }[key];
  if (step) pointAt(Number(part("reading").dataset.at ?? 0) + step);
});
addEventListener("resize", draw);
draw();
if (location.hash === "#compare") section.scrollIntoView();
