// The top of the page: the state of the run, its totals, and how far it has to go.

function drawHeader(run) {
  const { task, totals } = run;
  document.body.dataset.state = run.state;
  setText(byId("origin"), `skerry ${run.version} · ${task.kind} · ${run.folder}`);
  setText(byId("status"), run.status);
  const error = totals.standard_error ? ` ± ${number(totals.standard_error, 2)}` : "";
  byId("totals").replaceChildren(...pairs([
    [capital(task.final_unit), [number(totals.score), element("small", error)]],
    ["Links", number(totals.links)],
    ["Hidden neurons", number(totals.neurons)],
    ["Evaluations", number(totals.evaluations)],
    ["Generations", number(totals.generations)],
    ["Search time", duration(totals.seconds)],
  ]));
  setText(byId("remarks"), run.remarks.join(" "));
  byId("notice").hidden = !run.notice;
  setText(byId("notice").querySelector("p"), run.notice);
  showCommand(byId("notice"), run.advice);
  drawProgress(byId("progress"), run);
}

function drawProgress(node, { running, state, limit, saved, age }) {
  const bar = node.querySelector("progress"), parts = [];
  bar.hidden = !limit;
  if (limit) {
    const { name, done, most, seconds_left: left } = limit;
    bar.value = done / most;
    parts.push(name === "seconds" ? `${duration(done)} of ${duration(most)}` : `${number(done)} of ${number(most)} ${name}`);
    if (left !== null && state === "running") parts.push(`about ${duration(left)} left`);
  } else if (running) parts.push("No limit: it ends when it is solved or stops improving");
  if (saved && LIVE && running) parts.push(`saved ${duration(Math.round(age))} ago`);
  else if (saved && !["solved", "ended"].includes(state)) parts.push(`last saved ${new Date(1000 * saved).toLocaleString()}`);
  node.hidden = !parts.length;
  setText(node.querySelector("p"), capital(parts.join(" · ")));
}
