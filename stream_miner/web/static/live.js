// Follows the server: /updates says when to fetch the rules again, and /status how things flow.

const STATUS_MS = 2000;
const live = { segment: "", isPaused: false, isLoading: false, isBehind: true, version: null, updates: null };

// A path alone would inherit any user and password in the page's address, which `fetch` refuses.
const address = (path, query = []) => new URL(`${path}?${new URLSearchParams(query)}`, location.origin + location.pathname);

async function get(path, query, patienceMs = 5000) {
  const answer = await fetch(address(path, query), { signal: AbortSignal.timeout(patienceMs) });
  if (!answer.ok) throw new Error(answer.statusText);
  return answer.json();
}

const views = new Views({
  isLive: true,
  async recommend(rules, items, limit) {
    const query = [["limit", limit], ["segment", rules.view.segment ?? ""], ...items.map((item) => ["item", item])];
    return (await get("recommend", query)).items;
  },
  onSegment(segment) {
    live.segment = segment;
    load();
  },
});

/** One at a time, and with a rest between, so that quick updates never keep the page busy. */
async function load() {
  live.isBehind = true;
  if (live.isLoading) return;
  live.isLoading = true;
  try {
    while (live.isBehind) {
      live.isBehind = false;
      const [began, segment] = [performance.now(), live.segment];
      const view = await get("view", { segment }, 60_000).catch(() => undefined);
      if (view === undefined) return void (live.isBehind = true);
      if (view && segment === live.segment) {
        live.version = view.version;
        views.show(view);
        await new Promise((resume) => setTimeout(resume, 2 * (performance.now() - began)));
      }
    }
  } finally {
    live.isLoading = false;
  }
}

function drawStatus(status) {
  const trouble = status ? status.stale : "the server does not answer";
  const state = trouble && live.version ? "Stale" : live.isPaused ? "Paused" : live.version ? "Live" : "Waiting";
  say("state", (byId("state").dataset.state = state));
  say("stale", trouble ? `${live.version ? "These rules may be stale" : "Waiting"}: ${trouble}.` : "");
  if (status && !status.summary && !live.version) say("notice", "No rules yet. They will appear here with the first update.");
  const figures = { rate: ["baskets_per_second", whole], lag: ["lag", whole], age: ["update_age_seconds", ago] };
  for (const [id, [name, format]] of Object.entries(figures)) {
    say(`figure-${id}`, typeof status?.[name] === "number" ? format(status[name]) : "–");
  }
}

async function checkStatus() {
  if (document.hidden) return;
  const status = await get("status").catch(() => null);
  const isOutdated = status?.summary && status.summary.version !== live.version;
  // This also covers a stream that a proxy has cut or holds back.
  if (status && !live.isLoading && (live.isBehind || (isOutdated && !live.isPaused))) await load();
  drawStatus(status);
}

/** A browser allows few connections to one server, so a page that nobody sees gives its own up. */
function listen() {
  live.updates?.close();
  if (document.hidden || live.isPaused) return;
  live.updates = new EventSource(address("updates"));
  live.updates.onmessage = ({ lastEventId }) => {
    if (!live.version) checkStatus();
    else if (Number(lastEventId) !== live.version) load();
  };
}

function refresh() {
  listen();
  checkStatus();
}

byId("pause").onclick = () => {
  live.isPaused = !live.isPaused;
  say("pause", live.isPaused ? "Resume" : "Pause");
  refresh();
};
document.onvisibilitychange = refresh;
for (const part of document.querySelectorAll(".flow, #pause")) part.hidden = false;
refresh();
setInterval(checkStatus, STATUS_MS);
