// The items of the table's first rules, linked and laid out by springs.

const AREA_OF_AN_ITEM = 8500;
const LONGEST_LABEL = 18;
// Where each item was last drawn, as shares of the width and height, so that an update moves little.
let lastPlaces = new Map();

function linksOf(rules, chosen, mostItems) {
  const [nodes, links] = [new Map(), new Map()];
  for (const rule of chosen.subarray(0, 2000)) {
    const fresh = [...rules.left(rule), ...rules.right(rule)].filter((number) => !nodes.has(number));
    if (nodes.size + fresh.length > mostItems || links.size >= 2 * mostItems) continue;
    for (const number of fresh) nodes.set(number, { item: rules.items[number], links: 0 });
    for (const from of rules.left(rule)) {
      for (const to of rules.right(rule)) {
        const key = `${Math.min(from, to)} ${Math.max(from, to)}`;
        if (links.has(key)) continue;
        const ends = [nodes.get(from), nodes.get(to)];
        ends.forEach((end) => end.links++);
        links.set(key, { ends, rule });
      }
    }
  }
  return [[...nodes.values()], [...links.values()]];
}

function layOut(nodes, links, width, height) {
  const spacing = Math.min(90, 0.62 * Math.sqrt((width * height) / nodes.length));
  nodes.forEach((node, at) => {
    // Round a circle, in the order of the rules, so that linked items start as neighbours.
    const angle = (2 * Math.PI * at) / nodes.length;
    const [x, y] = lastPlaces.get(node.item) ?? [0.5 + 0.3 * Math.cos(angle), 0.5 + 0.3 * Math.sin(angle)];
    Object.assign(node, { x: x * width, y: y * height });
  });
  const push = (a, b, force) => {
    // Labels are wide, so a gap counts for less across than down.
    const [across, down] = [a.x - b.x || 0.1, a.y - b.y || 0.1];
    const gap = Math.hypot(across / 1.5, down);
    const share = force(gap) / gap;
    [a.dx, a.dy, b.dx, b.dy] = [a.dx + across * share, a.dy + down * share, b.dx - across * share, b.dy - down * share];
  };
  const isSettled = nodes.every((node) => lastPlaces.has(node.item));
  for (let stride = isSettled ? 2 : 24; stride > 0.1; stride *= 0.975) {
    for (const node of nodes) [node.dx, node.dy] = [(0.5 - node.x / width) * 90, (0.5 - node.y / height) * 90];
    nodes.forEach((a, at) => nodes.slice(0, at).forEach((b) => push(a, b, (gap) => spacing ** 3 / gap ** 2 / 2)));
    for (const { ends: [a, b] } of links) push(a, b, (gap) => -(gap ** 2) / spacing / Math.min(a.links, b.links));
    for (const node of nodes) {
      const share = Math.min(1, stride / Math.hypot(node.dx, node.dy));
      const margin = Math.max(14, 3.6 * node.label.length);
      node.x = Math.max(margin, Math.min(width - margin, node.x + node.dx * share));
      node.y = Math.max(16, Math.min(height - 28, node.y + node.dy * share));
    }
  }
  lastPlaces = new Map(nodes.map(({ item, x, y }) => [item, [x / width, y / height]]));
}

function drawGraph(rules, chosen, choice, choose) {
  const { width, height } = byId("graph").getBoundingClientRect();
  const [nodes, links] = linksOf(rules, chosen, Math.min(30, (width * height) / AREA_OF_AN_ITEM));
  for (const node of nodes) {
    const letters = [...rules.nameOf(node.item)];
    node.label = letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : letters.join("");
  }
  layOut(nodes, links, width, height);
  const lifts = liftScale(rules);

  function line({ ends: [a, b], rule }) {
    const look = { stroke: shade(lifts.share(rules.lift[rule])), "stroke-width": 1 + 3 * rules.confidence[rule] };
    return shape("line", { x1: a.x, y1: a.y, x2: b.x, y2: b.y, ...look });
  }

  function dot({ item, label, x, y, links }) {
    const radius = Math.min(12, 4 + 2 * Math.sqrt(links));
    const click = () => choose({ item: item === choice.item ? null : item });
    const keydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      click();
    };
    return shape(
      "g",
      { role: "button", tabindex: 0, "aria-pressed": item === choice.item, "data-key": item, click, keydown },
      shape("title", {}, rules.nameOf(item)),
      shape("circle", { cx: x, cy: y, r: radius }),
      shape("text", { x, y: y + radius + 12 }, label),
    );
  }

  refill(byId("graph"), [...links.map(line), ...nodes.map(dot)]);
}
