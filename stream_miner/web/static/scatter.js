// Support against confidence on a canvas, coloured by lift. Support and lift are on logarithmic scales.

const MARGIN = { left: 56, right: 16, top: 10, bottom: 38 };
const SHADES = 24;

/** The least and the most of the values, and each value's place between them, from 0 to 1. */
function logScale(values, rules, floor, padding = 1) {
  let [least, most] = rules.length ? [Infinity, floor] : [floor, 1];
  for (const rule of rules) {
    least = Math.min(least, Math.max(floor, values[rule]));
    most = Math.max(most, values[rule]);
  }
  [least, most] = [least / padding, most * padding];
  const span = Math.log(most / least);
  return { least, most, share: (value) => (span ? Math.log(Math.max(least, value) / least) / span : 0.5) };
}

const liftScale = (rules) => logScale(rules.lift, upTo(rules.length), 0.01);

function ticksOf({ least, most }, room) {
  const within = (steps) =>
    [...upTo(11)]
      .flatMap((power) => steps.map((step) => step / 10 ** power))
      .filter((tick) => tick >= least && tick <= Math.min(1, most));
  const choices = [[1, 1.5, 2, 3, 4, 5, 6, 8], [1, 2, 5], [1, 3]].map(within);
  return choices.find((ticks) => ticks.length <= room) ?? within([1]);
}

/** Round values that enclose the rules' confidences. */
function confidenceTicks(rules, chosen) {
  const { least, most } = logScale(rules.confidence, chosen, 0.001);
  const step = [2, 5, 10].find((step) => 100 * (most - least) <= 5 * step) ?? 20;
  const first = Math.max(0, Math.ceil((100 * least) / step) - 1);
  const last = Math.min(100 / step, Math.floor((100 * most) / step) + 1);
  return [...upTo(last - first + 1)].map((at) => ((first + at) * step) / 100);
}

function drawAxes(pen, width, height, x, y, supports, confidences) {
  const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
  const style = getComputedStyle(pen.canvas);
  Object.assign(pen, { font: `11px ${style.fontFamily}`, textBaseline: "middle", textAlign: "right" });
  const line = (...box) => {
    pen.fillStyle = style.borderTopColor;
    pen.fillRect(...box.map(Math.round));
    pen.fillStyle = style.color;
  };
  for (const tick of confidences) {
    line(MARGIN.left, y(tick), width - MARGIN.left - MARGIN.right, 1);
    pen.fillText(roundPercent(tick), MARGIN.left - 6, y(tick));
  }
  pen.textAlign = "center";
  for (const tick of ticksOf(supports, width / 75)) {
    line(x(tick), top, 1, bottom - top);
    pen.fillText(roundPercent(tick), x(tick), bottom + 12);
  }
  pen.fillText("support", (width + MARGIN.left) / 2, height - 8);
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.fillText("confidence", -(top + bottom) / 2, 7);
  pen.restore();
}

function drawLegend(lifts) {
  const ramp = byId("ramp");
  const pen = ramp.getContext("2d");
  for (const column of upTo(ramp.width)) {
    pen.fillStyle = shade(column / ramp.width);
    pen.fillRect(column, 0, 1, ramp.height);
  }
  say("least-lift", times(lifts.least));
  say("most-lift", times(lifts.most));
}

function drawScatter(rules, chosen) {
  const canvas = byId("scatter");
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const supports = logScale(rules.support, chosen, 0.5 / (rules.baskets || 1), 1.15);
  const lifts = liftScale(rules);
  const x = (support) => MARGIN.left + supports.share(support) * (width - MARGIN.left - MARGIN.right);
  const confidences = confidenceTicks(rules, chosen);
  const [lowest, highest] = [confidences[0], confidences.at(-1)];
  const y = (confidence) =>
    MARGIN.top + ((highest - confidence) / (highest - lowest)) * (height - MARGIN.top - MARGIN.bottom);
  drawAxes(pen, width, height, x, y, supports, confidences);
  drawLegend(lifts);

  // Dots that would cover each other are drawn once, so the work is bounded by the canvas's area.
  const radius = chosen.length > 5000 ? 2 : chosen.length > 300 ? 3 : 5;
  const dots = new Map();
  for (const rule of chosen) {
    const cell = Math.round(x(rules.support[rule]) / radius) * 4096 + Math.round(y(rules.confidence[rule]) / radius);
    if (!(rules.lift[dots.get(cell)] >= rules.lift[rule])) dots.set(cell, rule);
  }
  const place = (rule) => [x(rules.support[rule]), y(rules.confidence[rule])];
  const shades = Array.from({ length: SHADES + 1 }, () => []);
  for (const rule of dots.values()) shades[Math.round(SHADES * lifts.share(rules.lift[rule]))].push(rule);
  pen.globalAlpha = 0.85;
  shades.forEach((alike, step) => {
    pen.fillStyle = shade(step / SHADES);
    for (const rule of alike) {
      pen.beginPath();
      pen.arc(...place(rule), radius, 0, 2 * Math.PI);
      pen.fill();
    }
  });
  followPointer(rules, chosen, [...dots.values()], place);
}

// Kept across updates, so that the keyboard does not lose its place.
let steppedTo = -1;

function followPointer(rules, chosen, drawn, place) {
  const [canvas, marker] = [byId("scatter"), byId("marker")];

  function pointAt(rule) {
    marker.hidden = rule === undefined;
    if (marker.hidden) return say("pointed", "Point at a dot, or use the arrow keys, to see its rule.");
    [marker.style.left, marker.style.top] = place(rule).map((pixels) => `${pixels}px`);
    const found = rules.at(rule);
    byId("pointed").replaceChildren(element("b", {}, rules.words(found)), element("br"), figuresOf(found));
  }

  canvas.onpointermove = canvas.onpointerdown = ({ offsetX, offsetY }) => {
    let [nearest, reach] = [undefined, 24];
    for (const rule of drawn) {
      const [x, y] = place(rule);
      const distance = Math.hypot(x - offsetX, y - offsetY);
      if (distance < reach) [nearest, reach] = [rule, distance];
    }
    pointAt(nearest);
  };
  canvas.onkeydown = (event) => {
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    steppedTo = Math.max(0, Math.min(chosen.length - 1, steppedTo + step));
    pointAt(chosen[steppedTo]);
  };
  pointAt(document.activeElement === canvas ? chosen[steppedTo] : undefined);
}
