// Builds elements. A string is only ever a text node: the page's policy forbids every way of parsing one as markup.

function build(element, classes, rest) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

/** `h("p.note", {id: "a"}, "text", child)`. The attributes are optional. */
export function h(tag, ...rest) {
  const [name, ...classes] = tag.split(".");
  return build(document.createElement(name), classes, rest);
}

export function svg(tag, ...rest) {
  const [name, ...classes] = tag.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", name), classes, rest);
}

export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child || child === 0) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}
