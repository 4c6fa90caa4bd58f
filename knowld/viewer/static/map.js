// The graph around one atom. CSS lays the nodes out, so none overlap, and the edges are drawn to fit.
import { call } from "./api.js";
import { state } from "./browse.js";
import { $, category, empty, flags, h, load } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
let resizing, centredOn;

export function show() {
  const centre = async () => (state.id ??= (await call("browse.page", { limit: 1 })).rows[0]?.id);
  const reply = centre().then((id) => id && call("browse.neighbours", { id }));
  return load($("#map"), reply, (around) =>
    around ? graph(around) : empty("Nothing to map", "The map shows an atom's relations once memory holds one."));
}

function graph({ id, chain, files, similar }) {
  const nodes = new Map(), edges = [];
  const node = (row) => {
    if (nodes.has(row.id)) return null;
    const href = `#/${row.id === id ? "browse" : "map"}/${row.id}`;
    nodes.set(row.id, h(`a.card.node.${row.id === id ? "centre" : ""}`, { href, title: row.content },
      h("strong", row.title), h("div.meta", category(row.category), flags(row))));
    return nodes.get(row.id);
  };
  const lineage = chain.map(node);
  const sharing = files.map(([, rows]) => rows.map(node));
  const paths = files.map(([path, rows]) => {
    const file = h("code.file", path);
    edges.push(["shared", file, nodes.get(id)], ...rows.map((row) => ["shared", nodes.get(row.id), file]));
    return file;
  });
  const alike = similar.map(node);
  edges.push(...alike.map((each) => ["similar", nodes.get(id), each]));
  edges.push(...chain.map((row) => ["replaced", nodes.get(row.id), nodes.get(row.supersededById)]).filter((edge) => edge[2]));

  const canvas = document.createElementNS(SVG, "svg");
  const element = h("div.graph", canvas, [sharing, paths, lineage, alike].map((column) => h("div", column)));
  resizing?.disconnect();
  resizing = new ResizeObserver(() => {
    canvas.replaceChildren(...edges.map(edge));
    const place = `${id} ${innerWidth}`; // a mere refresh leaves the scrolling alone
    if (centredOn !== place) nodes.get(id).scrollIntoView({ block: "nearest", inline: "center" });
    centredOn = place;
  });
  resizing.observe(element);
  const hint = nodes.size > 1 ? "Choose an atom to centre on it, or the centre to read it." : "No other atom is related yet.";
  return [
    h("h1", "Map"),
    h("p.meta", h("span.grow", hint),
      h("span.key.shared", "Cites the same file"), h("span.key.replaced", "Was replaced by"), h("span.key.similar", "Close in meaning")),
    element,
  ];
}

function edge([kind, from, to]) {
  const point = (box, x, y) => [box.offsetLeft + box.offsetWidth * x, box.offsetTop + box.offsetHeight * y];
  const [x1, y1] = point(from, 1, 0.5);
  let shape;
  if (kind !== "replaced") {
    const [x2, y2] = point(to, 0, 0.5), bend = (x1 + x2) / 2;
    shape = `M${x1} ${y1}C${bend} ${y1} ${bend} ${y2} ${x2} ${y2}`;
  } else if (from.nextElementSibling === to) {
    shape = `M${point(from, 0.5, 1)}V${to.offsetTop - 2}m-5 -6l5 6l5 -6`;
  } else { // around the atoms in between, which it did not pass through
    const [x2, y2] = point(to, 1, 0.2);
    shape = `M${x1} ${y1}C${x1 + 50} ${y1} ${x2 + 50} ${y2} ${x2 + 2} ${y2}m6 -5l-6 5l6 5`;
  }
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("class", kind);
  path.setAttribute("d", shape);
  return path;
}
