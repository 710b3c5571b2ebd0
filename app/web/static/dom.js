// Text only ever enters the page as text nodes, so a name from a record cannot become markup.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== undefined) node.setAttribute(name, value);
  }
  return show(node, children);
}

export function show(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

// The line of text under the controls.
export const say = (text) => (byId("note").textContent = text);

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const line = (points, stroke, width, more = {}) =>
  svg("polyline", { points: points.join(" "), fill: "none", stroke, "stroke-width": width, "stroke-linecap": "round", "stroke-linejoin": "round", ...more });

export const disc = ([cx, cy], r, fill, more = {}) => svg("circle", { cx, cy, r, fill, ...more });

export const ring = (centre, r, stroke, width, more = {}) => disc(centre, r, "none", { stroke, "stroke-width": width, ...more });

export const label = ([x, y], text, size) => svg("text", { x, y, "font-size": size }, text);

export const signed = (value) =>
  value.toLocaleString("en", { signDisplay: "exceptZero", useGrouping: false, minimumFractionDigits: Number.isInteger(value) ? 0 : 2, maximumFractionDigits: 2 });

export const ARROWS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

// If drawing removes or disables the control that has the keyboard, the board takes it.
export function keepingFocus(draw) {
  const focused = document.activeElement;
  draw();
  if (!focused.isConnected || focused.disabled || focused.hidden) byId("board").focus({ preventScroll: true });
}
