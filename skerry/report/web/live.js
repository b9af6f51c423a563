// Keeps a live page up to date, and says so when it cannot.

const POLL_MILLISECONDS = 1000, PATIENCE_MILLISECONDS = 20_000;

// The server leaves out the plots and drawings if they are still those of the stamp.
async function news() {
  try {
    const answer = await fetch(`content.json?${run.stamp}`, { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
    if (answer.ok) return await answer.json();
    if (answer.headers.get("Proof") === run.next?.proof) { // The run has been resumed. See handover.py.
      history.replaceState(null, "", `/${run.next.secret}/`);
      return { next: null };
    }
    if (answer.status === 403) return outOfTouch("The server refuses this address, as it does once it has been started again. Open the one that it printed.");
    return outOfTouch(`The server cannot show the run. ${await answer.text()}`);
  } catch {
    if (run.last) return {}; // A dashboard ends with its run, and the page has shown how.
    return outOfTouch("The page's server does not answer. If it has ended, skerry watch gives a new page.");
  }
}

function outOfTouch(cause) {
  return {
    state: "stale", status: "Out of touch with the run", notice: `${cause}\nThe figures on this page may be out of date.`,
    advice: "", running: false, limit: null, join: "",
  };
}

// A run that has ended may be resumed, so this never ends.
async function follow() {
  for (;;) {
    await new Promise((wake) => setTimeout(wake, POLL_MILLISECONDS));
    run = { ...run, ...(await news()) };
    render();
  }
}

if (LIVE) follow();
