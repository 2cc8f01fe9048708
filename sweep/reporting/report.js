// The page's controls. The figures are defined in charts.py; this only gives them their data.
const $ = id => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const PAGE = 100, MOST_CHOICES = 16, ERRORS_ONLY = 1;
const VERDICTS = ["best", "tied", "undecided", "worse", "diverged"];
const naturally = (a, b) => typeof a == "number" && typeof b == "number" ? a - b
  : String(a).localeCompare(String(b), "en", {numeric: true});
const denseFirst = (a, b) => b.startsWith("dense") - a.startsWith("dense") || naturally(a, b);
const number = x => x == null ? "" : Math.abs(x) >= 1e3 && Math.abs(x) < 1e7 ? Math.round(x).toLocaleString("en")
  : x && Math.abs(x) < 1e-3 ? x.toExponential(2) : String(+x.toPrecision(3));
const percent = x => `${x < 0 ? "−" : "+"}${Math.abs(100 * x).toFixed(Math.abs(x) < .1 ? 1 : 0)}%`;
const count = n => n.toLocaleString("en");

/** Text is only ever appended, never parsed. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function records(columns) {
  const lists = Object.entries(columns).map(([name, c]) => [name, Array.isArray(c) ? c : c.at.map(i => c.values[i])]);
  return lists[0][1].map((_, index) => {
    const row = {index};
    for (const [name, list] of lists) row[name] = list[index];
    return row;
  });
}

function save(name, type, text) {
  const link = element("a", {download: name, href: URL.createObjectURL(new Blob([text], {type}))});
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// What the reader has chosen.

const rows = records(data.columns);
const state = {filters: [], picked: null, sort: null, limit: PAGE};
const problem = () => +$("problem").value;
const metricOf = id => data.metrics.find(metric => metric.id == id);
const inProblem = () => rows.filter(row => row.problem == problem());
const passes = row => state.filters.every(filter => filter.passes(row));
const filtered = () => inProblem().filter(passes);
const standing = row => row.verdict + (row.lost ? ` (${row.lost}/${row.seeds})` : "")
  + (row.dropped ? `, dropped after ${row.dropped} seed${row.dropped > 1 ? "s" : ""}` : "");
const estimate = (row, id) => `${id}_text` in row && row.lost ? `${row.lost}/${row.seeds} diverged`
  : row[`${id}_text`] ?? number(row[id]);

/** As `leaders` in sheet.py, but all of them. */
function leaders() {
  const shown = filtered(), healthy = shown.some(row => !row.lost) ? shown.filter(row => !row.lost) : shown;
  healthy.sort((a, b) => (a.dropped > 0) - (b.dropped > 0));
  const seen = new Set(), cells = healthy.filter(row => !seen.has(row.cell) && seen.add(row.cell));
  return cells.length > 1 ? cells : healthy.slice(0, data.mostSeries / 2);
}
const overlaid = () => state.picked ? [...state.picked] : leaders().slice(0, data.mostSeries);

function filterFor({id, title, numeric, searched}, own) {
  const values = [...new Set(own.map(row => row[id]))].sort(
    id == "verdict" ? (a, b) => VERDICTS.indexOf(a) - VERDICTS.indexOf(b) : (a, b) => (a == null) - (b == null) || naturally(a, b));
  if (values.length < 2) return [];
  const group = (...inputs) => element("fieldset", {}, element("legend", {}, title), ...inputs);
  if (numeric && (searched || values.length > MOST_CHOICES)) {
    const [low, high] = [["from", values[0]], ["to", values.findLast(x => x != null)]].map(([end, value]) =>
      element("input", {type: "number", step: "any", placeholder: number(value), ariaLabel: `${title} ${end}`}));
    return {
      node: group(low, " to ", high),
      passes: row => row[id] == null || !(row[id] < low.valueAsNumber || row[id] > high.valueAsNumber),
      text: () => (low.value || high.value) && `${title} from ${low.value || low.placeholder} to ${high.value || high.placeholder}`,
    };
  }
  const boxes = new Map(values.map(value => [value, element("input", {type: "checkbox", checked: true})]));
  const ticked = () => values.filter(value => boxes.get(value).checked).map(value => value ?? "none");
  return {
    node: group(...values.map(value => element("label", {}, boxes.get(value), ` ${value ?? "none"}`))),
    passes: row => boxes.get(row[id])?.checked ?? true,
    text: () => ticked().length < values.length && `${title}: ${ticked().join(", ") || "nothing"}`,
  };
}

