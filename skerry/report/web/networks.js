// The chosen network with its command, and the ways to choose. choices.py makes the drawings.

let chosenId = "champion"; // Of one of `run.networks`.

function chooseNetwork(id) {
  chosenId = id;
  render();
}

// A trace for points that each have the `id` of a network. Plot it with `chooseNetwork`.
function networkPoints(points, x, y, chosen) {
  const picked = (yes, no) => points.map(({ id }) => (id === chosen ? yes : no));
  return {
    x: column(points, x), y: column(points, y), customdata: column(points, "id"), mode: "markers",
    marker: { color: picked(ORANGE, BLUE), size: picked(13, 9), opacity: 1, line: { color: shade("card"), width: 1 } },
  };
}

function drawFront(section, { front, chosen, task }) {
  const offered = front.filter(({ id }) => id), links = column(front, "links"), scores = column(front, "score");
  section.querySelector(".note").textContent =
    "The best of each size in the search. Choose one to draw it and to get its command." +
    (offered.length < front.length ? " The line goes on to larger ones, which the run passed over for its champion." : "");
  const spread = links[0] > 0 ? links.at(-1) / links[0] : 1;
  const exact = (values) => ({ tickvals: values, ticktext: values.map((value) => number(value)) });
  const sizes = spread > 30 ? { type: "log", dtick: spread > 300 ? 1 : "D2", tickformat: "~s" }
    : links.at(-1) - links[0] < 5 ? exact(links) : {};
  // Classifiers rank by their loss, so a larger one may have a lower accuracy.
  const bestUpTo = scores.map((_, k) => Math[task.minimize ? "min" : "max"](...scores.slice(0, k + 1)));
  plot(section.querySelector(".plot"), [
    { ...networkPoints(offered, "links", "score", chosen), hovertemplate: "%{y:.5~g} with %{x:,} links<extra></extra>" },
    { x: links, y: bestUpTo, mode: "lines", zorder: -1, hoverinfo: "skip", opacity: 0.5, line: { shape: "hv", color: BLUE, width: 1.5 } },
  ], {
    xaxis: axis("links", sizes),
    yaxis: axis(task.unit, new Set(scores).size === 1 ? exact([scores[0]]) : {}),
  }, chooseNetwork);
}

function drawNetwork(section, { menu, network, task, running }) {
  const select = section.querySelector("select");
  select.replaceChildren(...menu.map(({ id, score, links, neurons }) => new Option(
    `${id === "champion" ? "Champion" : `${capital(task.unit)} ${number(score, 4)}`}: ${count(links, "link")}${neurons === undefined ? "" : `, ${number(neurons)} hidden`}`, id,
  )));
  select.value = network.id;
  select.onchange = () => chooseNetwork(select.value);

  const unfitted = task.trains && network.id !== "champion" ? ", which has been neither tested nor refitted" : "";
  section.querySelector(".ship").textContent = `To ship this network${unfitted}${running ? ", unless the run replaces it first" : ""}:`;
  showCommand(section, network.command);

  const holder = section.querySelector(".drawing");
  holder.innerHTML = PHONE.matches ? network.narrow : network.wide;
  holder.hidden = section.querySelector(".controls").hidden = !holder.firstChild;
  if (holder.hidden) return setText(section.querySelector(".neuron"), "The page has no room to draw this one. Export it as .svg to see it.");
  const actions = task.acts ? "Each output is an action, and the largest is taken. " : "";
  inspectNeurons(holder, section.querySelector(".neuron"), `${actions}Point at a neuron, or use the arrow keys, to see its links and parameters.`);

  const slider = section.querySelector("input"), strengths = [...holder.querySelector(".links").children];
  slider.max = strengths.length - 1;
  slider.oninput = () => strengths.forEach((group, k) => group.classList.toggle("weak", k < slider.valueAsNumber));
  slider.oninput();
}

// Shows one neuron's links alone, and its parameters in `note`.
function inspectNeurons(holder, note, hint) {
  const svg = holder.firstChild, links = svg.querySelectorAll("[data-ends]");
  const neurons = [...svg.querySelectorAll("[data-neuron]")];
  let place = -1;
  const focus = (neuron) => {
    place = neurons.indexOf(neuron);
    for (const node of svg.querySelectorAll(".near")) node.classList.remove("near");
    svg.classList.toggle("focused", Boolean(neuron));
    note.textContent = neuron?.firstChild.textContent.replace("\n", ", ") ?? hint;
    neuron?.classList.add("near");
    for (const link of neuron ? links : []) {
      const ends = link.dataset.ends.split(" ");
      if (!ends.includes(neuron.dataset.neuron)) continue;
      for (const node of [link, neurons[ends[0]], neurons[ends[1]]]) node.classList.add("near");
    }
  };
  svg.onpointerover = (event) => focus(event.target.closest("[data-neuron]"));
  svg.onmouseleave = holder.onblur = () => focus(null);
  onArrows(holder, (across, down) => focus(neurons[within(place + across + down, 0, neurons.length - 1)]));
  focus(null);
}
