// Building elements. Strings only ever become text nodes or attributes, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const rule of Object.entries(value)) element.style.setProperty(...rule);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

function maker(create) {
  return (selector, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const element = create(tag || "div");
    if (classes.length) element.classList.add(...classes);
    return fill(element, children[0]?.constructor === Object ? children.shift() : {}, children);
  };
}

/** h("a.button", {href}, "Text", child). The attributes may be left out. */
export const h = maker((tag) => document.createElement(tag));
export const svg = maker((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

const drawn = new WeakMap();

/** Shows one element for each item. Unchanged items keep theirs, so a refresh takes no focus and loses no click. */
export function show(container, items, draw, empty) {
  const old = drawn.get(container) ?? new Map();
  const shown = items.length || !empty ? items.map((item) => [JSON.stringify(item), () => draw(item)]) : [["", empty]];
  const now = new Map(shown.map(([key, make]) => [key, old.get(key) ?? make()]));
  for (const [key, element] of old) if (!now.has(key)) element.remove();
  [...now.values()].forEach((element, index) => {
    if (container.children[index] !== element) container.insertBefore(element, container.children[index] ?? null);
  });
  drawn.set(container, now);
}

let toastTimer;

export function toast(message) {
  const element = document.querySelector("#toast");
  element.textContent = message[0].toUpperCase() + message.slice(1);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), 6000);
}

/** A modal question. It stays open, with the reason, when `act` fails. */
export function ask({ title, body, verb, danger = false, act }) {
  const problem = h("p.problem", { role: "alert" });
  const confirm = h(danger ? "button.danger" : "button.primary", verb);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await act();
      dialog.close();
    } catch (error) {
      problem.textContent = error.message;
      confirm.disabled = false;
    }
  };
  const form = h("form", { onsubmit }, h("h2", title), body, problem, h(".buttons", cancel, confirm));
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}
