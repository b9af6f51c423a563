// The islands' scores over the run.

// What a plot over time may run along: each button's name, and its column of an island's history.
const TIME_AXES = { evaluations: "evaluations", steps: "steps", seconds: "seconds", generations: "generation" };

// Offers the axes that this run has. `draw` gets the chosen column, and the layout to go with it.
function overTime(section, islands, draw) {
  const names = Object.keys(TIME_AXES).filter((name) => name !== "steps" || islands[0].steps.at(-1));
  tabs(section, names, (chosen) => draw(TIME_AXES[names[chosen]], {
    xaxis: axis(names[chosen], { rangemode: "tozero", showgrid: false }), uirevision: names[chosen],
  }));
}

function drawHistory(section, { islands, task }) {
  section.querySelector(".note").textContent =
    (islands.length > 1 ? "Each island's champion so far" : "The champion so far, and each generation's best and median") +
    `, as scored in the search. ${task.minimize ? "Lower" : "Higher"} is better.${whyItGetsWorse(islands, task)}`;
  const [low, high] = extent(islands.flatMap((island) => island.champion).filter((y) => y !== null));

  // The scores decide on a log scale, until the reader does.
  const box = section.querySelector("input");
  box.parentNode.hidden = !(low > 0);
  if (!box.dataset.chosen) box.checked = high > (task.minimize ? 50 : 300) * low;
  box.onchange = () => {
    box.dataset.chosen = true;
    drawHistory(section, { islands, task });
  };
  const logarithmic = low > 0 && box.checked;
  const decades = high > 50 * low ? { dtick: Math.ceil(Math.log10(high / low) / 7), exponentformat: "power" } : {};

  const goal = { type: "line", xref: "paper", x0: 0, x1: 1, y0: task.best, y1: task.best };
  const near = task.best !== null && !logarithmic && task.best >= 2 * low - high && task.best <= 2 * high - low;
  overTime(section, islands, (across, layout) => plot(section.querySelector(".plot"), scoreLines(islands, across), {
    ...layout,
    yaxis: axis(task.unit, logarithmic ? { type: "log", ...decades } : { type: "linear", ...scoreRange(islands, low, high) }),
    shapes: near ? [{ ...goal, line: { color: shade("grey"), width: 1, dash: "dot" } }] : [],
    showlegend: islands.length <= COLOURS.length,
  }));
}

function scoreLines(islands, across) {
  const alone = islands.length === 1;
  const lines = islands.map((island) => ({
    x: island[across], y: island.champion, name: alone ? "champion" : `island ${island.island}`,
    mode: "lines", line: { shape: "hv", width: alone ? 2.5 : islands.length <= COLOURS.length ? 2 : 1 },
    customdata: island.links,
    hovertemplate: "%{y:.5~g} with %{customdata:,} links, at %{x:,.6~r}<extra>%{fullData.name}</extra>",
  }));
  const ends = {
    x: lines.map(({ x }) => x.at(-1)), y: lines.map(({ y }) => y.at(-1)), mode: "markers",
    marker: { size: 7, color: lines.map((_, k) => COLOURS[k % COLOURS.length]) },
    showlegend: false, hoverinfo: "skip",
  };
  // Points, since unlike searches take turns and a line between their generations would mean nothing.
  const faint = (name, color) => ({
    x: lines[0].x, y: islands[0][name], name, mode: "markers", marker: { size: 4, color }, opacity: 0.55,
    zorder: -1, hovertemplate: `${name}: %{y:.5~g}<extra></extra>`,
  });
  return [...lines, ends, ...(alone ? [faint("best", BLUE), faint("median", ORANGE)] : [])];
}

function whyItGetsWorse(islands, task) {
  const worse = (score, before) => score !== null && before !== null && (task.minimize ? score > before : score < before);
  if (!islands.some(({ champion }) => champion.some((score, k) => k && worse(score, champion[k - 1])))) return "";
  if (task.trains) return ` The line can get worse, because champions are chosen by their loss and their size, not by ${task.unit}.`;
  const exam = task.examined ? ", or when a network that passes the exam takes its place" : "";
  return ` The line gets worse when more episodes show that a champion's score was partly luck${exam}.`;
}

// A few ruined children must not flatten the champion's line, nor a flat line get a wild scale.
function scoreRange(islands, low, high) {
  const medians = islands.length > 1 ? [] : islands[0].median.filter((y) => y !== null).sort((a, b) => a - b);
  const spare = Math.floor(medians.length / 10);
  const [least, most] = extent([low, high, ...medians.slice(spare, medians.length - spare)]);
  if (least === most) return low ? { range: [low - Math.abs(low) / 10, low + Math.abs(low) / 50] } : {};
  const [bottom, top] = extent([low, high, ...medians]), margin = (most - least) / 10;
  return top - bottom > 4 * (most - least) ? { range: [least - margin, most + margin] } : {};
}

function drawIslands(section, { islands, task }) {
  const rows = islands.map(({ island, search, generation, champion, links, neurons }) => [
    String(island), search, ...[generation, champion, links, neurons].map((values) => number(values.at(-1))),
  ]);
  const headings = ["island", "search", "generation", task.unit, "links", "hidden neurons"];
  section.querySelector(".scroll").replaceChildren(table(headings, rows));
}
