// Puts the page together.

const LIVE = "live" in document.documentElement.dataset;
let run = JSON.parse(byId("content").textContent);
let drawnWith = {};

// Each section's id, the function that draws it, and its material if it has any.
function sections() {
  const { task, totals, islands, networks, front, measures, archive, learners, exhibit, behaviour, workers, failures, running, state, join } = run;
  const member = archive?.members.find(({ id }) => id === chosenId);
  const offered = member ? [...networks, memberNetwork(archive, member)] : networks;
  const network = offered.find(({ id }) => id === chosenId) ?? networks[0];
  const menu = offered.map(({ id, score, links, neurons }) => ({ id, score, links, neurons }));
  const some = (list) => list?.length > 0 && list;
  const targets = some(exhibit.targets?.filter?.((one) => one.confusion || one.actual));
  const others = Object.entries(exhibit).filter(([key]) => ![...DRAWN_KEYS, ...TOLD_KEYS].includes(key));
  return [
    ["history", drawHistory, some(islands) && { islands, task }],
    ["measures", drawMeasures, some(Object.keys(measures)) && some(islands) && { measures, islands }],
    ["trail", drawTrail, exhibit.trail && exhibit.path && exhibit],
    ["targets", drawTargets, targets && { targets, rows: exhibit.rows, grown: "growth" in exhibit }],
    ["forecasts", drawForecasts, some(exhibit.forecasts)],
    ["columns", drawColumns, exhibit.columns],
    ["archive", drawArchive, archive && { ...archive, wirings: null, members: archive.members.map(({ id, score, measures }) => ({ id, score, measures })), chosen: chosenId }],
    ["network", drawNetwork, network && { menu, network, task, running }],
    ["front", drawFront, (!archive || front.length > 1) && some(front.filter(({ id }) => id)) && { front, chosen: network.id, task }],
    ["ancestry", drawAncestry, some(Object.entries(run.ancestry))],
    ["behaviour", drawBehaviour, behaviour && { behaviour, emptyGridPath: exhibit.empty_grid_path }],
    ["learners", drawLearners, some(learners) && { learners, task }],
    ["other", drawPairs, some(others.flatMap(([key, value]) => outline(key, value)))],
    ["islands", drawIslands, islands.length > 1 && { islands, task }],
    ["failures", drawFailures, failures.total && failures],
    ["workers", drawWorkers, { workers, totals, running, state, join }],
    ["settings", drawSettings, { command: run.command, settings: run.settings }],
  ];
}

// A section is drawn again only if its material has changed, and is hidden if there is none.
function render() {
  const all = sections();
  drawHeader(run);
  for (const [id, , material] of all) byId(id).hidden = !material;
  for (const [id, draw, material] of all) {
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

for (const medium of [PHONE, matchMedia("(prefers-color-scheme: dark)")]) {
  medium.addEventListener("change", () => {
    drawnWith = {};
    render();
  });
}
render();
