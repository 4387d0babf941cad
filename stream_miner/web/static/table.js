// The table of rules, a page at a time.

const PAGE_ROWS = 10;
const DIRECTIONS = { 1: ["up", "↑ "], 0: ["quiet", ""], "-1": ["down", "↓ "] };

function trendCell(rules, rule) {
  const [tone, arrow] = DIRECTIONS[rules.view.trends.directions[rule]];
  return element("span", { class: tone }, arrow, growth(rules.trend[rule]));
}

const SIDES = [
  { key: "antecedents", title: "Baskets with", tone: "if", side: (rules, rule) => rules.left(rule) },
  { key: "consequents", title: "Also have", tone: "then", side: (rules, rule) => rules.right(rule) },
];
const MEASURES = [
  { key: "count", title: "Baskets", format: whole },
  { key: "support", title: "Support", format: percent },
  { key: "confidence", title: "Confidence", format: percent },
  { key: "lift", title: "Lift", format: times },
  { key: "trend", title: "Trend", format: (_, rules, rule) => trendCell(rules, rule) },
  { key: "since", title: "Since", format: moment },
];

function drawTable(rules, chosen, choice, choose) {
  const measures = MEASURES.filter(({ key }) => rules[key]);
  const lastPage = Math.max(0, Math.ceil(chosen.length / PAGE_ROWS) - 1);
  const page = Math.min(choice.page, lastPage);
  const shown = [...chosen.subarray(page * PAGE_ROWS, (page + 1) * PAGE_ROWS)];

  function heading({ key, title, side }) {
    const isSorted = key === choice.sort;
    const click = () => choose({ sort: key, descending: isSorted ? !choice.descending : !side });
    const sorting = isSorted ? { "aria-sort": choice.descending ? "descending" : "ascending" } : {};
    return element("th", { scope: "col", ...sorting }, element("button", { "data-key": key, click }, title));
  }

  function row(rule, place) {
    const chip = (item) => {
      const attributes = { class: "chip", title: item, "data-key": `${place} ${item}`, click: () => choose({ item }) };
      return element("button", attributes, element("bdi", {}, rules.nameOf(item)));
    };
    const cells = [
      ...SIDES.map(({ tone, side }) => element("td", { class: tone }, rules.spell(side(rules, rule)).map(chip))),
      ...measures.map(({ key, title, format }) =>
        element("td", { "data-label": title }, format(rules[key][rule], rules, rule)),
      ),
    ];
    const line = element("tr", {}, cells);
    line.style.setProperty("--share", `${100 * rules.confidence[rule]}%`);
    return line;
  }

  refill(byId("table").tHead.rows[0], [...SIDES, ...measures].map(heading));
  refill(byId("table").tBodies[0], shown.map(row));
  const first = page * PAGE_ROWS;
  const range = `${whole(first + 1)}–${whole(first + shown.length)} of ${plural(chosen.length, "rule")}`;
  say("shown", shown.length ? range : rules.length ? "No rule matches" : "No rules");
  for (const [id, to] of [["previous", page - 1], ["next", page + 1]]) {
    const isPage = to >= 0 && to <= lastPage;
    // A button that is truly disabled would drop the keyboard's focus.
    byId(id).setAttribute("aria-disabled", !isPage);
    byId(id).onclick = () => isPage && choose({ page: to });
  }
}
