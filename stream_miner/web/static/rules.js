// One segment's rules, kept in columns. A rule is its position; only those on screen become elements.

const collate = new Intl.Collator(undefined, { numeric: true }).compare;
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

function upTo(length) {
  return new Int32Array(length).map((_, position) => position);
}

function ranksOf(length, compare) {
  const ranks = new Int32Array(length);
  upTo(length).sort(compare).forEach((position, rank) => (ranks[position] = rank));
  return ranks;
}

class Rules {
  #orders = new Map();
  #searchable;

  constructor(view) {
    this.view = view;
    this.items = view.items;
    this.length = view.counts.length;
    this.baskets = view.summary.baskets;
    this.names = new Map(Object.entries(view.names));
    let end = 0;
    this.sides = view.side_lengths.map((length) => view.side_items.slice(end, (end += length)));
    const column = (value) => new Float64Array(this.length).map((_, rule) => value(rule));
    this.count = view.counts;
    this.support = column((rule) => this.count[rule] / this.baskets);
    this.confidence = column((rule) => this.count[rule] / view.antecedent_counts[rule]);
    this.lift = column(
      (rule) => (this.count[rule] * this.baskets) / (view.antecedent_counts[rule] * view.consequent_counts[rule]),
    );
    this.since = view.since_s && column((rule) => view.since_s[rule] * 1000);
    this.trend = view.trends && column((rule) => this.#trendRatio(rule));
  }

  /** Support in the latest span over that in the rest; 1 if either span is empty. */
  #trendRatio(rule) {
    const [baskets, count] = [this.view.trends.baskets[rule], this.view.trends.counts[rule]];
    const ratio = count / baskets / ((this.count[rule] - count) / (this.baskets - baskets));
    return Number.isNaN(ratio) ? 1 : ratio;
  }

  nameOf = (item) => this.names.get(item) ?? item;
  left = (rule) => this.sides[this.view.antecedents[rule]];
  right = (rule) => this.sides[this.view.consequents[rule]];
  spell = (side) => side.map((number) => this.items[number]);

  /** In the form that the API gives. */
  at(rule) {
    return {
      antecedent: this.spell(this.left(rule)),
      consequent: this.spell(this.right(rule)),
      count: this.count[rule],
      antecedent_count: this.view.antecedent_counts[rule],
      support: this.support[rule],
      confidence: this.confidence[rule],
      lift: this.lift[rule],
    };
  }

  /** A rule's side, or the whole rule, as running text. */
  words(rule, side) {
    if (!side) return [...this.words(rule, "antecedent"), " → ", ...this.words(rule, "consequent")];
    const name = (item) => (rule.names && Object.hasOwn(rule.names, item) ? rule.names[item] : this.nameOf(item));
    return rule[side].flatMap((item) => [" + ", element("bdi", {}, name(item))]).slice(1);
  }

  /** Ties keep the order in which the rules came, the strongest first. So does a column that is not here. */
  sorted(column, descending) {
    if (!this[column] && !this.view[column]) return upTo(this.length);
    const key = `${column} ${descending}`;
    if (!this.#orders.has(key)) {
      const values = this[column] ?? this.#alphabetical(this.view[column]);
      const sign = descending ? -1 : 1;
      this.#orders.set(key, upTo(this.length).sort((a, b) => sign * (values[a] - values[b]) || a - b));
    }
    return this.#orders.get(key);
  }

  #alphabetical(sideOfRule) {
    const names = this.items.map(this.nameOf);
    const itemRank = ranksOf(names.length, (a, b) => collate(names[a], names[b]));
    const sideRank = ranksOf(this.sides.length, (a, b) => {
      const [first, second] = [this.sides[a], this.sides[b]];
      const at = first.findIndex((number, place) => number !== second[place]);
      return at < 0 || at >= second.length ? first.length - second.length : itemRank[first[at]] - itemRank[second[at]];
    });
    return sideOfRule.map((side) => sideRank[side]);
  }

  /** For each item, whether its code or name holds the word. */
  itemsWith(word) {
    this.#searchable ??= this.items.map((item) => folded(`${item} ${this.nameOf(item)}`));
    const wanted = folded(word);
    return this.#searchable.map((text) => text.includes(wanted));
  }

  /** Those of the rules that hold every word of the search somewhere, and the item if there is one. */
  matching(rules, search, item) {
    const demands = (search.match(/\S+/g) ?? []).map((word) => this.itemsWith(word));
    if (item !== null) demands.push(this.items.map((each) => each === item));
    const { antecedents, consequents } = this.view;
    for (const fits of demands) {
      const sideFits = this.sides.map((side) => side.some((number) => fits[number]));
      rules = rules.filter((rule) => sideFits[antecedents[rule]] || sideFits[consequents[rule]]);
    }
    return rules;
  }
}
