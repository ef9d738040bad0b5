// Keeps what someone is reading, or aiming at, where it is on the screen.

const ATTENTION_MS = 5000;
const ARMING_MS = 800;
const armingTimers = new WeakMap();
let pointerY = null;
let lastInput = -Infinity;

document.addEventListener("pointermove", (event) => (pointerY = event.clientY));
for (const name of ["pointermove", "pointerdown", "keydown", "wheel"]) {
  document.addEventListener(name, () => (lastInput = performance.now()), { passive: true });
}

export function isInUse() {
  return (
    performance.now() - lastInput < ATTENTION_MS ||
    scrollY > 0 ||
    !getSelection().isCollapsed ||
    matchMedia("(hover: none)").matches ||
    document.querySelector("html:hover, main:focus-within, main details[open], main .report:not(:empty)") !== null
  );
}

// The card at the pointer, or else the one with the focus, or else the first in view.
function anchor() {
  const cards = [...document.querySelectorAll("main .card")];
  const reaching = (y) => cards.find((card) => card.getBoundingClientRect().bottom > y);
  if (document.querySelector("main:hover") && pointerY !== null) return reaching(pointerY) ?? cards.at(-1);
  return document.activeElement.closest(".card") ?? (scrollY > 0 ? reaching(0) : null);
}

function placesOfButtons() {
  const buttons = [...document.querySelectorAll("button[data-put], form[data-put] button, form[data-tool] button")];
  return new Map(buttons.map((button) => {
    const { top, right } = button.getBoundingClientRect();
    return [button, { top, right, does: button.dataset.body }];
  }));
}

// A press that was already on its way was meant for whatever stood there before.
function disarm(button) {
  button.setAttribute("aria-disabled", "true");
  clearTimeout(armingTimers.get(button));
  armingTimers.set(button, setTimeout(() => button.removeAttribute("aria-disabled"), ARMING_MS));
}

function scrollToKeep(element, top) {
  const shift = element.getBoundingClientRect().top - top;
  if (Math.abs(shift) < 0.5) return;
  // A short page has no room to scroll in.
  document.body.style.minHeight = `${Math.ceil(scrollY + shift + innerHeight)}px`;
  scrollBy(0, shift);
}

// If what had the focus is gone, the keyboard goes on from its card, and never from another button.
function keepingFocus(update) {
  const focused = document.activeElement;
  const around = [focused.closest(".card"), focused.closest("#switch"), document.querySelector("main")];
  update();
  if (focused === document.body || (document.activeElement === focused && !focused.disabled)) return;
  const next = focused.isConnected && !focused.disabled ? focused : around.find((box) => box?.isConnected);
  if (next !== focused) next.tabIndex = -1;
  next.focus({ preventScroll: true });
}

// Runs `update`. Unless the person asked for the page to be rearranged, no card shrinks, and growth is scrolled away.
export function steadily(update, { rearrange = false } = {}) {
  const before = placesOfButtons();
  const holding = !rearrange && isInUse();
  const held = holding ? anchor() : null;
  const top = held?.getBoundingClientRect().top;
  const heights = [...document.querySelectorAll("main .card, main [data-live]:not([data-rows])")].map((box) => [box, box.getBoundingClientRect().height]);
  if (!holding) heights.forEach(([box]) => (box.style.minHeight = ""));
  keepingFocus(update);
  if (holding) {
    const shrunk = heights.filter(([box, height]) => box.getBoundingClientRect().height < height);
    shrunk.forEach(([box, height]) => (box.style.minHeight = `${height}px`));
  }
  if (held?.isConnected) scrollToKeep(held, top);
  for (const [button, now] of placesOfButtons()) {
    const was = before.get(button);
    const isInPlace = was && Math.abs(was.top - now.top) < 4 && Math.abs(was.right - now.right) < 4 && was.does === now.does;
    if (!isInPlace && !button.hasAttribute("data-always-armed")) disarm(button);
  }
}
