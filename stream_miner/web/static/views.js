// Joins the views. They all show one update, and the table's search and order hold for the charts too.

class Views {
  #choice = { search: "", item: null, sort: null, descending: true, page: 0 };
  #rules;
  #chosen;
  #cart;
  #isLive;
  #chartTimer;

  constructor({ isLive, recommend, onSegment }) {
    this.#isLive = isLive;
    this.#cart = new Cart(recommend);
    byId("segment").onchange = () => onSegment(byId("segment").value);
    byId("search").oninput = () => this.#choose({ search: byId("search").value });
    byId("focus").onclick = () => {
      byId("search").focus();
      this.#choose({ item: null });
    };
    new ResizeObserver(() => this.#drawChartsSoon()).observe(byId("scatter"));
    darkMode.onchange = () => this.#drawChartsSoon();
  }

  show(view) {
    const rules = new Rules(view);
    if (!this.#rules) Object.assign(this.#choice, { sort: view.order.by, descending: !view.order.lowest_first });
    this.#rules = rules;
    byId("views").hidden = false;
    drawSummary(rules);
    drawSegments(view);
    drawChanges(rules, this.#isLive);
    this.#cart.draw(rules);
    this.#choose({ page: this.#choice.page });
    this.#drawChartsSoon();
  }

  #choose = (change) => {
    const choice = Object.assign(this.#choice, { page: 0 }, change);
    const rules = this.#rules;
    this.#chosen = rules.matching(rules.sorted(choice.sort, choice.descending), choice.search, choice.item);
    say("focus", choice.item === null ? "" : rules.nameOf(choice.item));
    drawTable(rules, this.#chosen, choice, this.#choose);
    if (!("page" in change)) this.#drawChartsSoon();
  };

  /** After the table has been painted, and once for a burst of keys. */
  #drawChartsSoon() {
    clearTimeout(this.#chartTimer);
    this.#chartTimer = setTimeout(() => {
      if (!this.#rules) return;
      drawScatter(this.#rules, this.#chosen);
      drawGraph(this.#rules, this.#chosen, this.#choice, this.#choose);
    }, 60);
  }
}

function drawSummary({ view: { summary, window }, length }) {
  const [start, end] = [new Date(window.start), new Date(window.end)];
  const period = dates({ dateStyle: "medium", timeStyle: end - start < 600_000 ? "medium" : "short" });
  if (end >= start) say("window", ` · ${period.formatRange(start, end)}${window.final ? "" : " · provisional"}`);
  say("figure-rules", whole(summary.rules));
  say("figure-baskets", whole(summary.baskets));
  const least = plural(summary.min_count, "basket");
  const ofPairs = summary.min_pair_count < summary.min_count ? `, or ${whole(summary.min_pair_count)} if it has two items` : "";
  const notes = [
    !length && `No rules: ${summary.hint ?? `none passes the thresholds, which ask for ${least}`}.`,
    length < summary.rules && `Only the ${whole(length)} strongest rules are shown.`,
    summary.min_count_raised && `To fit the budget, a rule now needs ${least}${ofPairs}.`,
    length > 0 && summary.hint && `Hint: ${summary.hint}.`,
    summary.complete === false && "Some of this window's baskets were lost before they could be read.",
  ];
  say("notice", notes.filter(Boolean).join(" "));
}

function drawSegments({ segment, segments }) {
  const picker = byId("segment");
  const values = ["", ...segments];
  // Refilling would close the list while someone is choosing from it.
  if (JSON.stringify([...picker.options].map(({ value }) => value)) !== JSON.stringify(values)) {
    picker.replaceChildren(...values.map((value) => element("option", { value }, value || "All baskets")));
  }
  picker.value = segment ?? "";
  byId("segments").hidden = !segments.length;
}
