// The bytes that are live in layers' outputs over one run.

// For each step: when it starts and ends, and the bytes live during it.
function timelineOf({ steps, tensors }) {
  const changes = new Array(steps.length + 1).fill(0);
  for (const { first, last, bytes } of tensors) {
    changes[first] += bytes;
    changes[last + 1] -= bytes;
  }
  let [clock, live] = [0, 0];
  return steps.map(({ name, lat }, index) =>
    ({ name, index, start: clock, end: (clock += lat), live: (live += changes[index]) }));
}

const peakOf = (timeline) => timeline.reduce((a, b) => (b.live > a.live ? b : a), { live: 0 });

function tensorTable({ steps, tensors }, { index }) {
  const columns = [
    { title: "Output of", unit: "text", value: (tensor) => steps[tensor.first].name },
    { title: "Shape", unit: "text",
      value: ({ shape, dtype }) => (dtype === "float32" ? shape : `${shape} ${dtype}`) },
    { title: "Held until", unit: "text", value: (tensor) => steps[tensor.last].name },
    { title: "Size", unit: "bytes", value: (tensor) => tensor.bytes, bar: "green" },
  ];
  const rows = tensors.filter(({ first, last }) => first <= index && index <= last);
  return new Table({ label: "Live tensors", columns, rows, sortBy: 3 }).node;
}

function memorySection(model) {
  const timeline = timelineOf(model);
  const peak = peakOf(timeline);
  const duration = timeline.at(-1)?.end;
  if (!(peak.live > 0 && duration > 0)) return null;

  const unit = 1024 ** Math.floor(Math.log2(peak.live) / 10);
  const chart = new Chart("Live memory", 200,
    linearAxis(0, duration, "Time into the run", UNITS.ms),
    linearAxis(0, peak.live * 1.15, "", UNITS.bytes, unit));
  const outline = timeline.flatMap(({ start, end, live }) => [[start, live], [end, live]]);
  chart.path([[0, 0], ...outline, [duration, 0]], "area green");
  chart.path(outline, "line green");
  const middle = ({ start, end }) => (start + end) / 2;
  const early = middle(peak) < duration / 2;
  chart.label(chart.x(middle(peak)) + (early ? 6 : -6), chart.y(peak.live) - 7,
    `Peak ${UNITS.bytes(peak.live)}`, early ? "start" : "end");

  const heading = html("span");
  const list = html("div");
  const distance = ({ start, end }, x) => Math.max(chart.x(start) - x, x - chart.x(end));
  const choose = chart.follow(timeline, distance, (moment) => {
    chart.point(middle(moment), moment.live, 0);
    chart.say(moment.name, `runs with ${UNITS.bytes(moment.live)} live.`);
    heading.textContent = moment === peak ? "Tensors at the peak" : "Tensors at the cursor";
    back.hidden = moment === peak;
    list.replaceChildren(tensorTable(model, moment));
  });
  const back = html("button", { class: "link", onclick: () => { choose(peak); chart.svg.focus(); } }, "Back to the peak");
  choose(peak);
  return section("memory", "Memory",
    "Bytes live in the layers' outputs. The model's inputs, its weights and scratch memory come on top.",
    split(chart.node, [heading, back], list));
}
