// What appeared, vanished, rose and fell.

// Where names are longer than this on average, a quarter of the page would hold a single rule.
const LONG_NAME = 16;
const signedPercent = numbers({ style: "percent", signDisplay: "exceptZero", maximumSignificantDigits: 2 });

function growth(ratio) {
  if (ratio === null || ratio === Infinity) return "new";
  return ratio >= 2 ? times(ratio) : signedPercent(ratio - 1);
}

function drawChanges(rules, isLive) {
  const hasTrend = Boolean(rules.trend);
  const lists = { appeared: null, vanished: null, rose: "up", fell: "down" };
  byId("changes").hidden = !isLive && !hasTrend;
  const names = rules.items.slice(0, 50).map(rules.nameOf);
  byId("changes").classList.toggle("wordy", names.join("").length > LONG_NAME * names.length);
  for (const [kind, tone] of Object.entries(lists)) {
    const lines = rules.view.changes[kind].map(({ rule, time, ratio }) => {
      const note = tone ? element("small", { class: tone }, growth(ratio)) : element("small", {}, moment(time));
      return element("li", { title: figuresOf(rule) }, element("span", {}, rules.words(rule)), note);
    });
    const list = byId(kind).querySelector("ol");
    byId(kind).hidden = !isLive && !tone;
    list.replaceChildren(...(lines.length ? lines : [element("li", { class: "quiet" }, "Nothing lately")]));
    if (tone) byId(kind).querySelector("small").textContent = hasTrend ? "in the latest span" : "in the last update";
  }
}

function figuresOf({ count, support, confidence, lift }) {
  return `${plural(count, "basket")}, support ${percent(support)}, confidence ${percent(confidence)}, lift ${times(lift)}`;
}
