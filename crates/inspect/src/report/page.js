// @ts-check
// Draws the HTML report's treemap and symbol table. Names only ever reach the page as text nodes.

/** @typedef {"flash" | "ram"} Memory */
/** @typedef {"section" | "library" | "file" | "crate" | "name"} Level */
/** @typedef {Record<Level | "address", string> & Record<Memory, number>} Row */
/** @typedef {{label: string, size: number, rows: Row[]}} Group */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */

const PAGE_ROWS = 100;
const TITLE_HEIGHT = 20;
const COLOURS = 8;
/** A cell with fewer pixels than this is merged with the smaller ones after it. */
const MIN_AREA = 120;

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
/** @param {number} bytes */
const count = (bytes) => bytes.toLocaleString("en-US");

/** @param {string} tag @param {string} [text] */
function element(tag, text = "") {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

/** @type {{labels: string[], rows: [string, string, number, number, number[]][]}} */
const data = JSON.parse(byId("data").textContent ?? "");
/** @type {Row[]} */
const allRows = data.rows.map(([name, address, flash, ram, indexes]) => {
  const [section, library, file, crate] = indexes.map((index) => data.labels[index]);
  return { name, address: `0x${address}`, flash, ram, section, library, file, crate };
});

/** @param {Level} level @param {string} label */
const shorten = (level, label) => (level === "file" ? label.slice(label.lastIndexOf("/") + 1) : label);

/** @param {Row[]} rows @param {Level} level @param {Memory} memory */
function groupRows(rows, level, memory) {
  /** @type {Map<string, Group>} */
  const groups = new Map();
  for (const row of rows.filter((row) => row[memory] > 0)) {
    const group = groups.get(row[level]) ?? { label: row[level], size: 0, rows: [] };
    group.size += row[memory];
    group.rows.push(row);
    groups.set(group.label, group);
  }
  return [...groups.values()].sort((one, other) => other.size - one.size);
}

/**
 * Merges the groups that would be too small to see.
 * @param {Group[]} groups @param {number} area
 */
function visible(groups, area) {
  const total = groups.reduce((sum, group) => sum + group.size, 0);
  const small = groups.findIndex((group) => (group.size / total) * area < MIN_AREA);
  // Some always stay, so that zooming into the rest makes progress.
  const rest = small < 0 ? [] : groups.slice(Math.max(small, Math.min(Math.floor(area / 1000), 200)));
  if (rest.length < 2) return groups;
  const size = rest.reduce((sum, group) => sum + group.size, 0);
  const others = { label: `(${count(rest.length)} others)`, size, rows: rest.flatMap((group) => group.rows) };
  return [...groups.slice(0, -rest.length), others];
}

/**
 * A squarified treemap: fills strips along the shorter side for as long as that makes their cells more square.
 * @param {Group[]} groups @param {Box} box @returns {Box[]}
 */
function tile(groups, { x, y, width, height }) {
  const scale = (width * height) / groups.reduce((sum, group) => sum + group.size, 0);
  const areas = groups.map((group) => group.size * scale);
  const boxes = [];
  for (let start = 0, end = 0; start < areas.length; start = end) {
    const side = Math.min(width, height);
    /** @param {number} sum @param {number} last */
    const worst = (sum, last) => Math.max((side / sum) ** 2 * areas[start], (sum / side) ** 2 / areas[last]);
    let sum = areas[end++];
    while (end < areas.length && worst(sum + areas[end], end) <= worst(sum, end - 1)) sum += areas[end++];
    const [depth, isColumn] = [sum / side, width >= height];
    let along = isColumn ? y : x;
    for (const length of areas.slice(start, end).map((area) => area / depth)) {
      if (isColumn) boxes.push({ x, y: along, width: depth, height: length });
      else boxes.push({ x: along, y, width: length, height: depth });
      along += length;
    }
    if (isColumn) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
  }
  return boxes;
}

/** @param {string} tag @param {Group} group @param {Level} level @param {Box} box */
function cell(tag, group, level, box) {
  const made = element(tag);
  made.title = `${group.label}\n${count(group.size)} bytes`;
  made.style.cssText = `left:${box.x}px;top:${box.y}px;width:${box.width}px;height:${box.height}px`;
  const text = `${shorten(level, group.label)}${tag === "button" ? "  " : "\n"}${count(group.size)}`;
  if (box.width > 40 && box.height > 16) made.append(element("span", box.height > 30 ? text : text.split("\n")[0]));
  return made;
}

/** @type {{label: string, rows: Row[], depth: number}[]} The zoom levels, outermost first. */
let trail = [{ label: "All", rows: allRows, depth: 0 }];

function drawTreemap() {
  const memory = /** @type {Memory} */ (byId("memory").value);
  const levels = /** @type {Level[]} */ ([...new Set([byId("grouping").value, "file", "name"])]);
  const { rows, depth } = trail[trail.length - 1];
  const [level, inner] = levels.slice(depth);
  const { clientWidth: width, clientHeight: height } = byId("treemap");
  const all = groupRows(rows, level, memory);
  const [groups, real] = [visible(all, width * height), new Set(all)];
  const cells = tile(groups, { x: 0, y: 0, width, height }).map((box, index) => {
    const group = groups[index];
    const button = cell("button", group, level, box);
    button.className = `c${index % COLOURS}`;
    const inside = { x: 2, y: TITLE_HEIGHT, width: box.width - 5, height: box.height - TITLE_HEIGHT - 3 };
    if (inner && inside.width > 20 && inside.height > 12) {
      const parts = visible(groupRows(group.rows, inner, memory), inside.width * inside.height);
      button.append(...tile(parts, inside).map((box, index) => cell("div", parts[index], inner, box)));
    }
    button.onclick = () => {
      if (inner || !real.has(group)) {
        const label = shorten(level, group.label);
        return zoom([...trail, { label, rows: group.rows, depth: depth + Number(real.has(group)) }]);
      }
      byId("search").value = group.label;
      drawTable();
      byId("search").focus();
    };
    return button;
  });
  byId("treemap").replaceChildren(...cells);
  const steps = trail.map(({ label }, index) =>
    Object.assign(element("button", label), { onclick: () => zoom(trail.slice(0, index + 1)) }),
  );
  byId("trail").replaceChildren(...steps);
}

/** @param {typeof trail} steps */
function zoom(steps) {
  trail = steps;
  drawTreemap();
}

/** @type {[keyof Row, string][]} */
const COLUMNS = [
  ["name", "Name"], ["flash", "Flash"], ["ram", "RAM"], ["address", "Address"],
  ["section", "Section"], ["file", "Source file"], ["library", "Library"],
];
/** @param {keyof Row} key */
const isSize = (key) => key === "flash" || key === "ram";
const table = allRows.map((row) => {
  return { row, text: [row.name, row.address, row.section, row.file, row.library, row.crate].join("\n").toLowerCase() };
});
let order = { key: "", direction: 1 };

/** @param {keyof Row} key */
function sortBy(key) {
  const direction = order.key === key ? -order.direction : isSize(key) ? -1 : 1;
  order = { key, direction };
  table.sort(({ row: a }, { row: b }) => direction * (Number(a[key] > b[key]) - Number(a[key] < b[key])));
  const headings = COLUMNS.map(([column, title]) => {
    const heading = element("th");
    heading.className = isSize(column) ? "number" : "";
    if (column === key) heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    heading.append(Object.assign(element("button", title), { onclick: () => sortBy(column) }));
    return heading;
  });
  byId("columns").replaceChildren(...headings);
  drawTable();
}

/** @param {Row} row */
function tableRow(row) {
  const line = element("tr");
  for (const [key] of COLUMNS) {
    const value = row[key];
    const text = typeof value === "number" ? (value ? count(value) : "") : key === "file" ? shorten(key, value) : value;
    line.append(Object.assign(element("td", text), { title: value, className: isSize(key) ? "number" : "" }));
  }
  return line;
}

function drawTable(limit = PAGE_ROWS) {
  const words = byId("search").value.toLowerCase().split(" ");
  const found = table.filter(({ text }) => words.every((word) => text.includes(word))).map(({ row }) => row);
  /** @param {Memory} memory */
  const sum = (memory) => count(found.reduce((sum, row) => sum + row[memory], 0));
  byId("rows").replaceChildren(...found.slice(0, limit).map(tableRow));
  const share = `${count(found.length)} of ${count(table.length)}`;
  byId("count").textContent = `${share} · ${sum("flash")} bytes of flash, ${sum("ram")} of RAM`;
  byId("more").hidden = found.length <= limit;
  byId("more").onclick = () => drawTable(limit + 10 * PAGE_ROWS);
}

const firstMemory = allRows.some((row) => row.flash > 0) ? "flash" : "ram";
byId("memory").value = firstMemory;
byId("memory").onchange = byId("grouping").onchange = () => zoom(trail.slice(0, 1));
byId("search").oninput = () => drawTable();
window.onresize = drawTreemap;
sortBy(firstMemory);
drawTreemap();
