// Makes an element match a fresh copy of it, keeping its nodes, so that a click, the focus or a selection survives.
//   data-keep   belongs to the browser once it is on the page

// What the browser and these scripts set, and the server knows nothing of.
const OURS = new Set(["open", "style", "aria-busy", "aria-disabled", "tabindex"]);

// Of a field, or of anything that holds fields.
export function isEdited(node) {
  const fields = [node, ...node.querySelectorAll("input, textarea")].filter((field) => "defaultValue" in field);
  return fields.some((field) => field.value !== field.defaultValue);
}

function isBeingEdited(form) {
  return isEdited(form) || (form.contains(document.activeElement) && document.activeElement.matches("input, textarea, select"));
}

function copyAttributes(current, fresh) {
  for (const name of current.getAttributeNames()) {
    if (!OURS.has(name) && !fresh.hasAttribute(name)) current.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (!OURS.has(name) && current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
}

// A button never becomes another button: its id names what it does.
function identity(node) {
  return `${node.nodeName}#${node.id ?? ""}`;
}

export function morph(current, fresh) {
  if (current.nodeType !== Node.ELEMENT_NODE) {
    if (current.data !== fresh.data) current.data = fresh.data;
    return;
  }
  if (current.hasAttribute("data-keep") || current.isEqualNode(fresh)) return;
  if (current.tagName === "FORM" && isBeingEdited(current)) return;
  copyAttributes(current, fresh);
  let next = current.firstChild;
  for (const child of [...fresh.childNodes]) {
    const match = findMatch(next, child);
    if (!match) {
      current.insertBefore(child, next);
      continue;
    }
    while (next !== match) next = removeAndAdvance(next);
    next = match.nextSibling;
    morph(match, child);
  }
  while (next) next = removeAndAdvance(next);
  if (current.tagName === "FORM") current.reset();
}

// Looks ahead, but never so far that an element which is still wanted would be removed on the way.
function findMatch(from, wanted) {
  for (let node = from; node; node = node.nextSibling) {
    if (identity(node) === identity(wanted)) return node;
    if (!wanted.id && node.nodeType === Node.ELEMENT_NODE && (node.id || wanted.nodeType !== Node.ELEMENT_NODE)) return null;
  }
  return null;
}

function removeAndAdvance(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}
