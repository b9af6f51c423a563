// Text, numbers and controls, for all parts of the page.
// A user's text only ever becomes a text node, or passes `plain`.

const PHONE = matchMedia("(max-width: 640px)"); // As in style.css.

const byId = (id) => document.getElementById(id);
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const within = (value, low, high) => Math.max(low, Math.min(value, high));
const column = (rows, key) => rows.map((row) => row[key]);
const extent = (values) =>
  values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);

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

// Unchanged text is left alone, so that an update neither clears a selection nor is read out again.
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function pairs(entries) {
  return entries.map(([name, value]) => element("div", [element("dt", name), element("dd", value)]));
}

// A bar for each [name, value], with the value as `text` gives it.
function showBars(section, entries, text) {
  const most = Math.max(...column(entries, 1)) || 1;
  section.querySelector(".bars").replaceChildren(...entries.flatMap(([name, value]) => [
    element("span", clipped(name, 40)),
    element("i", [], { style: `width: ${(100 * value) / most}%` }),
    element("span", text(value), { className: "note" }),
  ]));
}

// On a phone each cell stands under its own heading, which it has as `data-heading`.
function table(headings, rows) {
  const cell = (content, k) => {
    const node = element("td", content);
    node.dataset.heading = headings[k];
    return node;
  };
  const head = element("thead", element("tr", headings.map((heading) => element("th", heading))));
  return element("table", [head, element("tbody", rows.map((cells) => element("tr", cells.map(cell))))]);
}

// Buttons that call `draw` with the place of the chosen name. The choice and the focus outlast an update.
function tabs(section, names, draw) {
  const bar = section.querySelector(".tabs"), shown = names.length > 1 ? names : [];
  if (bar.textContent !== shown.join("")) bar.replaceChildren(...shown.map((name) => element("button", name)));
  const choose = (chosen) => {
    bar.dataset.chosen = chosen;
    [...bar.children].forEach((tab, k) => tab.setAttribute("aria-pressed", k === chosen));
    draw(chosen);
  };
  [...bar.children].forEach((tab, k) => (tab.onclick = () => choose(k)));
  choose(Math.min(Number(bar.dataset.chosen ?? 0), names.length - 1));
}

// Makes the node one stop for Tab, where each arrow key calls `move` with its steps across and down.
function onArrows(node, move) {
  const steps = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  node.tabIndex = 0;
  node.onkeydown = (event) => {
    if (!steps[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    move(...steps[event.key]);
  };
}

// Fills the `.command` in `parent`, or hides it if there is none. Lines break between options.
function showCommand(parent, command) {
  const holder = parent.querySelector(".command");
  holder.hidden = !command;
  if (holder.firstChild?.textContent === command) return;
  const text = element("pre", command.split(/(?<= )(?=--)/).map((part) => element("span", part)));
  const button = element("button", "Copy");
  button.onclick = async () => {
    getSelection().selectAllChildren(text); // For Ctrl-C, where a page may not use the clipboard.
    const copied = await navigator.clipboard?.writeText(command).then(() => true, () => false);
    button.textContent = copied ? "Copied" : "Selected";
  };
  holder.replaceChildren(text, button);
}
