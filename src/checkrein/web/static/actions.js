// Sends what the page's buttons ask for to the API, and shows the answer.
import { press, send, toast } from "./api.js";
import { save } from "./forms.js";
import { refreshContent, refreshOnRequest, refreshStatus } from "./live.js";
import { clearReport, showReport } from "./reports.js";
import { setSwitch } from "./switch.js";

function mergeButton({ put, report, change, failure }) {
  const button = Object.assign(document.createElement("button"), { textContent: "Merge" });
  Object.assign(button.dataset, { put, report, change, failure, body: JSON.stringify({ merge: true }) });
  return button;
}

function announcement({ status, summary, message }) {
  return `${status[0].toUpperCase()}${status.slice(1)}: ${summary}${message ? `. ${message}` : ""}`;
}

async function decide(request) {
  const box = document.getElementById(request.report);
  const answer = await send("PUT", request.put, request.body);
  if (answer.ok && request.then) return location.assign(request.then);
  if (answer.ok) {
    box.closest(".card").toggleAttribute("data-decided", true);
    clearReport(box);
    toast(announcement(answer));
  } else {
    const isUnknown = answer.unanswered || answer.code === "result_unknown";
    const text = isUnknown || !request.failure ? answer.message : `${request.failure} ${answer.message}`;
    // The row may have been cleared away while the answer was awaited.
    if (!box.isConnected) toast(text);
    await refreshStatus();
    await showReport(box, text, { changeId: request.change, code: answer.code, button: answer.can_merge ? mergeButton(request) : null });
  }
  const plan = box.closest("[data-on-request]");
  await Promise.all([refreshStatus(), plan ? refreshOnRequest(plan) : refreshContent()]);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.matches("[data-switch]")) press(button, () => setSwitch({ ...button.dataset }));
  else if (button?.matches("[data-put]")) press(button, () => decide({ ...button.dataset }));
  else if (button?.matches("[data-refresh]")) press(button, () => refreshOnRequest(button.closest("[data-on-request]")));
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.tool && !form.dataset.put) return;
  event.preventDefault();
  const body = JSON.stringify(Object.fromEntries(new FormData(form)));
  press(event.submitter, () => (form.dataset.tool ? save(form) : decide({ ...form.dataset, body })));
});
