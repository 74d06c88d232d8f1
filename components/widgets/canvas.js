// Draws what Python sends with vis-network, and reports clicks and drawn edges.
// Pixels on the screen. A picture that would need smaller text than the first is shown in part, with the second.
const SMALLEST_TEXT = 10;
const READABLE_TEXT = 12;
const LARGEST_SCALE = 1.2;
const MARGIN = 8;
const FOOT = 44; // the key, and a gap above the window's lower edge
const LEAST_HEIGHT = 360;

export default function ({ data, parentElement, setTriggerValue }) {
  const box = parentElement.querySelector(".canvas");
  const graph = (box.graph ??= create(box));
  const { network, nodes, edges, data: before } = graph;
  const isNewView = before?.view !== data.view;
  const isSameLayout = !isNewView && places(before) === places(data);
  // An edit never moves what is being looked at, and boxes stay where they were dragged.
  const anchor = !isNewView && !isSameLayout && anchorOf(graph, data);
  const dragged = isSameLayout ? network.getPositions() : {};
  Object.assign(graph, { data, selected: data.selected, report: (...event) => setTriggerValue("event", event) });
  if (isNewView) graph.hovered = null;
  graph.homes = new Map(data.nodes.map((node) => [node.id, node]));
  replace(nodes, data.nodes.map((node) => ({ ...node, ...dragged[node.id] })));
  replace(edges, data.edges);
  for (const edge of data.edges) follow(graph, edge);
  showKey(parentElement.querySelector(".key"), data.key);

  const isNewlyFound = data.found && data.found !== before?.found;
  if (isNewView || isNewlyFound) requestAnimationFrame(() => showStart(graph, box, isNewlyFound));
  else if (anchor) keepAt(network, anchor);

  network.interactionHandler.popup?.hide();
  network.disableEditMode();
  network.unselectAll();
  if (data.drawing) network.addEdgeMode();
  else if (nodes.get(data.selected ?? "")) network.selectNodes([data.selected], false);
  else if (edges.get(data.selected ?? "")) network.selectEdges([data.selected]);
}

function create(box) {
  const graph = { nodes: new vis.DataSet(), edges: new vis.DataSet() };
  const isRight = (x) => x > box.clientWidth / 2;
  const addEdge = ({ from, to }, finish) => {
    finish(null);
    if (from !== to) graph.report("draw", from, to);
    else graph.report("click", from, isRight(network.canvasToDOM(network.getPosition(from)).x));
    setTimeout(() => graph.data.drawing && network.addEdgeMode());
  };
  const network = (graph.network = new vis.Network(box, graph, {
    physics: false,
    layout: { improvedLayout: false },
    nodes: { margin: 2, borderWidthSelected: 4, labelHighlightBold: false, shapeProperties: { borderRadius: 5 } },
    edges: { smooth: false, selectionWidth: 2, hoverWidth: 1 },
    interaction: { hover: true, tooltipDelay: 500, zoomSpeed: 0.6, selectConnectedEdges: false },
    manipulation: { enabled: false, addEdge },
  }));
  network.on("click", ({ nodes, edges, pointer }) => {
    const clicked = nodes[0] ?? edges[0] ?? null;
    if (clicked === graph.selected && clicked === null) return;
    graph.selected = clicked;
    graph.report("click", clicked, isRight(pointer.DOM.x));
  });
  network.on("hoverNode", ({ node }) => (graph.hovered = node));
  network.on("blurNode", () => (graph.hovered = null));
  network.on("beforeDrawing", (context) => graph.data && drawRegions(context, graph.data, box));
  network.on("afterDrawing", () => graph.data && box.parentElement.classList.toggle("cropped", isCropped(graph, box)));

  const zoom = (factor) => network.moveTo({ scale: network.getScale() * factor });
  const buttons = {
    in: () => zoom(1.3),
    out: () => zoom(1 / 1.3),
    fit: () => showAll(graph, box, 0),
    tidy: () => (showStart(graph, box), graph.report("tidy")),
  };
  for (const [name, press] of Object.entries(buttons)) {
    box.parentElement.querySelector(`[name=${name}]`).onclick = press;
  }
  return graph;
}

const places = (data) => data.nodes.map(({ id, x, y }) => [id, x, y]).join();

function replace(dataSet, items) {
  const wanted = new Set(items.map((item) => item.id));
  dataSet.remove(dataSet.getIds().filter((id) => !wanted.has(id)));
  dataSet.update(items);
}

// vis-network has no edge that follows a given path, so its straight one is taught to.
function follow(graph, { id, from, to, route, quiet }) {
  const edge = graph.network.body.edges[id];
  const line = edge.edgeType;
  const [plainEdge, straight] = [edge, line].map(Object.getPrototypeOf);
  const isHome = (node) => ["x", "y"].every((axis) => Math.abs(node[axis] - graph.homes.get(node.id)?.[axis]) <= 1);
  const isRouted = () => isHome(edge.from) && isHome(edge.to);
  const isLit = () => [id, from, to].some((key) => key === graph.selected || key === graph.hovered);

  edge.getFormattingValues = () => {
    const values = plainEdge.getFormattingValues.call(edge);
    const isDimmed = graph.homes.has(graph.selected) && graph.selected !== graph.data.found && !isLit();
    return { ...values, hidden: quiet && !isLit(), opacity: isDimmed ? 0.3 : 1 };
  };
  const routed = {
    _line(context) {
      context.beginPath();
      for (const point of route) context.lineTo(...point);
      context.stroke();
    },
    getPoint(share) {
      const [x, y] = route[Math.round(share * (route.length - 1))];
      return { x, y };
    },
    _getDistanceToEdge: (_x1, _y1, _x2, _y2, x, y) =>
      Math.min(...route.slice(1).map((end, place) => line._getDistanceToLine(...route[place], ...end, x, y))),
    getArrowData(context, end, ...rest) {
      const arrow = straight.getArrowData.call(line, context, end, ...rest);
      const inward = end === "to" ? [...route].reverse() : route;
      const [x, y] = inward[0];
      const back = inward.find((point) => Math.hypot(point[0] - x, point[1] - y) > 8) ?? inward.at(-1);
      return { ...arrow, point: { x, y }, angle: Math.atan2(y - back[1], x - back[0]) };
    },
  };
  for (const [name, method] of Object.entries(routed)) {
    line[name] = (...given) => (isRouted() ? method : straight[name]).apply(line, given);
  }
  line.getDistanceToEdge = (...given) => (quiet && !isLit() ? Infinity : line._getDistanceToEdge(...given));
}

