// Why something didn't work, shown on its card for as long as it is true.
import { element, send, toast } from "./api.js";
import { steadily } from "./steady.js";

const watched = new Map();

// All that a refusal can rest on, short of trying again, which would take the target's locks.
async function circumstances(changeId) {
  const change = await send("GET", `/api/agent-changes/${changeId}?limit=1000`);
  if (!change.ok) return null;
  const { enabled, agentsOff } = document.getElementById("switch").dataset;
  return {
    change: JSON.stringify([change.result, change.undone_by, change.partly_undone, change.undo_unknown]),
    records: JSON.stringify(change.records.map((record) => [record.now, record.changed_since])),
    switches: enabled + agentsOff,
  };
}

export function clearReport(box) {
  watched.delete(box);
  steadily(() => box.replaceChildren());
}

export async function showReport(box, text, { changeId, code, button, isGood = false } = {}) {
  const time = new Date().toISOString().slice(11, 16);
  const stamp = element("time", {}, ` (${time} UTC) `);
  // Looked at before the report is shown, so that nothing that someone does on reading it is missed.
  const then = changeId && (await circumstances(changeId));
  box.classList.toggle("good", isGood);
  steadily(() => box.replaceChildren(text, stamp, button ?? ""));
  if (then) watched.set(box, { changeId, code, then });
}

function hasLapsed({ code, then }, now) {
  if (code === "changed_since" && now.records !== then.records) return true;
  return now.change !== then.change || (code === "actions_off" && now.switches !== then.switches);
}

document.addEventListener("refreshed", async () => {
  for (const [box, report] of watched) {
    if (!box.isConnected) watched.delete(box);
    const now = box.isConnected && (await circumstances(report.changeId));
    if (now && watched.get(box) === report && hasLapsed(report, now)) {
      clearReport(box);
      toast(`Things have changed since the message on #${report.changeId}, so it may no longer hold.`);
    }
  }
});
