// Each kernel's speed against its work per byte, under the machine's roofs.

const skipsWork = (step) => step.saving > 1;
const colourOf = (step) => (skipsWork(step) ? "orange" : step.int8 ? "green" : "blue");
const intensityOf = (step) => step.flops / step.bytes;
const rateOf = (step, ms = step.lat) => 1000 * step.flops / ms;
const recoverable = (step) => Math.max(step.lat - step.limit.ms, 0);
const boundOf = (step) => (step.limit.memory_bound ? "memory" : "compute");
const isPlottable = (step) => step.flops > 0 && step.bytes > 0;

// The machine's peaks, and the highest limit of the kernels that can pass them, from the top down.
function peaksOf(steps, roofs) {
  const peaks = [{ rate: roofs.float32, style: "blue", name: "float32 peak" }];
  if (steps.some((step) => step.int8)) peaks.push({ rate: roofs.int8, style: "green", name: "int8 peak" });
  const [highest] = steps.filter(skipsWork).sort((a, b) => b.limit.peak - a.limit.peak);
  if (highest) {
    peaks.push({ rate: highest.limit.peak, style: "orange dashed", name: `${highest.kernel.split("/")[0]} limit` });
  }
  return peaks.sort((a, b) => b.rate - a.rate);
}

// The fastest, in the nearest cache, and that of the largest size.
function slopesOf({ bandwidths }) {
  const fastest = bandwidths.reduce((a, b) => (b.rate >= a.rate ? b : a));
  return [...new Set([fastest, bandwidths.at(-1)])];
}

function drawRoofs(chart, xAxis, yAxis, peaks, slopes) {
  const top = peaks[0].rate;
  const ends = slopes.map(({ rate }) => {
    const start = Math.max(xAxis.low, yAxis.low / rate);
    return [[start, start * rate], [top / rate, top]];
  });
  const corner = [Math.max(xAxis.low, yAxis.low / slopes[0].rate), Math.max(yAxis.low, xAxis.low * slopes.at(-1).rate)];
  chart.path([...ends[0], ...ends.at(-1).toReversed(), corner], "area grey");
  slopes.forEach(({ bytes, rate }, i) => {
    chart.path(ends[i], "line grey");
    const [[x0, y0], [x1, y1]] = ends[i].map(([x, y]) => [chart.x(x), chart.y(y)]);
    const degrees = Math.atan2(y1 - y0, x1 - x0) * 180 / Math.PI;
    const text = `${UNITS.bandwidth(rate)} reading ${UNITS.bytes(bytes).replace(/\.0+/, "")}`;
    const lead = (i ? 36 : 16) / Math.hypot(x1 - x0, y1 - y0);
    chart.label(x0 + lead * (x1 - x0), y0 + lead * (y1 - y0) + (i ? 14 : -7), text, "start", degrees);
  });
  let lastY = -Infinity;
  for (const { rate, style, name } of peaks) {
    chart.path([[rate / slopes[0].rate, rate], [xAxis.high, rate]], `line ${style}`);
    // Beside the marks, which crowd under the right end of a roof.
    lastY = Math.max(chart.y(rate) + 4, lastY + 12);
    chart.label(chart.x(rate / slopes[0].rate) - 14, lastY, `${name} ${UNITS.count(rate)}`, "end");
  }
}

function rooflineChart(steps, roofs) {
  const peaks = roofs ? peaksOf(steps, roofs) : [];
  const slopes = roofs ? slopesOf(roofs) : [];
  const ridges = peaks.flatMap((peak) => slopes.map((slope) => peak.rate / slope.rate));
  const xAxis = logAxis(
    [...steps.map(intensityOf), ...ridges.flatMap((ridge) => [ridge / 30, ridge * 2])],
    "FLOPs per byte", (tick) => (tick < 1000 ? String(+tick.toPrecision(2)) : UNITS.count(tick)));
  const yAxis = logAxis(
    [...steps.map((step) => rateOf(step)), ...peaks.flatMap((peak) => [peak.rate, peak.rate / 30])],
    "FLOPs a second", UNITS.count);
  const kinds = [["blue", "float32"], ["orange", "Winograd or Strassen"], ["green", "int8"]]
    .filter(([colour]) => steps.some((step) => colourOf(step) === colour));
  const chart = new Chart("Roofline", 320, xAxis, yAxis, legend(kinds, "Larger marks take longer"));
  if (roofs) drawRoofs(chart, xAxis, yAxis, peaks, slopes);
  const longest = largest(steps.map((step) => step.lat));
  for (const step of steps) chart.dot(intensityOf(step), rateOf(step), colourOf(step), radiusOf(step.lat / longest));
  return chart;
}

