// A cart to try, and what goes with it.

const OFFERS = 5;
const CHOICES = 20;

class Cart {
  #items = new Set();
  #rules;
  #asked = 0;
  #recommend;

  /** `recommend(rules, items, limit)` gives what /recommend gives as `items`. */
  constructor(recommend) {
    this.#recommend = recommend;
    const input = byId("cart-input");
    input.oninput = () => this.#suggest();
    byId("cart-form").onsubmit = (event) => {
      event.preventDefault();
      const typed = input.value.trim();
      input.value = "";
      if (typed) this.#add(this.#itemCalled(typed));
    };
  }

  async draw(rules = this.#rules) {
    if (rules !== this.#rules) {
      this.#rules = rules;
      if (document.activeElement !== byId("cart-input")) this.#suggest();
    }
    refill(byId("cart"), [...this.#items].map((item) => this.#chip(item)));
    const turn = ++this.#asked;
    const offers = await this.#recommend(rules, [...this.#items], OFFERS).catch(() => null);
    if (turn !== this.#asked) return;
    refill(byId("offers"), (offers ?? []).map((offer) => this.#offer(offer)));
    say("cart-note", offers ? this.#note(offers) : "The server did not answer.");
  }

  #note(offers) {
    if (!this.#items.size) return "The cart is empty. Add an item to see what goes with it.";
    return offers.some(({ rule }) => rule) ? "Goes with this cart:" : "No rule adds to this cart.";
  }

  #add(item) {
    this.#items.add(item);
    this.#suggest();
    this.draw();
  }

  #itemCalled(typed) {
    const { items, nameOf } = this.#rules;
    const isNamed = (item) => folded(nameOf(item)) === folded(typed);
    return items.includes(typed) ? typed : (items.find(isNamed) ?? typed);
  }

  #suggest() {
    const { items, nameOf } = this.#rules;
    const fits = this.#rules.itemsWith(byId("cart-input").value.trim());
    const choices = items.filter((item, number) => fits[number] && !this.#items.has(item)).slice(0, CHOICES);
    byId("cart-choices").replaceChildren(...choices.map((item) => element("option", { value: item }, nameOf(item))));
  }

  #chip(item) {
    const click = () => {
      this.#items.delete(item);
      if (!this.#items.size) byId("cart-input").focus();
      this.draw();
    };
    const name = element("bdi", {}, this.#rules.nameOf(item));
    return element("button", { class: "chip removable", "data-key": item, click }, name);
  }

  #offer({ item, rule }) {
    const name = this.#rules.nameOf(item);
    const reason = rule
      ? [`In ${whole(rule.count)} of ${plural(rule.antecedent_count, "basket")} with `, ...this.#rules.words(rule, "antecedent")]
      : ["Popular with everyone"];
    const adding = { "aria-label": `Add ${name}`, "data-key": item, click: () => this.#add(item) };
    const title = element("b", {}, element("bdi", {}, name));
    return element("li", {}, title, element("button", adding, "+"), element("small", {}, reason));
  }
}