function resetFilters() {
  const own = inProblem();
  state.filters = [...data.axes, {id: "verdict", title: "verdict"}].flatMap(axis => filterFor(axis, own));
  $("filters").replaceChildren(...state.filters.map(filter => filter.node));
}

// Figures.

function curvesOf(id) {
  const chosen = overlaid();
  const points = chosen.flatMap(({index, label, lost}) => {
    const [steps, means, halves] = data.curves[id]?.[index] ?? [0, [], []];
    return means.map((y, i) => ({label, y, half: halves[i], step: data.steps[steps][i], lost: lost > 0 && i == means.length - 1}));
  });
  const absent = chosen.filter(row => !data.curves[id]?.[row.index]), all = leaders().length;
  const early = absent.filter(row => row.lost).length, left = absent.filter(row => !row.lost && row[id] != null).length;
  const notes = [
    !state.picked && all > chosen.length && `These are the ${chosen.length} best of ${count(all)} learners, ranks and settings.`,
    points.some(point => point.lost) && "A cross is the last point before a seed diverged.",
    chosen.some(row => row.dropped) && "Some were dropped early, so their means are over fewer seeds.",
    early && `${early} diverged before the first point.`,
    left && `To keep the page small, the curves of ${left} of these are left out; export --curves has them.`,
  ];
  return [{curves: points}, notes];
}

function dataFor(figure, metric) {
  if (figure.states) return [{states: records(figure.states)}, []];
  if (figure.spec.data.name == "curves") return curvesOf(metric.id);
  const {id} = metric;
  // Vega copies what it is given, so it gets only the columns that the figure names.
  const named = [...new Set(JSON.stringify(figure.spec).match(/\w+/g))].filter(word => Object.hasOwn(data.columns, word));
  const own = (figure.across ? rows.filter(passes) : filtered()).map(row => {
    const point = {y: row.lost ? null : row[id], half: row[`${id}_half`] ?? null, text: estimate(row, id), standing: standing(row)};
    for (const name of named) point[name] = row[name];
    return point;
  });
  return [{rows: own}, []];
}

async function draw(card) {
  const {figure, chart, note} = card, chosen = metricOf($("metric").value);
  let metric = metricOf(figure.metric) ?? chosen, aside = "";
  if (figure.spec.data.name == "curves") {
    if (!metric.curve) aside = `There is no curve of ${metric.title}.`;
    metric = metricOf(metric.curve ?? data.metrics[0].curve) ?? metric;
  }
  const [datasets, notes] = dataFor(figure, metric), [points] = Object.values(datasets);
  if (card.node.parentNode == $("curves")) notes.push("Tick rows of the table to choose them.");
  const log = figure.metric ? metric.log : $("log").checked;
  if (log && points.some(point => point.y != null && point.y <= 0)) notes.push("A log scale leaves out values of 0 or less.");
  const style = getComputedStyle(document.body), width = chart.clientWidth;
  const series = [...new Set(points.map(point => point[figure.spec.usermeta.series] ?? ""))].sort(denseFirst);
  const longest = Math.max(...series.map(name => name.length));
  const slots = {
    metric: metric.title, log, scale: log ? "log" : "linear", width, series,
    overlaid: overlaid().map(row => row.label).sort(denseFirst),
    columns: Math.max(1, Math.floor((width - 50) / (6 * Math.min(longest, 44) + 30))),
    ink: style.getPropertyValue("--ink").trim(), paper: style.getPropertyValue("--paper").trim(),
  };
  const spec = JSON.parse(JSON.stringify(figure.spec), (_, part) => part?.$ ? slots[part.$] : part);
  spec.datasets = {...datasets, levels: structuredClone(data.problems[problem()].levels[metric.id] ?? [])};
  spec.background = null;
  spec.description = `${figure.title}. ${figure.caption}`;
  note.textContent = [aside, ...notes].filter(Boolean).join(" ");
  card.drawn?.finalize();
  card.drawn = null;
  if (points.length) card.drawn = await vegaEmbed(chart.appendChild(element("div")), spec, {actions: false, renderer: "svg", mode: "vega-lite", logLevel: ERRORS_ONLY});
  else chart.append(element("p", {className: "note"}, "Nothing to show for this choice."));
  chart.replaceChildren(chart.lastChild);
}

