// Fill in the page, and keep a live one up to date.

const POLL_MILLISECONDS = 1000;
const LIVE = "live" in document.documentElement.dataset;
let run = JSON.parse(byId("content").textContent);
const drawnWith = {};

function drawHeader({ task, totals, folder, version, status, running, remarks }) {
  byId("origin").textContent = `skerry ${version} · ${task.kind} · ${folder}`;
  Object.assign(byId("status"), LIVE && running
    ? { textContent: "Running", className: "running" }
    : { textContent: status, className: totals.solved ? "solved" : "" });
  const error = totals.standard_error ? ` ± ${number(totals.standard_error, 2)}` : "";
  const validated = !totals.ending && ["table", "sequence"].includes(task.kind);
  byId("totals").replaceChildren(...pairs([
    [capital(validated ? `validation ${task.unit}` : task.unit), [number(totals.score), element("small", error)]],
    ["Links", number(totals.links)],
    ["Hidden neurons", number(totals.neurons)],
    ["Evaluations", number(totals.evaluations)],
    ["Generations", number(totals.generations)],
    ["Search time", duration(totals.seconds)],
  ]));
  byId("remarks").textContent = remarks.join(" ");
}

// A section is drawn again only if its material has changed, and is hidden if there is none.
function render() {
  const { task, totals, islands, champion, front, learners, exhibit, behaviour, workers, reasons } = run;
  const chosen = front.some((one) => one.links === chosenLinks) ? chosenLinks : null;
  const some = (list) => list?.length > 0 && list;
  const targets = some(exhibit.targets?.filter?.((one) => one.confusion || one.actual));
  const sizes = front.map(({ links, score }) => ({ links, score }));
  const others = Object.entries(exhibit).filter(([key]) => ![...DRAWN_KEYS, ...TOLD_KEYS].includes(key));
  const sections = [
    ["history", drawHistory, some(islands) && { islands, task }],
    ["trail", drawTrail, exhibit.trail && exhibit.path && exhibit],
    ["targets", drawTargets, targets && { targets, rows: exhibit.rows, grown: "growth" in exhibit }],
    ["forecasts", drawForecasts, some(exhibit.forecasts)],
    ["network", drawNetwork, champion && { champion, front, chosen, task }],
    ["front", drawFront, some(front) && { front: sizes, chosen, task }],
    ["ancestry", drawAncestry, some(Object.entries(run.ancestry))],
    ["behaviour", drawBehaviour, behaviour && { behaviour, emptyGridPath: exhibit.empty_grid_path }],
    ["learners", drawLearners, some(learners) && { learners, task }],
    ["other", drawPairs, some(others.flatMap(([key, value]) => outline(key, value)))],
    ["workers", drawWorkers, { workers, reasons, totals }],
    ["settings", drawSettings, { command: run.command, settings: run.settings }],
  ];
  drawHeader(run);
  for (const [id, , material] of sections) byId(id).hidden = !material;
  for (const [id, draw, material] of sections) {
    const text = JSON.stringify(material);
    if (!material || text === drawnWith[id]) continue;
    drawnWith[id] = text;
    try {
      draw(byId(id), material);
    } catch (error) {
      reportError(error); // A task's own exhibit may hold anything; the rest still shows.
      byId(id).hidden = true;
    }
  }
}

async function poll(stamp = "") {
  try {
    const answer = await fetch("content.json", { headers: { "If-None-Match": stamp } });
    if (answer.status === 200) {
      [run, stamp] = [await answer.json(), answer.headers.get("ETag")];
      render();
    }
  } catch {
    Object.assign(byId("status"), { textContent: "Out of touch with the run", className: "" });
    stamp = "";
  }
  if (!run.totals.ending) setTimeout(poll, POLL_MILLISECONDS, stamp);
}

render();
if (LIVE && !run.totals.ending) poll();
