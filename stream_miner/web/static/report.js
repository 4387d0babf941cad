// Shows the update that the file holds. With no server to ask, the cart is answered from the rules' scores.

const report = JSON.parse(byId("data").textContent);
const ancestors = new Map(Object.entries(report.ancestors));
const allBaskets = report.views[0];

async function recommend(rules, cart, limit) {
  if (!rules.length) rules = new Rules(allBaskets);
  const { items, scores, derived, popular } = rules.view;
  const held = new Set(cart.flatMap((item) => [item, ...(ancestors.get(item) ?? [])]));
  const isWanted = (item) => !held.has(item) && !derived.some((prefix) => item.startsWith(prefix));
  const has = items.map((item) => held.has(item));
  const size = (rule) => rules.left(rule).length + rules.right(rule).length;
  const best = new Map();
  for (const rule of upTo(rules.length).filter((rule) => rules.left(rule).every((number) => has[number]))) {
    for (const item of rules.spell(rules.right(rule)).filter(isWanted)) {
      const rival = best.get(item) ?? rule;
      if ((scores[rule] - scores[rival] || size(rival) - size(rule)) >= 0) best.set(item, rule);
    }
  }
  const byRule = [...best].sort(([a, first], [b, second]) => scores[second] - scores[first] || (a < b ? -1 : 1));
  const others = items.slice(0, popular).filter((item) => isWanted(item) && !best.has(item));
  return [
    ...byRule.slice(0, limit).map(([item, rule]) => ({ item, rule: rules.at(rule) })),
    ...others.map((item) => ({ item, rule: null })),
  ].slice(0, limit);
}

function showSegment(name) {
  views.show({ ...report.views.find(({ segment }) => segment === (name || null)), segments: report.segments });
}

const views = new Views({ isLive: false, recommend, onSegment: showSegment });
showSegment("");
