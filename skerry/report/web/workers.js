// Who did the work, and why trials failed.

// For the states of a run in which its workers' last speeds mean nothing.
const SILENT_WORKERS = { killed: "stopped", quiet: "unknown", stale: "unknown" };

function drawWorkers(section, { workers, totals, running, state, join }) {
  const speed = totals.seconds ? `${number(totals.evaluations / totals.seconds, 3)} evaluations a second over the run. ` : "";
  const migrants = totals.immigrants ? ` ${count(totals.immigrants, "network")} migrated between islands or servers.` : "";
  section.querySelector(".note").textContent =
    `${speed}Each worker's figures are for about its last 30 s. Compiling does not count.${migrants}`;
  const rows = workers.map((one) => {
    const overdue = one.overdue_seconds && `overdue by ${duration(one.overdue_seconds)}`;
    const trouble = one.gone ? "gone" : SILENT_WORKERS[state] ?? (running && overdue);
    const measured = !trouble || !(running || state in SILENT_WORKERS);
    return [
      `${one.host} · ${one.name}`, trouble || (running ? "working" : "finished"), number(one.evaluations),
      ...(measured ? [number(one.per_second, 3), `${Math.round(100 * one.utilisation)}%`] : ["–", "–"]),
      number(one.failures),
    ];
  });
  const headings = ["worker", "state", "evaluations", "per second", "busy", "failures"];
  section.querySelector(".scroll").replaceChildren(rows.length ? table(headings, rows) : "No worker has joined.");
  const invitation = state === "waiting" ? "" : join; // It is then at the top of the page.
  section.querySelector(".join").hidden = !invitation;
  showCommand(section, invitation);
}

// Reasons keep their order, so an update changes only their counts and closes none that is open.
function drawFailures(section, { total, reasons }) {
  const list = section.querySelector(".reasons");
  const unexplained = total - reasons.reduce((sum, reason) => sum + reason.count, 0);
  section.querySelector(".note").textContent =
    `${count(total, "trial")} failed.${unexplained > 0 ? ` For ${number(unexplained)} of them no reason was counted.` : ""}`;
  for (const extra of [...list.children].slice(reasons.length)) extra.remove();
  reasons.forEach(({ line, example, count: times }, k) => {
    const item = list.children[k] ?? list.appendChild(element("details", [element("summary"), element("pre")]));
    setText(item.firstChild, times ? `${number(times)} × ${line}` : line);
    setText(item.lastChild, example);
  });
}
