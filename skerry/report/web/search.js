// How the search made its champion, and with which settings.

function drawAncestry(section, counts) {
  const used = counts.map(([name, times]) => [name.replace("_", " "), times]);
  showBars(section, used.toSorted((a, b) => b[1] - a[1]), number);
}

function drawLearners(section, { learners, task }) {
  const [speeds, neurons] = section.querySelectorAll(".plot");
  const lead = (event) => event.fastest.speed - event.median_speed;
  const geniuses = learners.toSorted((a, b) => lead(b) - lead(a)).slice(0, 6);
  const dots = (networks, name, marker) => ({
    x: column(networks, "generation"), y: column(networks, "speed"), name, mode: "markers", marker,
    customdata: networks.map((one) => [one.links, one.rate, one.momentum]),
    hovertemplate: "speed %{y:.3g}, %{customdata[0]:,} links<br>" +
      "rate %{customdata[1]:.2g}, momentum %{customdata[2]:.2g}<extra></extra>",
  });
  plot(speeds, [
    dots(learners.flatMap((event) => event.networks), "a sample", { color: shade("faint"), size: 5 }),
    dots(column(learners, "fastest"), "the fastest", { color: ORANGE, size: 8 }),
  ], { xaxis: axis("generation"), yaxis: axis("speed"), showlegend: true });

  const headings = ["generation", "speed", "median", task.unit, "links", "rate", "bias rate", "momentum", "functions"];
  const listing = table(headings, geniuses.map(({ fastest: one, median_speed }) => [
    number(one.generation), one.speed.toFixed(3), median_speed.toFixed(3), number(one.score, 4),
    number(one.links), number(one.rate, 2), number(one.bias_rate, 2), number(one.momentum, 2),
    Object.entries(one.functions).map(([name, n]) => `${n} ${name}`).join(", ") || "–",
  ]));
  const rows = [...listing.tBodies[0].rows];
  const choose = (chosen) => {
    section.dataset.chosen = chosen;
    rows.forEach((row, k) => row.setAttribute("aria-current", k === chosen));
    const each = geniuses[chosen].fastest.each_neuron;
    const rates = (key, name) => ({
      x: each[key], y: each.momentum, name, mode: "markers", marker: { size: 8, opacity: 0.7 },
      hovertemplate: `${name} %{x:.3g}, momentum %{y:.3g}<extra></extra>`,
    });
    plot(neurons, [rates("rate", "learning rate"), rates("bias_rate", "bias rate")], {
      xaxis: axis("each neuron's rates", { type: "log", dtick: "D2", tickformat: "~g" }),
      yaxis: axis("momentum"), showlegend: true,
    });
  };
  const holder = section.querySelector(".rows");
  rows.forEach((row, k) => (row.onclick = () => choose(k)));
  onArrows(holder, (across, down) => choose(within(Number(section.dataset.chosen) + across + down, 0, rows.length - 1)));
  holder.replaceChildren(listing);
  choose(Number(section.dataset.chosen ?? 0));
}

function drawSettings(section, { command, settings }) {
  showCommand(section, command);
  drawPairs(section, Object.entries(settings).map(([name, value]) => [name, String(value)]));
}

function drawPairs(section, entries) {
  section.querySelector(".pairs").replaceChildren(...pairs(entries));
}

// Any JSON value as pairs of a name and a text.
function outline(name, value) {
  const nested = value && typeof value === "object" && !(Array.isArray(value) && typeof value[0] !== "object");
  if (nested) return Object.entries(value).slice(0, 50).flatMap(([key, part]) => outline(`${name} ${key}`, part));
  const text = (part) => (typeof part === "number" ? number(part) : String(part ?? "–"));
  return [[name.trim().replaceAll("_", " "), clipped([value].flat().map(text).join(", "), 500)]];
}
