// Keeps the page current by fetching it again and replacing only what differs.
//   data-live   a region to keep current
//   data-keyed  match its children by id, instead of replacing it whole
//   data-keep   belongs to the browser once it is on the page
//   data-src    a <details> whose content is fetched while it is open

const POLL_MS = 2000;
const SETTLE_MS = 600;
let latest = 0;

async function fetchDocument(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(15000) });
  if (response.status === 401) location.assign("/sign-in");
  const fetched = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error(fetched.getElementById("error")?.textContent ?? response.statusText);
  return fetched;
}

function replace(current, fresh) {
  if (current.isEqualNode(fresh)) return;
  const focused = current.contains(document.activeElement) ? document.activeElement : null;
  current.replaceWith(fresh);
  if (focused) (document.getElementById(focused.id) ?? fresh.querySelector("a, button"))?.focus({ preventScroll: true });
}

function sync(current, fresh) {
  if (current.hasAttribute("data-keep")) return;
  if (!current.hasAttribute("data-keyed")) return replace(current, fresh);
  const wanted = [...fresh.children];
  const ids = new Set(wanted.map((child) => child.id));
  const gone = [...current.children].filter((child) => !ids.has(child.id));
  gone.forEach((child) => child.remove());
  let moved = gone.length > 0;
  wanted.forEach((child, index) => {
    const standing = current.children[index];
    if (standing?.id === child.id) return sync(standing, child);
    document.getElementById(child.id)?.remove();
    current.insertBefore(child, current.children[index] ?? null);
    moved = true;
  });
  if (moved) {
    // Rows have shifted under the pointer, so a click that was already on its way would hit the wrong one.
    current.classList.add("settling");
    setTimeout(() => current.classList.remove("settling"), SETTLE_MS);
  }
}

async function fill(details) {
  replace(details.lastElementChild, (await fetchDocument(details.dataset.src)).body.firstElementChild);
}

export async function refresh() {
  const stale = document.getElementById("stale");
  const turn = ++latest;
  try {
    const fetched = await fetchDocument(location.href);
    if (turn !== latest) return;
    for (const region of document.querySelectorAll("[data-live]")) {
      const fresh = fetched.getElementById(region.id);
      if (fresh) sync(region, fresh);
    }
    await Promise.all([...document.querySelectorAll("details[data-src][open]")].map(fill));
    stale.hidden = true;
  } catch (error) {
    stale.textContent = `This page may be out of date. ${error.name === "Error" ? error.message : "The server can't be reached."}`;
    stale.hidden = false;
  }
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, POLL_MS);
}

if (document.querySelector("[data-live]")) {
  setTimeout(poll, POLL_MS);
  document.querySelectorAll("details[data-src][open]").forEach((details) => fill(details).catch(refresh));
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  document.addEventListener("toggle", ({ target }) => target.open && target.dataset.src && fill(target).catch(refresh), true);
}
