// Builds elements. A string child is always a text node, so nothing that is shown can become markup.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.quiet", {href}, "text")`. A `key` tells `draw` that two elements are not the same thing. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag || "div"), classes, content);
}

export function svg(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS(SVG, tag), classes, content);
}

function fill(element, classes, content) {
  const { class: more, ...properties } = content[0]?.constructor === Object ? content.shift() : {};
  const names = [classes, more].flat().filter(Boolean);
  if (names.length) element.setAttribute("class", names.join(" "));
  for (const [name, value] of Object.entries(properties)) {
    if (name === "key" || name.startsWith("on")) element[name] = value;
    else if (name === "style") Object.assign(element.style, value);
    else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of content.flat(Infinity)) if (isShown(child)) element.append(child);
  return element;
}

const isShown = (value) => value !== null && value !== undefined && value !== false;

/** Make `parent` hold `children`, touching only what differs, so that focus, scroll and selection stay. */
export function draw(parent, ...children) {
  const refocus = keepFocus();
  patchChildren(parent, h("", children));
  refocus();
}

/** Returns a function that gives the focus back, if it was lost: to its element, or else to what held that. */
export function keepFocus() {
  const around = [];
  for (let node = document.activeElement; node && node !== document.body; node = node.parentElement) around.push(node);
  return () => {
    const nearest = document.activeElement === document.body && around.find((node) => node.isConnected);
    if (!nearest) return;
    if (nearest.tabIndex < 0) nearest.tabIndex = -1;
    nearest.focus({ preventScroll: true });
  };
}

function patchChildren(parent, model) {
  const wanted = [...model.childNodes];
  const keys = new Set(wanted.map((node) => node.key));
  const keyed = new Map();
  for (const node of [...parent.childNodes]) {
    if (node.key === undefined) continue;
    if (keys.has(node.key)) keyed.set(node.key, node);
    else node.remove();
  }
  let place = parent.firstChild;
  for (const node of wanted) {
    const old = node.key === undefined ? place : keyed.get(node.key);
    const kept = old?.nodeName === node.nodeName && old.key === node.key ? patch(old, node) : node;
    if (kept === place) place = place.nextSibling;
    else parent.insertBefore(kept, place);
  }
  while (place) {
    const next = place.nextSibling;
    place.remove();
    place = next;
  }
}

function patch(old, model) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== model.data) old.data = model.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    // Whether a <details> is open is the reader's choice, and so is where the focus is.
    const stays = name === "open" || (name === "tabindex" && old === document.activeElement);
    if (!stays && !model.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (old.getAttribute(name) === value) continue;
    // The content policy refuses a style that is set as an attribute.
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  if (old.onclick || model.onclick) old.onclick = model.onclick;
  patchChildren(old, model);
  return old;
}
