// What a task leaves for the report; docs/formats.md gives the shapes.

const DRAWN_KEYS = ["trail", "path", "empty_grid_path", "targets", "rows", "baseline", "forecasts", "columns"];
const TOLD_KEYS = ["growth", "metrics"]; // The remarks at the top say it all.

function drawTargets(section, { targets, rows, grown }) {
  const views = targets.flatMap((target) => {
    const name = targets.length > 1 ? `${clipped(target.name, 60)} ` : "";
    if (target.confusion) return [[name, "Confusion matrix", confusion, target]];
    return [[`${name}residuals`, "Residuals", residuals, target], [`${name}fit`, "Predictions", fit, target]];
  });
  tabs(section, column(views, 0), (chosen) => {
    const [, title, draw, target] = views[chosen], node = section.querySelector(".plot");
    const unit = capital(target.unit ?? (target.confusion ? "accuracy" : "RMSE"));
    section.querySelector("h2").textContent = title;
    section.querySelector(".note").textContent =
      `${unit} ${number(target.score, 4)} on the ${rows} rows; guessing gets ${number(target.baseline, 3)}.` +
      (grown ? " The score at the top counts old and new cases as the remarks explain." : "");
    const listed = target.confusion && hasLongNames(target.labels) ? target.labels : [];
    section.querySelector("ol").replaceChildren(...listed.map((label) => element("li", String(label))));
    const [traces, layout] = draw(target);
    plot(node, traces, { ...layout, uirevision: chosen + 1 });
  });
}

// Long names are numbered, and listed in full below the plot.
const hasLongNames = (labels) => labels.some((label) => String(label).length > 12);

function confusion({ labels, confusion: counts }) {
  const places = labels.map((_, k) => k), names = labels.map((label) => plain(clipped(String(label), 60)));
  const stride = Math.ceil(labels.length / 30), marked = places.filter((k) => k % stride === 0);
  const ticks = (text) => ({
    tickvals: marked, ticktext: marked.map(text), showgrid: false, ticks: "",
    tickfont: { size: labels.length > 14 ? 9 : 12 }, tickangle: marked.every((k) => text(k).length < 3) ? 0 : "auto",
  });
  const crowd = stride * Math.ceil(marked.length / 10); // Numbers need more room side by side.
  const [across, down] = hasLongNames(labels)
    ? [ticks((k) => (k % crowd ? "" : `${k + 1}`)), ticks((k) => `${plain(clipped(String(labels[k]), 18))} · ${k + 1}`)]
    : [ticks((k) => names[k]), ticks((k) => names[k])];
  // By the root of the share of its row, so that a rare mistake still shows.
  const depth = counts.map((row) => {
    const total = row.reduce((a, b) => a + b) || 1;
    return row.map((n) => Math.sqrt(n / total));
  });
  return [[{
    type: "heatmap", x: places, y: places, z: depth, zmin: 0, zmax: 1, showscale: false,
    colorscale: [[0, shade("paper")], [0.25, shade("pale")], [0.6, BLUE], [1, shade("deep")]],
    xgap: labels.length > 40 ? 0 : 1, ygap: labels.length > 40 ? 0 : 1,
    text: counts.map((row) => row.map((n) => (n ? number(n) : ""))),
    texttemplate: labels.length <= 12 ? "%{text}" : "", textfont: { size: 12 },
    hovertext: counts.map((row, i) => row.map((n, j) => `${names[i]} taken for ${names[j]}: ${count(n, "row")}`)),
    hovertemplate: "%{hovertext}<extra></extra>",
  }], { xaxis: axis("predicted", across), yaxis: axis("actual", { ...down, autorange: "reversed" }) }];
}

function scatter(x, y, guide, titles) {
  return [[
    { ...guide, mode: "lines", line: { color: shade("grey"), width: 1, dash: "dot" }, hoverinfo: "skip" },
    { x, y, mode: "markers", marker: { color: BLUE, size: 6, opacity: 0.55 }, hoverinfo: "x+y" },
  ], { xaxis: axis(titles[0]), yaxis: axis(titles[1]) }];
}

function residuals({ actual, predicted }) {
  const errors = actual.map((value, k) => value - predicted[k]);
  return scatter(predicted, errors, { x: extent(predicted), y: [0, 0] }, ["predicted", "actual − predicted"]);
}

function fit({ actual, predicted }) {
  return scatter(actual, predicted, { x: extent(actual), y: extent(actual) }, ["actual", "predicted"]);
}

function drawColumns(section, { importance, unused }) {
  showBars(section, importance, (share) => `${Math.round(100 * share)}%`);
  section.querySelector(".unused").textContent =
    unused.length ? `Unused, ${count(unused.length, "column")}: ${clipped(unused.join(", "), 2000)}` : "";
}

function drawForecasts(section, forecasts) {
  const ranged = forecasts.some((one) => one.steps !== forecasts[0].steps);
  tabs(section, forecasts.map((one) => clipped(one.name, 60) + (ranged ? ` +${one.steps}` : "")), (chosen) => {
    const { name, steps, at, actual, predicted, low, high, test_from } = forecasts[chosen];
    const edge = { x: at, mode: "lines", line: { width: 0 }, hoverinfo: "skip", legendgroup: "interval" };
    const interval = [
      { ...edge, y: low, showlegend: false },
      { ...edge, y: high, name: "80% interval", fill: "tonexty", fillcolor: "#e8833a30" },
    ];
    const tested = at[test_from] !== undefined;
    section.querySelector(".note").textContent =
      `${name}, predicted ${count(steps, "step")} ahead.${tested ? " The shaded rows are the test." : ""}`;
    const band = { type: "rect", yref: "paper", y0: 0, y1: 1, x0: at[test_from], x1: at.at(-1), layer: "below" };
    plot(section.querySelector(".plot"), [
      { x: at, y: actual, name: "actual", mode: "lines", line: { color: shade("deep"), width: 1.2 } },
      { x: at, y: predicted, name: "predicted", mode: "lines", line: { color: ORANGE, width: 1.2 } },
      ...(low ? interval : []),
    ], {
      xaxis: axis("", { showgrid: false }), yaxis: axis(name), showlegend: true, hovermode: "x",
      shapes: tested ? [{ ...band, fillcolor: "#2b7de020", line: { width: 0 } }] : [],
      uirevision: chosen + 1,
    });
  });
}