function describeStep(step) {
  const speed = step.flops > 0 ? `${UNITS.flops(rateOf(step))} and ` : "";
  const facts = `${[step.type, step.kernel].filter(Boolean).join(", ")}: ${UNITS.ms(step.lat)}, ${
    speed}${UNITS.bytes(step.bytes)} moved.`;
  return step.limit ? `${facts} At its ${boundOf(step)} roof it would take ${UNITS.ms(step.limit.ms)}.` : facts;
}

function rankingOf(steps, roofs, onPick) {
  const columns = [
    { title: "Layer", unit: "text", value: (step) => step.name },
    { title: "Time", unit: "ms", value: (step) => step.lat, bar: roofs ? null : "blue" },
  ];
  if (roofs) {
    columns.push(
      { title: "Of roof", unit: "percent", value: (step) => 100 * step.limit.ms / step.lat,
        hint: "Its speed, as a share of its roof's" },
      { title: "Roof", unit: "text", value: boundOf },
      { title: "Recoverable", unit: "ms", value: recoverable, bar: "blue",
        hint: "The time that it would save by reaching its roof" });
  }
  return new Table({ label: "Ranking of layers", columns, rows: steps, sortBy: columns.length - 1, onPick });
}

function rooflineSection({ steps: all, roofs, on_gpu: onGpu }) {
  const cost = roofs ? recoverable : (step) => step.lat;
  const steps = all.filter((step) => step.lat > 0).sort((a, b) => cost(b) - cost(a));
  if (steps.length === 0) return null;
  const plotted = steps.filter(isPlottable);
  const chart = plotted.length > 0 && rooflineChart(plotted, roofs);
  const ranking = rankingOf(steps, roofs, chart ? (step) => choose(step) : null);
  const distance = (step, x, y) =>
    (isPlottable(step) ? Math.hypot(chart.x(intensityOf(step)) - x, chart.y(rateOf(step)) - y) : Infinity);
  const choose = chart && chart.follow(steps, distance, (step) => {
    if (isPlottable(step)) chart.point(intensityOf(step), rateOf(step), rateOf(step, step.limit?.ms));
    else chart.cursor.removeAttribute("d");
    chart.say(step.name, describeStep(step));
    ranking.pick(step);
  });
  if (chart) choose(steps[0]);

  const skipping = steps.some(skipsWork);
  const summary = roofs
    ? `At most ${UNITS.ms(sum(steps.map(recoverable)))} of ${UNITS.ms(sum(steps.map((step) => step.lat)))
    } could be recovered if every layer reached this machine's measured limits.${
      skipping ? " Winograd and Strassen skip multiplications, so can pass the peak." : ""}`
    : `No roof is drawn: ${onGpu ? "this model ran on a GPU, and only the CPU's limits can be measured" : "none was measured"}.`;
  return section("roofline", "Roofline", summary,
    roofs && steps.some((step) => step.limit.ms > 1.1 * step.lat && !step.limit.memory_bound)
      && notices(["A layer is above its roof, so the machine was busy while the roofs were measured."]),
    split(chart ? chart.node : quiet("No layer does arithmetic, so there is nothing to plot."),
      roofs ? "Layers by recoverable time" : "Layers by time", ranking.node),
    smallPrint(
      "A mark is one kernel, with the layers fused into it. Its bytes are its inputs, weights and outputs, each counted once. Layers that only move data are ranked but not plotted.",
      roofs && "The peaks are multiply-adds in registers, and the slopes plain reading, measured with the model's threads just after it ran. On a busy machine they come out low, and a layer can pass them.",
      roofs && `A layer's memory roof is the speed of reading as many bytes as it moves: ${
        roofs.bandwidths.map(({ bytes, rate }) => `${UNITS.bandwidth(rate)} at ${UNITS.bytes(bytes)}`).join(", ")
      }. That assumes the best of the caches, so recoverable time is an upper bound, not a forecast.`,
      skipping && `FLOPs are those of direct convolution. Winograd's and Strassen's kernels need fewer multiplications, here by up to ${
        UNITS.times(largest(steps.map((step) => step.saving)))}, so each is held to its peak times its own saving. That leaves out its transforms and its larger weights, and cannot be reached.`,
      steps.some((step) => step.int8) && "int8 layers are held to the peak of the fastest int8 multiply-add. Kernels that widen their operands to stay exact (_i16, _f32) cannot reach it."));
}
