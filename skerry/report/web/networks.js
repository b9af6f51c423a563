// The drawing, and the choice of what to draw. The SVG itself comes from drawing.py.

let chosenLinks = null; // The size of the chosen member of the front; null for the champion.

function chooseNetwork(links) {
  chosenLinks = links;
  render();
}

function drawFront(section, { front, chosen, task }) {
  const node = section.querySelector(".plot"), links = column(front, "links");
  const picked = (yes, no) => links.map((size) => (size === chosen ? yes : no));
  const scores = column(front, "score"), spread = links[0] > 0 ? links.at(-1) / links[0] : 1;
  const exact = (values) => ({ tickvals: values, ticktext: values.map((value) => number(value)) });
  const sizes = spread > 30 ? { type: "log", dtick: spread > 300 ? 1 : "D2", tickformat: "~s" }
    : links.at(-1) - links[0] < 5 ? exact(links) : {};
  // Classifiers rank by their loss, so a larger one may have a lower accuracy.
  const bestUpTo = scores.map((_, k) => Math[task.minimize ? "min" : "max"](...scores.slice(0, k + 1)));
  plot(node, [{
    x: links, y: scores, mode: "markers",
    marker: { color: picked(ORANGE, BLUE), size: picked(13, 8), opacity: 1, line: { color: "#fff", width: 1 } },
    hovertemplate: "%{y:.5~g} with %{x:,} links<extra></extra>",
  }, {
    x: links, y: bestUpTo, mode: "lines", zorder: -1, hoverinfo: "skip",
    line: { shape: "hv", color: "#9cc3f2", width: 1.5 },
  }], {
    xaxis: axis("links", sizes),
    yaxis: axis(task.unit, new Set(scores).size === 1 ? exact([scores[0]]) : {}),
  });
  onPointClick(node, (point) => chooseNetwork(point.x));
}

function drawChoices(section, { champion, front, chosen, task }) {
  const select = section.querySelector("select");
  const size = (one) => `${count(one.links, "link")}, ${number(one.neurons)} hidden`;
  select.replaceChildren(
    new Option(`Champion: ${size(champion)}`, ""),
    ...front.toReversed().map((one) => new Option(`${capital(task.unit)} ${number(one.score, 4)}: ${size(one)}`, one.links)),
  );
  select.value = chosen ?? "";
  select.onchange = () => chooseNetwork(select.value === "" ? null : Number(select.value));
}

function drawNetwork(section, choices) {
  drawChoices(section, choices);
  const holder = section.querySelector(".drawing"), note = section.querySelector(".note");
  holder.innerHTML = (choices.front.find((one) => one.links === choices.chosen) ?? choices.champion).svg;
  const svg = holder.firstChild, links = svg.querySelectorAll("[data-ends]");
  const neurons = svg.querySelectorAll("[data-neuron]");

  const focus = (neuron) => {
    for (const node of svg.querySelectorAll(".near")) node.classList.remove("near");
    svg.classList.toggle("focused", neuron !== null);
    note.textContent = neuron?.firstChild.textContent.replace("\n", ", ") ?? "Point at a neuron to see its links and parameters.";
    neuron?.classList.add("near");
    for (const link of neuron ? links : []) {
      const ends = link.dataset.ends.split(" ");
      if (!ends.includes(neuron.dataset.neuron)) continue;
      for (const node of [link, neurons[ends[0]], neurons[ends[1]]]) node.classList.add("near");
    }
  };
  svg.onpointerover = (event) => focus(event.target.closest("[data-neuron]"));
  svg.onmouseleave = () => focus(null);
  focus(null);

  const slider = section.querySelector("input"), strengths = [...svg.querySelector(".links").children];
  slider.max = strengths.length - 1;
  slider.oninput = () => strengths.forEach((group, k) => group.classList.toggle("weak", k < slider.valueAsNumber));
  slider.oninput();
}
