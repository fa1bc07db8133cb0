// A table that sorts by any column, and folds rows that have `children`.
//
// A column has a `title`, a `unit` and `value(row)`, which is null where there
// is none. It may have a `hint`, the colour of a `bar`, and `text(row)`, whose
// result stands in for the value unless it is null. The first holds the names.

const PAGE_ROWS = 300; // More at once would make sorting sluggish.
const OPEN_ROWS = 60; // A tree starts as deep as fits in this many.
const COLLATOR = new Intl.Collator("en", { numeric: true });

const descendants = (rows) => rows.flatMap((row) => [row, ...descendants(row.children ?? [])]);
const isParent = (row) => row.children?.length > 0;

// The values at which a column's bars are empty and full. Decibels have no natural zero.
function barScale(column, rows) {
  const values = rows.map(column.value).filter(Number.isFinite);
  return { low: column.unit === "dB" ? smallest(values) - 3 : 0, high: largest(values) };
}

class Table {
  // `onPick(row)` makes the names buttons. `tools` adds filtering and folding.
  constructor({ label, columns, rows, sortBy = null, onPick = null, tools = false }) {
    Object.assign(this, { columns, rows, onPick, limit: PAGE_ROWS, filter: "", flat: false });
    this.order = sortBy === null ? null : { column: sortBy, sign: this.firstSign(sortBy) };
    this.all = descendants(rows);
    this.nested = rows.some(isParent);
    this.open = new Set();
    let level = rows;
    for (let shown = rows.length; level.length; ) {
      const next = level.flatMap((row) => row.children ?? []);
      shown += next.length;
      if (shown > OPEN_ROWS && level.length > 1) break;
      level.forEach((row) => this.open.add(row));
      level = next;
    }

    this.heads = columns.map((column, index) =>
      html("th", { scope: "col", class: column.unit === "text" ? null : "number" },
        html("button", { title: column.hint, onclick: () => this.sort(index) }, column.title)));
    this.body = html("tbody");
    this.status = html("span", { class: "quiet", role: "status" });
    this.more = html("button", { class: "control more", onclick: () => this.showMore() });
    this.scroll = html("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": label },
      html("table", { "aria-label": label }, html("thead", {}, html("tr", {}, this.heads)), this.body),
      this.more);
    this.node = html("div", {}, tools && this.tools(), this.scroll);
    this.draw();
  }

  tools() {
    const setOpen = (rows) => () => this.change({ open: new Set(rows) });
    const folding = [control("Expand all", setOpen(this.all)), control("Collapse all", setOpen([]))];
    const update = (state) => {
      this.change(state);
      flat.setAttribute("aria-pressed", this.flat);
      for (const button of folding) button.disabled = this.isList();
    };
    const flat = control("Layers only", () => update({ flat: !this.flat }));
    flat.setAttribute("aria-pressed", false);
    const filter = html("input", {
      class: "control", type: "search", placeholder: "Filter by name or type", "aria-label": "Filter",
      oninput: () => update({ filter: filter.value.trim().toLowerCase() }),
    });
    return html("div", { class: "tools" }, filter, this.nested && [folding, flat], this.status);
  }

  change(state) {
    Object.assign(this, { limit: PAGE_ROWS }, state);
    this.draw();
  }

  firstSign(index) {
    const column = this.columns[index];
    return column.unit === "text" || column.unit === "dB" ? 1 : -1;
  }

  // The likelier way, the other way, and then back to the rows' own order.
  sort(column) {
    const sign = this.firstSign(column);
    let order = { column, sign };
    if (this.order?.column === column) order = this.order.sign === sign ? { column, sign: -sign } : null;
    this.change({ order });
  }

  sorted(rows) {
    if (!this.order) return rows;
    const { value, unit } = this.columns[this.order.column];
    const compare = unit === "text" ? COLLATOR.compare : (a, b) => (a > b) - (a < b);
    return [...rows].sort((first, second) => {
      const [a, b] = [value(first), value(second)];
      if (a === null || b === null) return (a === null) - (b === null);
      return this.order.sign * compare(a, b);
    });
  }

  isList() {
    return !this.nested || this.flat || this.filter !== "";
  }

  // [row, depth] for each row that is neither folded away nor filtered out.
  visible() {
    if (this.isList()) {
      const texts = this.columns.filter((column) => column.unit === "text");
      const matches = (row) => texts.some((column) => column.value(row)?.toLowerCase().includes(this.filter));
      return this.sorted(this.all.filter((row) => !isParent(row) && matches(row))).map((row) => [row, 0]);
    }
    const walk = (rows, depth) => this.sorted(rows).flatMap((row) =>
      [[row, depth], ...(isParent(row) && this.open.has(row) ? walk(row.children, depth + 1) : [])]);
    return walk(this.rows, 0);
  }

  draw() {
    const visible = this.visible();
    // Bars keep their scale whatever is folded.
    const scaleRows = this.isList() ? this.all.filter((row) => !isParent(row)) : this.all;
    const scales = this.columns.map((column) => column.bar && barScale(column, scaleRows));
    this.lines = new Map(visible.slice(0, this.limit).map(([row, depth]) => [row,
      html("tr", { class: isParent(row) ? "parent" : null },
        this.nameCell(row, depth),
        this.columns.map((column, index) => index > 0 && this.cell(row, column, scales[index])))]));
    this.body.replaceChildren(...this.lines.values());
    this.heads.forEach((head, index) => {
      if (this.order?.column !== index) head.removeAttribute("aria-sort");
      else head.setAttribute("aria-sort", this.order.sign > 0 ? "ascending" : "descending");
    });
    const left = visible.length - this.lines.size;
    this.more.hidden = left === 0;
    this.more.textContent = `Show more (${left.toLocaleString("en")} left)`;
    this.status.textContent = `${this.lines.size.toLocaleString("en")} of ${
      counted(this.isList() ? scaleRows.length : this.all.length, "row")}`;
    this.pick(this.picked);
  }

  showMore() {
    this.change({ limit: 4 * this.limit });
    this.scroll.focus({ preventScroll: true });
  }

  toggle(row) {
    if (!this.open.delete(row)) this.open.add(row);
    this.draw();
    this.lines.get(row).querySelector("button").focus({ preventScroll: true });
  }

  pick(row) {
    this.lines.get(this.picked)?.classList.remove("picked");
    this.picked = row;
    this.lines.get(row)?.classList.add("picked");
  }

  nameCell(row, depth) {
    let name = clipped(this.columns[0].value(row));
    if (isParent(row)) {
      const onclick = () => this.toggle(row);
      name = html("button", { class: "toggle", "aria-expanded": this.open.has(row), onclick }, name);
    } else if (this.onPick) {
      name = html("button", { class: "pick", onclick: () => this.onPick(row) }, name);
    } else if (!this.isList()) {
      name = html("span", { class: "leaf" }, name);
    }
    return html("th", { scope: "row", style: `padding-left: ${8 + 15 * Math.min(depth, 12)}px` }, name);
  }

  cell(row, column, scale) {
    const value = column.value(row);
    const text = column.text?.(row) ?? (value === null ? "" : UNITS[column.unit](value));
    if (column.unit === "text") return html("td", { class: "quiet" }, clipped(text));
    if (value === null) return html("td", { class: "number quiet" }, clipped(text));
    const share = scale?.high > scale?.low
      ? Math.min(Math.max(100 * (value - scale.low) / (scale.high - scale.low), 0), 100) : 0;
    return html("td", { class: "number" }, text,
      column.bar && html("span", { class: `bar ${column.bar}`, style: `--share: ${share.toFixed(1)}%` }));
  }
}
