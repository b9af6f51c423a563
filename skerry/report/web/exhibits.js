// What a task leaves for the report; docs/formats.md gives the shapes.

const DRAWN_KEYS = ["trail", "path", "empty_grid_path", "targets", "rows", "baseline", "forecasts"];
const TOLD_KEYS = ["growth"]; // The remarks at the top say it all.

function drawTrail(section, { trail, path }) {
  const canvas = section.querySelector("canvas"), pen = canvas.getContext("2d");
  const slider = section.querySelector("input"), button = section.querySelector("button");
  const height = trail.length, width = trail[0].length;
  const cell = Math.max(1, Math.floor(800 / Math.max(height, width)));
  Object.assign(canvas, { width: width * cell, height: height * cell });
  const food = trail.flatMap((line, row) => [...line.matchAll(/#/g)].map(({ index }) => [row, index]));
  const eatenAt = new Map();
  path.forEach(([row, col], step) => {
    const moved = step && (row !== path[step - 1][0] || col !== path[step - 1][1]);
    if (moved && trail[row][col] === "#" && !eatenAt.has(row * width + col)) eatenAt.set(row * width + col, step);
  });

  const paint = () => {
    const now = slider.valueAsNumber;
    pen.setTransform(cell, 0, 0, cell, cell / 2, cell / 2);
    pen.fillStyle = "#f3f5f8";
    pen.fillRect(-0.5, -0.5, width, height);
    pen.fillStyle = "#fff";
    for (let k = 1; cell > 6 && k < Math.max(width, height); k++) {
      pen.fillRect(k - 0.53, -0.5, 0.06, height);
      pen.fillRect(-0.5, k - 0.53, width, 0.06);
    }
    let eaten = 0;
    for (const [row, col] of food) {
      const gone = eatenAt.get(row * width + col) <= now;
      eaten += gone;
      pen.fillStyle = gone ? "#8fdcc3" : "#f5a623";
      pen.fillRect(col - 0.46, row - 0.46, 0.92, 0.92);
    }
    pen.beginPath();
    path.slice(0, now + 1).forEach(([row, col], step) => {
      const joined = step && Math.abs(row - path[step - 1][0]) + Math.abs(col - path[step - 1][1]) < 2;
      pen[joined ? "lineTo" : "moveTo"](col, row); // The grid wraps round.
    });
    Object.assign(pen, { strokeStyle: "#16466b", lineWidth: 0.16, lineJoin: "round", fillStyle: ORANGE });
    pen.stroke();
    const [row, col, heading] = path[now];
    pen.translate(col, row);
    pen.rotate((heading * Math.PI) / 2);
    pen.fill(new Path2D("M.8 0L-.6 .65-.25 0-.6-.65z"));
    section.querySelector("output").textContent = `${number(eaten)} of ${number(food.length)} eaten, step ${number(now)}`;
  };

  const pause = () => {
    clearInterval(section.timer);
    section.timer = null;
    button.textContent = "Replay";
  };
  const advance = () => {
    slider.valueAsNumber += Math.ceil(path.length / 600);
    paint();
    if (slider.value === slider.max) pause();
  };
  button.onclick = () => {
    if (section.timer) return pause();
    if (slider.value === slider.max) slider.value = 0;
    button.textContent = "Pause";
    section.timer = setInterval(advance, 50);
  };
  slider.oninput = paint;
  slider.max = path.length - 1;
  slider.value = slider.max;
  pause();
  paint();
}

function drawTargets(section, { targets, rows, grown }) {
  const views = targets.flatMap((target) => {
    const name = targets.length > 1 ? `${clipped(target.name, 20)} ` : "";
    if (target.confusion) return [[name, "Confusion matrix", confusion, target]];
    return [[`${name}residuals`, "Residuals", residuals, target], [`${name}fit`, "Predictions", fit, target]];
  });
  tabs(section, column(views, 0), (chosen) => {
    const [, title, draw, target] = views[chosen], node = section.querySelector(".plot");
    const unit = target.confusion ? "Accuracy" : "RMSE";
    section.querySelector("h2").textContent = title;
    section.querySelector(".note").textContent =
      `${unit} ${number(target.score, 4)} on the ${rows} rows; guessing gets ${number(target.baseline, 3)}.` +
      (grown ? " The score at the top counts old and new cases as the remarks explain." : "");
    const [traces, layout] = draw(target);
    plot(node, traces, { ...layout, uirevision: chosen + 1 });
  });
}

function confusion({ labels, confusion: counts }) {
  const places = labels.map((_, k) => k), names = labels.map((label) => plain(clipped(String(label), 60)));
  const stride = Math.ceil(labels.length / 30), marked = places.filter((k) => k % stride === 0);
  const ticks = {
    tickvals: marked, ticktext: marked.map((k) => plain(clipped(String(labels[k]), 12))),
    showgrid: false, ticks: "", tickfont: { size: labels.length > 14 ? 9 : 12 },
  };
  if (labels.every((label) => String(label).length < 3)) ticks.tickangle = 0;
  // By the root of the share of its row, so that a rare mistake still shows.
  const shade = counts.map((row) => {
    const total = row.reduce((a, b) => a + b) || 1;
    return row.map((n) => Math.sqrt(n / total));
  });
  return [[{
    type: "heatmap", x: places, y: places, z: shade, zmin: 0, zmax: 1, showscale: false,
    colorscale: [[0, "#f3f5f8"], [0.25, "#b5d3f7"], [0.6, "#3f8ae5"], [1, "#123f78"]],
    xgap: labels.length > 40 ? 0 : 1, ygap: labels.length > 40 ? 0 : 1,
    text: counts.map((row) => row.map((n) => (n ? number(n) : ""))),
    texttemplate: labels.length <= 12 ? "%{text}" : "", textfont: { size: 12 },
    hovertext: counts.map((row, i) => row.map((n, j) => `${names[i]} taken for ${names[j]}: ${count(n, "row")}`)),
    hovertemplate: "%{hovertext}<extra></extra>",
  }], { xaxis: axis("predicted", ticks), yaxis: axis("actual", { ...ticks, autorange: "reversed" }) }];
}

function scatter(x, y, guide, titles) {
  return [[
    { ...guide, mode: "lines", line: { color: GREY, width: 1, dash: "dot" }, hoverinfo: "skip" },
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

function drawForecasts(section, forecasts) {
  tabs(section, forecasts.map((one) => clipped(one.name, 20)), (chosen) => {
    const { name, steps, at, actual, predicted, test_from } = forecasts[chosen];
    const tested = at[test_from] !== undefined;
    section.querySelector(".note").textContent =
      `${name}, predicted ${count(steps, "step")} ahead.${tested ? " The shaded rows are the test." : ""}`;
    const shade = { type: "rect", yref: "paper", y0: 0, y1: 1, x0: at[test_from], x1: at.at(-1), layer: "below" };
    plot(section.querySelector(".plot"), [
      { x: at, y: actual, name: "actual", mode: "lines", line: { color: "#16466b", width: 1.2 } },
      { x: at, y: predicted, name: "predicted", mode: "lines", line: { color: ORANGE, width: 1.2 } },
    ], {
      xaxis: axis("", { showgrid: false }), yaxis: axis(name), showlegend: true, hovermode: "x",
      shapes: tested ? [{ ...shade, fillcolor: "#2b7de014", line: { width: 0 } }] : [],
      uirevision: chosen + 1,
    });
  });
}
