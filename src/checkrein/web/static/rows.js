// Brings a list's rows up to date. While the page is in use none is added above, moved or removed.
//   data-rows="newest-first"  new rows wait behind an offer
//   data-rows="queue"         new rows join at the end
//   data-rows-src             where to ask for the rows that are on the screen but no longer in the list
//   data-gone                 what to say on such a row, if there is nowhere to ask
import { isEdited, morph } from "./morph.js";

const rowsOf = (list) => [...list.children].filter((row) => !row.classList.contains("empty"));

export function departedRows(list, fresh) {
  const ids = new Set([...fresh.children].map((row) => row.id));
  return rowsOf(list).filter((row) => !ids.has(row.id));
}

export function replaceRows(list, fresh) {
  for (const row of departedRows(list, fresh)) {
    // Someone's draft is never cleared away.
    if (list.dataset.gone && isEdited(row)) row.dataset.gone = list.dataset.gone;
    else row.remove();
  }
  list.querySelector(":scope > .empty")?.remove();
  [...fresh.children].forEach((row, index) => {
    const shown = document.getElementById(row.id);
    if (shown) morph(shown, row);
    if (!shown || list.children[index] !== shown) list.insertBefore(shown ?? row, list.children[index] ?? null);
  });
}

// Its neighbours on the screen aren't those in the fresh list, so it keeps its place in its day and its run.
function morphInPlace(row, fresh) {
  if (row.dataset.place) fresh.dataset.place = row.dataset.place;
  morph(row, fresh);
}

// `elsewhere` holds the departed rows as they are now. Returns what to offer, if anything is held back.
export function updateRowsInPlace(list, fresh, elsewhere) {
  if (!rowsOf(list).length) return replaceRows(list, fresh);
  const departed = departedRows(list, fresh);
  for (const row of departed) {
    const now = elsewhere?.getElementById(row.id);
    if (now) morphInPlace(row, now);
    else if (list.dataset.gone) row.dataset.gone = list.dataset.gone;
  }
  const count = rowsOf(fresh).length;
  const arrived = [];
  for (const row of [...fresh.children]) {
    const shown = document.getElementById(row.id);
    if (shown) morphInPlace(shown, row);
    else arrived.push(row);
  }
  if (list.dataset.rows === "queue") {
    if (count) list.querySelector(":scope > .empty")?.remove();
    list.append(...arrived);
    return departed.length ? "Clear away the rows that are finished" : null;
  }
  if (!count || !arrived.length) return null;
  return `Show ${arrived.length}${arrived.length === count && count > 1 ? " or more" : ""} new`;
}
