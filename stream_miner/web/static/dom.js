// Elements and figures. Text reaches the page only as text nodes, whatever an item's name holds.

const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat());
  return node;
}

const element = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(byId("graph").namespaceURI, tag), attributes, children);

/** Replaces the children, and keeps the keyboard's place: on the same key, or else as near as may be. */
function refill(parent, children) {
  const stops = () => [...parent.querySelectorAll("[data-key]")];
  const focused = document.activeElement;
  const place = stops().indexOf(focused);
  parent.replaceChildren(...children);
  if (place < 0) return;
  const now = stops();
  const next = now.find((stop) => stop.dataset.key === focused.dataset.key) ?? now[place] ?? now.at(-1);
  next?.focus({ preventScroll: true });
}

/** Leaves equal text alone, so that a screen reader does not repeat it. No text hides the element. */
function say(id, text) {
  const node = byId(id);
  if (node.textContent !== text) node.textContent = text;
  node.hidden = !text;
}

const numbers = (options) => new Intl.NumberFormat("en", options).format;
const whole = numbers({ maximumFractionDigits: 0 });
const percent = numbers({ style: "percent", minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const roundPercent = numbers({ style: "percent", maximumSignificantDigits: 2 });
const threeDigits = numbers({ minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const times = (ratio) => `${threeDigits(ratio)}×`;
const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

const dates = (options) => new Intl.DateTimeFormat(undefined, options);
const CLOCK = dates({ timeStyle: "medium" });
const DAY = dates({ month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
const YEAR = dates({ dateStyle: "medium" });

/** As briefly as its distance from now allows. */
function moment(time) {
  const [then, now] = [new Date(time), new Date()];
  if (then.toDateString() === now.toDateString()) return CLOCK.format(then);
  return (then.getFullYear() === now.getFullYear() ? DAY : YEAR).format(then);
}

function ago(seconds) {
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${whole(Math.floor(seconds / size))} ${unit} ago`;
}

const darkMode = matchMedia("(prefers-color-scheme: dark)");

/** From 0 to 1. Lightness changes with the hue, so the scale holds for the colour-blind. */
function shade(share) {
  const lightness = darkMode.matches ? 0.55 + 0.33 * share : 0.78 - 0.36 * share;
  return `oklch(${lightness} 0.14 ${darkMode.matches ? 260 - 175 * share : 165 + 145 * share})`;
}
