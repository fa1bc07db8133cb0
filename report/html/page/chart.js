// Axes, marks, and a cursor that follows the pointer or the arrow keys.

const CHART_WIDTH = 640;
const MARGIN = { left: 62, right: 12, top: 12, bottom: 38 };

// An axis has `ticks`, and `place(value)` from 0 to 1.

function logAxis(values, title, format) {
  const [low, high] = [smallest(values) / 1.5, largest(values) * 1.5];
  const decades = Math.log10(high / low);
  const steps = decades > 3 ? [1] : decades > 1.2 ? [1, 2, 5] : [1, 1.5, 2, 3, 5, 7];
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; ++power) {
    ticks.push(...steps.map((step) => step * 10 ** power).filter((tick) => tick >= low && tick <= high));
  }
  return { title, format, ticks, low, high, place: (value) => Math.log10(value / low) / decades };
}

// Ticks are round multiples of `unit`.
function linearAxis(low, high, title, format, unit = 1) {
  const rough = (high - low) / unit / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = unit * power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high; ++i) ticks.push(i * step);
  return { title, format, ticks, low, high, place: (value) => (value - low) / (high - low) };
}

// Kinds of mark differ in shape too, for those who cannot tell their colours apart.
const SHAPES = {
  blue: (r) => `m${-r},0a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0`,
  orange: (r) => `m0,${-1.25 * r}l${1.25 * r},${1.25 * r}l${-1.25 * r},${1.25 * r}l${-1.25 * r},${-1.25 * r}z`,
  green: (r) => `m${-0.9 * r},${-0.9 * r}h${1.8 * r}v${1.8 * r}h${-1.8 * r}z`,
};

const mark = (x, y, colour, radius) =>
  svg("path", { class: `mark ${colour}`, d: `M${x},${y}${SHAPES[colour](radius)}` });

// The area of a mark grows with its share of the largest.
const radiusOf = (share) => 2.5 + 6 * Math.sqrt(share);

// Each of `kinds` is [colour, text].
const legend = (kinds, remark) =>
  html("div", { class: "legend" },
    kinds.map(([colour, text]) => html("span", {},
      svg("svg", { viewBox: "-6 -6 12 12", "aria-hidden": true }, mark(0, 0, colour, 4.2)), text)),
    remark && html("span", {}, remark));

class Chart {
  constructor(label, height, xAxis, yAxis, key = null) {
    const [left, right] = [MARGIN.left, CHART_WIDTH - MARGIN.right];
    const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
    this.x = (value) => left + xAxis.place(value) * (right - left);
    this.y = (value) => bottom - yAxis.place(value) * (bottom - top);
    const text = (x, y, anchor, words, transform) =>
      svg("text", { x, y, "text-anchor": anchor, transform }, words);
    const tidy = (axis, tick) => axis.format(tick).replace(/\.0+(?!\d)|(\.\d*[1-9])0+(?!\d)/, "$1");
    this.marks = svg("g");
    this.cursor = svg("path", { class: "cursor" });
    this.svg = svg("svg", {
      class: "chart", viewBox: `0 0 ${CHART_WIDTH} ${height}`, tabindex: 0,
      role: "application", "aria-label": `${label}. The arrow keys move through it.`,
    },
    xAxis.ticks.map((tick) => [
      svg("path", { class: "grid", d: `M${this.x(tick)},${top}V${bottom}` }),
      text(this.x(tick), bottom + 15, "middle", tidy(xAxis, tick))]),
    yAxis.ticks.map((tick) => [
      svg("path", { class: "grid", d: `M${left},${this.y(tick)}H${right}` }),
      text(left - 6, this.y(tick) + 4, "end", tidy(yAxis, tick))]),
    svg("path", { class: "grid", fill: "none", d: `M${left},${top}V${bottom}H${right}` }),
    text((left + right) / 2, height - 4, "middle", xAxis.title),
    text(-(top + bottom) / 2, 10, "middle", yAxis.title, "rotate(-90)"),
    this.marks, this.cursor);
    this.caption = html("figcaption", { "aria-live": "polite" });
    this.node = html("figure", {}, key, html("div", { class: "plot" }, this.svg), this.caption);
  }

  // Through `points`, each [x, y] in the axes' units.
  path(points, style) {
    const d = points.map(([x, y], i) => `${i ? "L" : "M"}${this.x(x).toFixed(1)},${this.y(y).toFixed(1)}`);
    this.marks.append(svg("path", { class: style, d: d.join("") }));
  }

  dot(x, y, colour, radius) {
    this.marks.append(mark(this.x(x), this.y(y), colour, radius));
  }

  // At a place in pixels.
  label(x, y, text, anchor = "start", degrees = 0) {
    const transform = `translate(${x},${y}) rotate(${degrees})`;
    this.marks.append(svg("text", { class: "label", "text-anchor": anchor, transform }, text));
  }

  // Rings (x, y), with a line from there to `toY` if that is given.
  point(x, y, toY = y) {
    const [column, row] = [this.x(x), this.y(y)];
    this.cursor.setAttribute("d", `M${column},${row}${SHAPES.blue(4)}M${column},${row}V${this.y(toY)}`);
  }

  say(name, text) {
    this.caption.replaceChildren(html("b", {}, name), " ", text);
  }

  // Calls `show` with whichever of `items` the user points at, by the least
  // `distance(item, x, y)` in pixels, or steps to. Returns a function that
  // chooses one likewise.
  follow(items, distance, show) {
    let current = 0;
    const choose = (index) => {
      current = Math.min(Math.max(index, 0), items.length - 1);
      show(items[current]);
    };
    const onPointer = (event) => {
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
      const distances = items.map((item) => distance(item, x, y));
      const nearest = distances.indexOf(smallest(distances));
      if (nearest !== current) choose(nearest);
    };
    this.svg.addEventListener("pointermove", onPointer);
    this.svg.addEventListener("pointerdown", onPointer);
    this.svg.addEventListener("keydown", (event) => {
      const move = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, Home: -Infinity, End: Infinity }[event.key];
      if (!move || event.altKey || event.metaKey) return;
      event.preventDefault();
      choose(current + move);
    });
    return (item) => choose(items.indexOf(item));
  }
}
