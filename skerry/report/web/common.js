// What all parts of the page share. A user's text only ever becomes a text node, or passes `plain`.

const INK = "#1c2733", GREY = "#66727f", LINE = "#e9edf2", BLUE = "#2b7de0", ORANGE = "#f0682f";
const COLOURS = [BLUE, ORANGE, "#0f8f83", "#7a5bd0", "#c98a00", "#cf4d8f", "#4c9a2a", "#8a5a3c"];

const byId = (id) => document.getElementById(id);
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const column = (rows, key) => rows.map((row) => row[key]);
const extent = (values) =>
  values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);

// Plotly reads tags and entities in its labels.
const plain = (text) =>
  String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function number(value, digits = 5) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e15)) return value.toExponential(2);
  const rounding = size >= 10 ** digits ? "maximumFractionDigits" : "maximumSignificantDigits";
  return value.toLocaleString("en", { [rounding]: size >= 10 ** digits ? 0 : digits });
}

function duration(seconds) {
  if (seconds < 100) return `${number(seconds, 2)} s`;
  return seconds < 6000 ? `${number(seconds / 60, 3)} min` : `${number(seconds / 3600, 3)} h`;
}

function element(tag, children = [], properties = {}) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...[children].flat());
  return node;
}

function pairs(entries) {
  return entries.map(([name, value]) => element("div", [element("dt", name), element("dd", value)]));
}

function table(headings, rows) {
  const line = (tag, cells) => element("tr", cells.map((cell) => element(tag, cell)));
  const body = element("tbody", rows.map((cells) => line("td", cells)));
  return element("table", [element("thead", line("th", headings)), body]);
}

// Buttons that call `draw` with the place of the chosen name. The choice outlasts an update.
function tabs(section, names, draw) {
  const bar = section.querySelector(".tabs");
  const choose = (chosen) => {
    bar.dataset.chosen = chosen;
    [...bar.children].forEach((tab, k) => tab.setAttribute("aria-pressed", k === chosen));
    draw(chosen);
  };
  const buttons = names.map((name, k) => element("button", name, { onclick: () => choose(k) }));
  bar.replaceChildren(...(names.length > 1 ? buttons : []));
  choose(Number(bar.dataset.chosen ?? 0));
}

const resizing = new ResizeObserver((entries) => {
  for (const { target, contentRect: box } of entries) {
    const { width, height } = target.layout;
    if (box.width && Math.abs(box.width - width) + Math.abs(box.height - height) > 2) {
      Plotly.relayout(target, { width: box.width, height: box.height });
    }
  }
});

function axis(title, more = {}) {
  return {
    title: { text: plain(clipped(title, 40)), standoff: 8 },
    gridcolor: LINE, zeroline: false, automargin: true, ticklabelstandoff: 4, ...more,
  };
}

function plot(node, traces, layout) {
  const base = {
    width: node.clientWidth, height: node.clientHeight,
    margin: { l: 8, r: 8, t: 8, b: 8 },
    font: { family: getComputedStyle(node).fontFamily, size: 12, color: GREY },
    colorway: COLOURS, showlegend: false, hovermode: "closest", uirevision: "kept",
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hoverlabel: { bgcolor: INK, bordercolor: INK, font: { color: "#fff" } },
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // A finger scrolls the page.
  };
  Plotly.react(node, traces, { ...base, ...layout }, { displayModeBar: false, typesetMath: false });
  resizing.observe(node);
}

function onPointClick(node, handle) {
  node.removeAllListeners("plotly_click");
  node.on("plotly_click", (event) => handle(event.points[0]));
}
