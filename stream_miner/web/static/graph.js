// The items of the table's first rules, linked and laid out by springs.

const AREA_OF_AN_ITEM = 8000;
const LONGEST_LABEL = 26;
const ITEM_HEIGHT = 38;
// Unless someone asks about it, one item may not take over the picture.
const MOST_LINKS_OF_AN_ITEM = 7;
// Where each item was last drawn, as shares of the width and height, so that an update moves little.
let lastPlaces = new Map();

function nodeOf(rules, item) {
  const letters = [...rules.nameOf(item)];
  const label = letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : letters.join("");
  const pen = byId("ramp").getContext("2d");
  pen.font = getComputedStyle(byId("graph")).font;
  return { item, label, width: Math.max(24, pen.measureText(label).width) + 8, links: 0 };
}

function linksOf(rules, chosen, area, mostLinks) {
  const [nodes, links] = [new Map(), new Map()];
  let room = area;
  for (const rule of chosen.subarray(0, 2000)) {
    const numbers = [...rules.left(rule), ...rules.right(rule)];
    const fresh = numbers.filter((number) => !nodes.has(number));
    if (links.size > 1.5 * (area / AREA_OF_AN_ITEM) || fresh.length * AREA_OF_AN_ITEM > room) continue;
    if (numbers.some((number) => nodes.get(number)?.links >= mostLinks)) continue;
    for (const number of fresh) {
      nodes.set(number, nodeOf(rules, rules.items[number]));
      room -= Math.max(AREA_OF_AN_ITEM, 2 * ITEM_HEIGHT * nodes.get(number).width);
    }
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

function moveTo(node, x, y, width, height) {
  node.x = Math.max(node.width / 2, Math.min(width - node.width / 2, x));
  node.y = Math.max(14, Math.min(height - 28, y));
}

/** Each item spirals out from its place until its label covers no other. */
function spreadOut(nodes, width, height) {
  const placed = [];
  for (const node of [...nodes].sort((a, b) => b.links - a.links)) {
    const { x, y } = node;
    const covers = (other) =>
      Math.abs(other.x - node.x) < (other.width + node.width) / 2 && Math.abs(other.y - node.y) < ITEM_HEIGHT;
    for (let turn = 1; turn < 2000 && placed.some(covers); turn++) {
      const reach = 6 * Math.sqrt(turn);
      moveTo(node, x + 1.5 * reach * Math.cos(2.4 * turn), y + reach * Math.sin(2.4 * turn), width, height);
    }
    placed.push(node);
  }
}

function layOut(nodes, links, width, height) {
  const spacing = Math.min(90, 0.68 * Math.sqrt((width * height) / nodes.length));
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
      moveTo(node, node.x + node.dx * share, node.y + node.dy * share, width, height);
    }
  }
  lastPlaces = new Map(nodes.map(({ item, x, y }) => [item, [x / width, y / height]]));
}

function drawGraph(rules, chosen, choice, choose) {
  const { width, height } = byId("graph").getBoundingClientRect();
  const mostLinks = chosen.length < rules.length ? Infinity : MOST_LINKS_OF_AN_ITEM;
  const [nodes, links] = linksOf(rules, chosen, width * height, mostLinks);
  layOut(nodes, links, width, height);
  spreadOut(nodes, width, height);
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
