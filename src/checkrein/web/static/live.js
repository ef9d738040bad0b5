// Keeps the page current by fetching it again.
//   data-live   a region to keep current
//   data-src    a <details> whose content is fetched while it is open
import { morph } from "./morph.js";
import { departedRows, replaceRows, updateRowsInPlace } from "./rows.js";
import { isInUse, steadily } from "./steady.js";

const POLL_MS = 2000;
const offer = document.getElementById("offer");
const turns = new Map();
const problems = new Map();
// Lasts until it is done, since a poll may overtake the request that was to do it.
let isRearrangeDue = false;

async function fetchDocument(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(15000) });
  if (response.status === 401) location.reload();
  const fetched = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error(fetched.getElementById("error")?.textContent ?? response.statusText);
  return fetched;
}

// `load` fetches, and returns what puts the result on the page. A slow answer never overwrites a later one.
async function update(part, load) {
  const turn = (turns.get(part) ?? 0) + 1;
  turns.set(part, turn);
  try {
    const show = await load();
    if (turns.get(part) !== turn) return;
    show();
    problems.delete(part);
  } catch (error) {
    problems.set(part, error.name === "Error" ? error.message : "The server can't be reached.");
  }
  const stale = document.getElementById("stale");
  stale.hidden = !problems.size;
  stale.textContent = stale.hidden ? "" : `This page may be out of date. ${[...problems.values()][0]}`;
}

function morphRegions(fetched, selector) {
  for (const region of document.querySelectorAll(selector)) {
    const fresh = fetched.getElementById(region.id);
    if (fresh) morph(region, fresh);
  }
}

// An agent that has just connected can be chosen, and what is chosen stays.
function addNewOptions(fetched) {
  for (const select of document.querySelectorAll("select[data-options]")) {
    const known = new Set([...select.options].map((option) => option.value));
    select.append(...[...(fetched.getElementById(select.id)?.options ?? [])].filter((option) => !known.has(option.value)));
  }
}

// By itself, so that a slow or broken page can't keep the switch from showing the truth.
export function refreshStatus() {
  return update("status", async () => {
    const fetched = await fetchDocument("/status");
    return () => {
      steadily(() => morphRegions(fetched, "[data-status]"));
      document.dispatchEvent(new Event("status"));
    };
  });
}

async function fetchDeparted(list, fresh) {
  const ids = departedRows(list, fresh).map((row) => `id=${row.dataset.id}`);
  return list.dataset.rowsSrc && ids.length ? fetchDocument(`${list.dataset.rowsSrc}?${ids.join("&")}`) : null;
}

async function loadContent() {
  const fetched = await fetchDocument(location.href);
  const lists = await Promise.all([...document.querySelectorAll("[data-rows]")].map(async (list) => {
    const fresh = fetched.getElementById(list.id) ?? document.createElement("ol");
    return [list, fresh, await fetchDeparted(list, fresh)];
  }));
  return () => {
    const rearrange = isRearrangeDue;
    isRearrangeDue = false;
    const show = rearrange || !isInUse() ? replaceRows : updateRowsInPlace;
    steadily(() => {
      offer.textContent = lists.map((found) => show(...found)).find(Boolean) ?? "";
      addNewOptions(fetched);
      // The link to older rows goes on from the last that is shown.
      morphRegions(fetched, offer.textContent ? "[data-live]:not(#more)" : "[data-live]");
    }, { rearrange });
  };
}

function fill(details) {
  return update(details.id, async () => {
    const fresh = (await fetchDocument(details.dataset.src)).body.firstElementChild;
    return () => steadily(() => morph(details.lastElementChild, fresh));
  });
}

export async function refreshContent({ rearrange = false } = {}) {
  if (!document.querySelector("[data-live], [data-rows]")) return;
  isRearrangeDue ||= rearrange;
  await update("content", loadContent);
  const open = [...document.querySelectorAll("details[data-src][open]")];
  for (const part of problems.keys()) {
    if (part.startsWith("records-") && !open.some((details) => details.id === part)) problems.delete(part);
  }
  await Promise.all(open.map(fill));
  document.dispatchEvent(new Event("refreshed"));
}

// For a region that is too costly to keep current, such as a rewind's plan.
export function refreshOnRequest(region) {
  return update(region.id, async () => {
    const fresh = (await fetchDocument(region.dataset.src)).getElementById(region.id);
    return () => steadily(() => morph(region, fresh), { rearrange: true });
  });
}

async function poll(refresh) {
  if (!document.hidden) await refresh();
  setTimeout(poll, POLL_MS, refresh);
}

if (offer) {
  for (const refresh of [refreshStatus, refreshContent]) {
    setTimeout(poll, POLL_MS, refresh);
    document.addEventListener("visibilitychange", () => document.hidden || refresh());
  }
  document.addEventListener("toggle", ({ target }) => {
    if (!target.open) target.closest(".card")?.style.removeProperty("min-height");
    else if (target.dataset.src) fill(target);
  }, true);
  document.querySelectorAll("details[data-src][open]").forEach(fill);
  offer.addEventListener("click", async () => {
    await refreshContent({ rearrange: true });
    scrollTo(0, 0);
  });
}