function cardFor(figure) {
  const card = {figure, chart: element("div", {className: "chart"}), note: element("span")};
  const stem = figure.files[problem()];
  const links = (stem ? ["pdf", "png"] : []).map(kind => element("a",
    {href: `figures/${stem}.${kind}`, title: "The figure as first shown"}, kind.toUpperCase()));
  const svg = element("button", {type: "button", title: "The figure as it is now",
    onclick: async () => card.drawn && save(`${stem ?? figure.name}.svg`, "image/svg+xml", await card.drawn.view.toSVG())}, "SVG");
  card.node = element("figure", {}, element("h3", {}, figure.title), card.chart,
    element("figcaption", {}, figure.caption, " ", card.note, element("span", {className: "saves"}, ...links, svg)));
  card.node.dataset.name = figure.name;
  return card;
}

let cards = [], drawing = false;
const stale = new Set();

/** One at a time, so that the page answers between figures. */
async function redraw(some = cards) {
  for (const card of some) stale.add(card);
  if (drawing) return;
  drawing = true;
  $("figures").ariaBusy = "true";
  for (const card of stale) {
    stale.delete(card);
    try {
      if (card.node.isConnected) await draw(card);
      else card.drawn?.finalize();
    } catch (error) {
      reportError(error);
    }
    await new Promise(resume => setTimeout(resume));
  }
  drawing = false;
  $("figures").ariaBusy = "false";
}

// The table.

function columns() {
  const own = inProblem(), has = name => own.some(row => row[name] != null);
  const plain = (title, id, text = row => number(row[id]), className = "") => ({title, id, text, className});
  const measured = data.metrics.filter(({id, key}) => id == $("metric").value || `${id}_text` in rows[0] || ["update_us", "memory_mb"].includes(key));
  const gap = row => row.gap == null || row.verdict == "best" ? ""
    : percent(row.gap) + (row.gap_low == null || row.gap_high == null ? "" : ` (${percent(row.gap_low)} to ${percent(row.gap_high)})`);
  const [first, ...others] = measured.map(({id, title}) => [
    plain(title, id, row => estimate(row, id), "wide"),
    ...Object.entries(data.baselines).filter(([name]) => has(`${id}_${name}`)).map(([name, meaning]) => plain(`… of ${meaning}`, `${id}_${name}`, undefined, "wide")),
  ]);
  return [
    first[0],  // before the axes, so that a phone shows it
    ...data.axes.filter(({id}) => has(id)).map(({id, title, numeric, searched}) =>
      plain(title, id, row => searched ? number(row[id]) : String(row[id] ?? ""), numeric ? "" : "words")),
    plain("verdict", "verdict", standing, "words"), plain("seeds", "seeds"),
    ...first.slice(1), plain("gap to the best", "gap", gap), ...others.flat(),
    ...(has("reason") ? [plain("why it diverged", "reason", row => row.reason ?? "", "reason")] : []),
  ];
}

/** Blanks go last in either direction. */
function sorted() {
  if (!state.sort) return filtered();
  const {id, sign} = state.sort, value = row => id == "verdict" ? VERDICTS.indexOf(row.verdict) : row[id];
  return filtered().sort((a, b) => (value(a) == null) - (value(b) == null) || sign * naturally(value(a), value(b)));
}

