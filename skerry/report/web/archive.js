// The task's own measures, and its Pareto front or its map of behaviours. See archive.py.

function drawMeasures(section, { measures, islands }) {
  section.querySelector(".pairs").replaceChildren(...measurePairs(measures));
  choices(section.querySelector("select"), Object.keys(measures), (chosen) => {
    const name = Object.keys(measures)[chosen];
    overTime(section, islands, (across, layout) => plot(section.querySelector(".plot"), islands.map((island) => ({
      x: island[across], y: island.measures.map((each) => (Object.hasOwn(each, name) ? each[name] : null)),
      mode: "lines", line: { shape: "hv" }, hovertemplate: "%{y:.5~g} at %{x:,.6~r}<extra></extra>",
    })), { ...layout, yaxis: axis(name), uirevision: `${layout.uirevision} ${name}` }));
  });
}

const measurePairs = (measures) => pairs(Object.entries(measures).map(([name, value]) => [name, number(value)]));

// A menu that calls `draw` with the place of the chosen name. The choice outlasts an update.
function choices(select, names, draw) {
  const chosen = within(select.selectedIndex, 0, names.length - 1);
  select.replaceChildren(...names.map((name) => new Option(clipped(name, 50))));
  Object.assign(select, { selectedIndex: chosen, hidden: names.length < 2, onchange: () => draw(select.selectedIndex) });
  draw(chosen);
}

function drawArchive(section, { objectives, behaviour, members, chosen }) {
  const isMap = behaviour.length > 0, score = { name: "score" };
  const axes = isMap ? (behaviour.length > 1 ? behaviour : [...behaviour, score]) : objectives;
  const views = axes.flatMap((x, k) => axes.slice(k + 1).map((y) => [x, y]));
  const niches = behaviour.reduce((product, { cells }) => product * cells, 1);
  setText(section.querySelector("h2"), isMap ? "The map of behaviours" : "The Pareto front");
  setText(section.querySelector(".note"), (isMap ? `The best network in each of ${number(members.length)} niches, out of ${number(niches)}.`
    : `${count(members.length, "network")}, of which none is better than another in every objective.`) + " Choose one to draw it and to get its command.");
  const picked = members.filter(({ id }) => id === chosen);
  section.querySelector(".pairs").replaceChildren(...picked.flatMap((one) => measurePairs({ ...(isMap && { score: one.score }), ...one.measures })));

  const value = (one, aim) => (aim === score ? one.score : one.measures[aim.name]);
  const place = (one, aim) => (aim.cells ? cellCentre(value(one, aim), aim) : value(one, aim));
  const title = (aim) => aim.name + ("minimize" in aim ? ` (${aim.minimize ? "lower" : "higher"} is better)` : "");
  const layout = (aim) => axis(title(aim), aim.cells ? { range: [aim.low, aim.high], showgrid: false } : {});
  choices(section.querySelector("select"), views.map(([x, y]) => `${y.name} against ${x.name}`), (view) => {
    const [x, y] = views[view], node = section.querySelector(".plot");
    const third = isMap ? score : axes.find((aim) => aim !== x && aim !== y);
    // Where niches lie behind each other, the best is on top.
    const shown = behaviour.length > 2 ? members.toSorted((a, b) => (a.score - b.score) * (run.task.minimize ? -1 : 1)) : members;
    const at = (some) => ({ x: some.map((one) => place(one, x)), y: some.map((one) => place(one, y)), mode: "markers" });
    const size = y.cells ? within(Math.min((node.clientWidth - 130) / x.cells, (node.clientHeight - 60) / y.cells), 3, 24) : 8;
    const colours = third && {
      color: shown.map((one) => value(one, third)), colorscale: "Viridis", reversescale: third.minimize ?? run.task.minimize,
      colorbar: { title: { text: plain(clipped(third.name, 30)), side: "right" }, thickness: 10, outlinewidth: 0 },
    };
    plot(node, [
      {
        ...at(shown), customdata: column(shown, "id"), marker: { size, symbol: y.cells ? "square" : "circle", color: BLUE, ...colours },
        hovertemplate: `%{x:.4~g}, %{y:.4~g}${third ? ": %{marker.color:.5~g}" : ""}<extra></extra>`,
      },
      { ...at(picked), hoverinfo: "skip", marker: { size: size + 8, symbol: "circle-open", color: ORANGE, line: { width: 3 } } },
    ], { xaxis: layout(x), yaxis: layout(y), uirevision: String(view + 1) }, chooseNetwork);
  });
}

function cellCentre(value, { low, high, cells }) {
  const cell = within(Math.floor(((value - low) / (high - low)) * cells), 0, cells - 1);
  return low + ((cell + 0.5) / cells) * (high - low);
}

// A member as one of `run.networks`.
function memberNetwork({ wirings, command }, member) {
  const { id, score, links } = member, wiring = wirings[member.wiring];
  const drawn = (form) => (wiring ? withWeights(wiring[form], wiring.ends, member) : "");
  return {
    id, score, links, neurons: wiring?.neurons, wide: drawn("wide"), narrow: drawn("narrow"),
    command: command.replace(/DIGEST(?= --out net\.h$)/, id),
  };
}

// Links stand in groups by strength, as drawing.py puts them.
function withWeights(svg, ends, { weights, biases }) {
  const holder = element("div", [], { innerHTML: svg }), groups = [...holder.querySelector(".links").children];
  const places = new Map(ends.map(([source, target, delay], k) => [`${source} ${target} ${delay > 0}`, k]));
  const strong = weights.map(Math.abs).sort((a, b) => b - a)[Math.min(Math.floor(weights.length / 50), 30)] || 1;
  for (const mark of holder.querySelectorAll("[data-ends]")) {
    const arrow = mark.tagName === "g", weight = weights[places.get(`${mark.dataset.ends} ${arrow || mark.hasAttribute("stroke-dasharray")}`)];
    mark.setAttribute(arrow ? "fill" : "stroke", weight < 0 ? ORANGE : BLUE);
    for (const note of mark.querySelectorAll("title")) note.textContent = note.textContent.replace(/^weight [^,]*/, `weight ${weight}`);
    groups[Math.min(Math.floor((Math.abs(weight) / strong) * groups.length), groups.length - 1)].append(mark);
  }
  for (const neuron of holder.querySelectorAll("[data-neuron]")) {
    const note = neuron.firstChild;
    note.textContent = note.textContent.replace(/bias [^,]*(?=, age \d+\n)/, `bias ${biases[neuron.dataset.neuron]}`);
  }
  return holder.innerHTML;
}
