// Attractors and visited states in output space, and the ant on an empty grid.

function drawBehaviour(section, { behaviour, emptyGridPath }) {
  const { outputs, attractors, visited, replayed } = behaviour;
  const everything = [visited, ...attractors.flatMap((one) => [one.points, one.approach])].flat();
  const space = outputs.length === 3 ? cube(outputs, everything) : plane(outputs, everything);
  const hover = (row) => row.map((value, k) => `${plain(outputs[k])} ${number(value, 4)}`).join("<br>");
  const trace = (rows, style) => ({ ...space.place(rows), text: rows.map(hover), hoverinfo: "text", ...style });
  const dots = (rows, color, size, opacity) => trace(rows, { mode: "markers", marker: { color, size, opacity } });
  section.querySelector(".note").textContent =
    "Where the outputs settle when an input is held constant. Each axis is one output's value, " +
    "and grey is the way there from a clear memory.";

  const figures = attractors.map(({ held, verdict, period, lyapunov, actions, points, approach }) => {
    const few = period && period <= 24;
    const orbit = few
      ? trace([...points, points[0]], { mode: "lines+markers", line: { color: ORANGE, width: 1.5 }, marker: { size: period > 1 ? 8 : 13 } })
      : dots(points, ORANGE, 3.5, 0.7);
    const way = trace(approach, { mode: "lines+markers", line: { color: shade("faint"), width: 0.7 }, marker: { size: 3.5 } });
    const exponent = lyapunov === null ? "" : `; Lyapunov exponent ${lyapunov.toFixed(3)}`;
    const taken = actions.length ? `; it then repeats: ${actions.join(", ")}${period > actions.length ? ", …" : ""}` : "";
    return [capital(verdict), clipped(held, 80) + taken + exponent, [...space.frame, way, orbit], space.layout()];
  });
  const source = replayed ? "on the task" : "as those inputs take turns at random";
  figures.push(["All states visited", source, [...space.frame, dots(visited, BLUE, 5, 0.55)], space.layout()]);
  if (emptyGridPath) {
    const line = (key, name) => ({ y: column(emptyGridPath, key), name, mode: "lines", line: { width: 1.5 } });
    const layout = { xaxis: axis("step", { showgrid: false }), yaxis: axis("", { rangemode: "tozero" }), showlegend: true };
    figures.push(["On an empty grid", "the ant's position over time", [line(1, "x"), line(0, "y")], layout]);
  }

  const holder = section.querySelector(".figures");
  for (const old of holder.querySelectorAll(".plot")) {
    resizing.unobserve(old);
    Plotly.purge(old);
  }
  holder.replaceChildren(...figures.map(([title, about]) => element("figure", [
    element("figcaption", [element("h3", title), element("p", about)]),
    element("div", [], { className: "plot short" }),
  ])));
  holder.querySelectorAll(".plot").forEach((node, k) => plot(node, ...figures[k].slice(2)));
}

// Two outputs against each other, or a lone one against its own last value.
function plane(names, everything) {
  const lone = names.length === 1;
  const range = (k) => {
    const [low, high] = extent(column(everything, k)), margin = 0.08 * (high - low) || 1;
    return { range: [low - margin, high + margin] };
  };
  const before = (rows) => rows.map((row, k) => (k ? rows[k - 1][0] : null));
  return {
    frame: [],
    place: (rows) => (lone ? { x: before(rows), y: column(rows, 0) } : { x: column(rows, 0), y: column(rows, 1) }),
    layout: () => ({
      xaxis: axis(lone ? "one step earlier" : names[0], range(0)),
      yaxis: axis(names.at(-1), range(names.length - 1)),
    }),
  };
}

// Three outputs in a box seen from one side, which needs no WebGL.
function cube(names, everything) {
  const bounds = names.map((_, k) => extent(column(everything, k)));
  const project = (corners) => ({
    x: corners.map((c) => c && c[0] + 0.5 * c[1]),
    y: corners.map((c) => c && c[2] + 0.36 * c[1]),
  });
  const share = (row) => row.map((v, k) => (v - bounds[k][0]) / (bounds[k][1] - bounds[k][0] || 1));
  const edges = [0, 1, 2].flatMap((along) => [[0, 0], [0, 1], [1, 0], [1, 1]].flatMap((rest) => [
    rest.toSpliced(along, 0, 0), rest.toSpliced(along, 0, 1), null,
  ]));
  const label = (k, x, y, textangle) => ({
    text: `${plain(clipped(names[k], 18))} →`, x, y, textangle, showarrow: false,
  });
  const hidden = (range) => ({ visible: false, range, fixedrange: true });
  return {
    frame: [{ ...project(edges), mode: "lines", line: { color: shade("line"), width: 1 }, hoverinfo: "skip" }],
    place: (rows) => project(rows.map(share)),
    layout: () => ({
      xaxis: hidden([-0.18, 1.58]), yaxis: { ...hidden([-0.18, 1.43]), scaleanchor: "x" },
      margin: { l: 0, r: 0, t: 0, b: 0 },
      annotations: [label(0, 0.5, -0.1, 0), label(1, 1.32, 0.09, -36), label(2, -0.1, 0.5, -90)],
    }),
  };
}