function drawHeadings() {
  const headings = columns().map(({title, id, className}) => {
    const mark = () => cell.ariaSort = state.sort?.id != id ? null : state.sort.sign > 0 ? "ascending" : "descending";
    const cell = element("th", {className, scope: "col", onclick() {
      state.sort = {id, sign: state.sort?.id == id ? -state.sort.sign : 1};
      for (const other of headings) other.ariaSort = null;
      mark();
      drawRows();
    }}, element("button", {type: "button"}, title));
    mark();
    return cell;
  });
  $("table").tHead.replaceChildren(element("tr", {}, element("th", {scope: "col"}, "overlay"), ...headings));
}

function drawRows() {
  const all = sorted(), shown = columns(), ticked = new Set(overlaid());
  $("table").tBodies[0].replaceChildren(...all.slice(0, state.limit).map(row => {
    const box = element("input", {type: "checkbox", checked: ticked.has(row), ariaLabel: `Overlay ${row.label}`, onchange() {
      state.picked ??= new Set(overlaid());
      state.picked[box.checked ? "add" : "delete"](row);
      redrawCurves();
    }});
    return element("tr", {className: row.verdict}, element("td", {}, box),
      ...shown.map(({text, className}) => element("td", {className}, text(row))));
  }));
  $("more").hidden = all.length <= state.limit;
  $("shown").textContent = $("more").hidden ? "" : `The table shows the first ${count(state.limit)} of ${count(all.length)}.`;
}

function csv() {
  const quoted = cell => typeof cell == "string" ? `"${cell.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"` : cell ?? "";
  const named = [
    ...data.axes.map(({key, id}) => [key, id]), ["verdict", "verdict"], ["seeds", "seeds"], ["diverged", "lost"],
    ...data.metrics.flatMap(({key, id}) => [[key, id], [`${key}_half_width`, `${id}_half`]]).filter(([, id]) => id in rows[0]),
  ];
  const lines = [named.map(([name]) => name), ...sorted().map(row => named.map(([, id]) => row[id]))];
  return lines.map(line => `${line.map(quoted).join(",")}\n`).join("");
}

// Putting it together.

const redrawCurves = () => redraw(cards.filter(({figure}) => figure.spec.data.name == "curves"));

function update() {
  const {title, size} = data.problems[problem()], left = size - inProblem().length;
  const filters = state.filters.map(filter => filter.text()).filter(Boolean).join("; ");
  $("status").textContent = `${title}: ${count(filtered().length)} of ${count(size)} configurations${filters && ` (${filters})`}.`
    + (left ? ` To keep the page small, the ${count(left)} worst are left out; configs.csv and the figures' files have them.` : "");
  drawHeadings();
  drawRows();
  redraw(cards.filter(card => !card.figure.states || !card.drawn));
}

function openProblem() {
  Object.assign(state, {picked: null, limit: PAGE});
  resetFilters();
  const earlier = cards;
  cards = data.figures.filter(figure => figure.problems.includes(problem())).map(cardFor);
  $("curves").replaceChildren(cards[0].node);
  $("figures").replaceChildren(...cards.slice(1).map(card => card.node));
  update();
  redraw(earlier);
}

function overlay(picked) {
  state.picked = picked;
  drawRows();
  redrawCurves();
}

if (rows.length) {
  data.problems.forEach(({title}, value) => $("problem").add(new Option(title, value)));
  data.metrics.forEach(({title, id}) => $("metric").add(new Option(title, id)));
  $("log").checked = data.metrics[0].log;
  $("controls").onsubmit = event => event.preventDefault();
  $("controls").onchange = ({target}) => {
    if (target == $("metric")) $("log").checked = metricOf(target.value).log;
    (target == $("problem") ? openProblem : update)();
  };
  $("reset").onclick = () => { resetFilters(); update(); };
  $("clear").onclick = () => overlay(new Set());
  $("leaders").onclick = () => overlay(null);
  $("more").onclick = () => { state.limit += 4 * PAGE; drawRows(); };
  $("csv").onclick = () => save(`${data.name}.csv`, "text/csv", csv());
  matchMedia("(prefers-color-scheme: dark)").onchange = () => redraw();
  openProblem();
  let width = $("explorer").clientWidth;
  new ResizeObserver(() => width != (width = $("explorer").clientWidth) && redraw()).observe($("explorer"));
}
