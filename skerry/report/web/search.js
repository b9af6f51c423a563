// How the search went.

function drawHistory(section, { islands, task }) {
  const across = ["evaluations", "seconds", "generation"];
  const alone = islands.length === 1, named = islands.length <= COLOURS.length;
  section.querySelector(".note").textContent =
    (alone ? "The champion so far, and each generation's best and median" : "Each island's champion so far") +
    `, as scored in the search. ${task.minimize ? "Lower" : "Higher"} is better.`;
  const champions = islands.flatMap((island) => island.champion).filter((y) => y !== null);
  const [low, high] = extent(champions);
  const logarithmic = low > 0 && high > (task.minimize ? 50 : 300) * low;
  tabs(section, ["evaluations", "seconds", "generations"], (chosen) => {
    const traces = islands.map((island) => ({
      x: island[across[chosen]], y: island.champion,
      name: alone ? "champion" : `island ${island.island}`,
      mode: "lines",
      line: { shape: "hv", width: alone ? 2.5 : named ? 2 : 1 },
      customdata: island.links,
      hovertemplate: "%{y:.5~g} with %{customdata:,} links, at %{x:,.6~r}<extra>%{fullData.name}</extra>",
    }));
    traces.push({
      x: traces.map(({ x }) => x.at(-1)), y: traces.map(({ y }) => y.at(-1)), mode: "markers",
      marker: { size: 7, color: traces.map((_, k) => COLOURS[k % COLOURS.length]) },
      showlegend: false, hoverinfo: "skip",
    });
    if (alone) {
      const faint = (key, name, color) => ({
        x: traces[0].x, y: islands[0][key], name, mode: "lines", line: { width: 1, color },
        zorder: -1, hovertemplate: `${name}: %{y:.5~g}<extra></extra>`,
      });
      traces.push(faint("best", "best", "#9cc3f2"), faint("median", "median", "#f5b48f"));
    }
    const goal = { type: "line", xref: "paper", x0: 0, x1: 1, y0: task.best, y1: task.best };
    const near = task.best !== null && !logarithmic && task.best >= 2 * low - high && task.best <= 2 * high - low;
    plot(section.querySelector(".plot"), traces, {
      xaxis: axis("", { rangemode: "tozero", showgrid: false, uirevision: chosen + 1 }),
      yaxis: axis(task.unit, logarithmic ? { type: "log", dtick: Math.ceil(Math.log10(high / low) / 7), exponentformat: "power" } : { type: "linear", ...scoreRange(islands, low, high) }),
      shapes: near ? [{ ...goal, line: { color: GREY, width: 1, dash: "dot" } }] : [],
      showlegend: named,
    });
  });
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

function drawAncestry(section, counts) {
  const used = counts.toSorted((a, b) => b[1] - a[1]);
  const bars = used.flatMap(([name, times]) => [
    element("span", name.replace("_", " ")),
    element("i", [], { style: `width: ${(100 * times) / used[0][1]}%` }),
    element("span", number(times), { className: "note" }),
  ]);
  section.querySelector(".bars").replaceChildren(...bars);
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
    dots(learners.flatMap((event) => event.networks), "a sample", { color: "#b9c2cc", size: 5 }),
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
  rows.forEach((row, k) => Object.assign(row, { tabIndex: 0, onclick: () => choose(k), onfocus: () => choose(k) }));
  section.querySelector(".scroll").replaceChildren(listing);
  choose(Number(section.dataset.chosen ?? 0));
}

function drawWorkers(section, { workers, reasons, totals }) {
  const immigrants = totals.immigrants ? ` ${count(totals.immigrants, "network")} came from other servers.` : "";
  section.querySelector(".note").textContent =
    `${totals.failures ? count(totals.failures, "trial") : "No trial"} failed.${immigrants}`;
  const rows = workers.map((one) => [
    `${one.host} · ${one.name}${one.gone ? " (gone)" : ""}`, number(one.evaluations), number(one.per_second, 3),
    `${Math.round(100 * one.utilisation)}%`, number(one.failures),
    one.overdue_seconds ? duration(one.overdue_seconds) : "–",
  ]);
  const headings = ["worker", "evaluations", "per second", "busy", "failures", "overdue"];
  section.querySelector(".scroll").replaceChildren(rows.length ? table(headings, rows) : "No worker is connected.");
  section.querySelector("ul").replaceChildren(...reasons.map((reason) => element("li", reason.line)));
}

function drawSettings(section, { command, settings }) {
  const parts = command.split(/(?<= )(?=--)/); // A line breaks between options, not within one.
  section.querySelector("pre").replaceChildren(...parts.map((part) => element("span", part)));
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