function drawRegions(context, { regions, font }, box) {
  context.save();
  context.font = `bold ${font.size}px ${font.face}`;
  for (const [heading, colour, x, y, width, height] of regions) {
    context.beginPath();
    context.roundRect(x, y, width, height, 8);
    Object.assign(context, { fillStyle: colour, strokeStyle: colour, lineWidth: 1, globalAlpha: 0.14 });
    context.fill();
    context.globalAlpha = 0.7;
    context.stroke();
    Object.assign(context, { fillStyle: getComputedStyle(box).color, globalAlpha: 1 });
    context.fillText(heading, x + 10, y + 16);
  }
  context.restore();
}

function showKey(key, entries) {
  key.replaceChildren();
  for (const [meaning, stroke] of entries) {
    const entry = key.appendChild(document.createElement("span"));
    if (stroke) entry.appendChild(document.createElement("i")).style.borderTop = stroke;
    entry.append(meaning);
  }
}

// The selected box, or else the one nearest the middle, and where it is now.
function anchorOf({ network, edges }, data) {
  const [now, middle] = [network.getPositions(), network.getViewPosition()];
  const away = (id) => Math.hypot(now[id].x - middle.x, now[id].y - middle.y);
  const staying = data.nodes.map((node) => node.id).filter((id) => id in now);
  const selected = (data.edges.find((edge) => edge.id === data.selected) ?? edges.get(data.selected ?? ""))?.from;
  const id = staying.find((id) => id === (selected ?? data.selected)) ?? staying.sort((a, b) => away(a) - away(b))[0];
  return id && { id, x: middle.x - now[id].x, y: middle.y - now[id].y };
}

function keepAt(network, { id, x, y }) {
  const place = network.getPosition(id);
  network.moveTo({ position: { x: place.x + x, y: place.y + y } });
}

function showAll({ network, data }, box, covered) {
  const [width, height] = data.size;
  // A box that has just left the page has no size, and vis-network refuses a scale that is not positive.
  const room = [box.clientWidth - covered, box.clientHeight].map((pixels) => Math.max(pixels - 2 * MARGIN, 1));
  const scale = Math.min(room[0] / width, room[1] / height, LARGEST_SCALE);
  network.moveTo({ position: { x: (width + covered / scale) / 2, y: height / 2 }, scale });
  return scale;
}

// Down to the foot of the window, or further if a picture that is a little too tall can then be read whole.
function heightFor({ size: [width, height], font }, box) {
  const top = box.getBoundingClientRect().top + (document.querySelector(".stMain")?.scrollTop ?? 0);
  const room = Math.max(innerHeight - top - FOOT, LEAST_HEIGHT);
  const scale = Math.min((box.clientWidth - 2 * MARGIN) / width, READABLE_TEXT / font.size);
  const needed = Math.ceil(height * scale) + 2 * MARGIN;
  const isTooTall = ((room - 2 * MARGIN) / height) * font.size < SMALLEST_TEXT;
  return isTooTall && scale * font.size >= SMALLEST_TEXT && needed < innerHeight - 3 * FOOT ? needed : room;
}

// All of a small picture. Of a large one, the selected box or else its beginning, at a size that can be read.
function showStart(graph, box, isNewlyFound) {
  const { network, data, homes } = graph;
  box.style.height = `${data.height ?? heightFor(data, box)}px`;
  network.setSize("100%", "100%");
  graph.nodes.update(data.nodes.map(({ id, x, y }) => ({ id, x, y })));
  const fitting = showAll(graph, box, data.covered);
  const readable = READABLE_TEXT / data.font.size;
  const scale = fitting * data.font.size < SMALLEST_TEXT ? readable : fitting;
  if (isNewlyFound && homes.has(data.found)) {
    const { x } = homes.get(data.found);
    const half = box.clientWidth / 2 - MARGIN;
    const clear = Math.min(half / x, (half - data.covered) / (data.size[0] - x));
    return network.focus(data.found, { scale: Math.max(Math.min(scale, clear), readable) });
  }
  if (scale === fitting) return;
  const wanted = homes.get(data.selected) ?? data.nodes.reduce((a, b) => (b.x + b.y < a.x + a.y ? b : a));
  const middle = (place, length, pixels) => {
    const half = (pixels / 2 - MARGIN) / scale;
    return 2 * half > length ? length / 2 : Math.min(Math.max(place, half), length - half);
  };
  const x = middle(wanted.x, data.size[0], box.clientWidth - data.covered) + data.covered / scale / 2;
  network.moveTo({ position: { x, y: middle(wanted.y, data.size[1], box.clientHeight) }, scale });
}

function isCropped({ network, data }, box) {
  const [first, last] = [[0, 0], data.size].map(([x, y]) => network.canvasToDOM({ x, y }));
  return Math.min(first.x, first.y, box.clientWidth - last.x, box.clientHeight - last.y) < -MARGIN;
}
