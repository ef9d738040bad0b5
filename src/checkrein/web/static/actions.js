// Sends what the page's buttons ask for to the API, and shows the answer.
import { element, press, send, toast } from "./api.js";
import { save } from "./forms.js";
import { refreshContent, refreshOnRequest, refreshStatus } from "./live.js";
import { clearReport, showReport } from "./reports.js";
import { showRewound } from "./rewound.js";
import { setSwitch } from "./switch.js";

// The button for the gentler way that a refusal says would work.
function wayOut(request, { can_merge, can_skip }) {
  if (!can_merge && !can_skip) return null;
  const [label, option] = can_merge ? ["Merge, keeping the later edits", "merge"] : ["Undo the other records", "skip_conflicts"];
  const button = element("button", {}, label);
  Object.assign(button.dataset, request, { body: JSON.stringify({ ...JSON.parse(request.body ?? "{}"), [option]: true }) });
  return button;
}

// Asks for the values that deleted rows need, in columns that were added since the change.
function valuesForm(request, names) {
  const inputs = new Map(names.map((name) => [name, element("input", {})]));
  const labels = [...inputs].map(([name, input]) => element("label", {}, `${name} `, input));
  const form = element("form", {}, ...labels, " ", element("button", {}, "Undo with these values"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const asked = JSON.parse(request.body ?? "{}");
    const values = { ...asked.values, ...Object.fromEntries([...inputs].map(([name, input]) => [name, input.value])) };
    press(event.submitter, () => decide({ ...request, body: JSON.stringify({ ...asked, values }) }));
  });
  return form;
}

function announcement({ status, summary, message }) {
  if (status === "held") return message; // It says how many approvals are missing.
  return `${status[0].toUpperCase()}${status.slice(1).replaceAll("_", " ")}: ${summary}${message ? `. ${message}` : ""}`;
}

async function decide(request) {
  const box = document.getElementById(request.report);
  const answer = await send("PUT", request.put, request.body);
  if (answer.ok && "rewind" in request) return showRewound(answer);
  if (answer.ok) {
    clearReport(box);
    toast(announcement(answer));
    if (answer.left) await showReport(box, `Partly undone. ${answer.message} Since then, ${answer.left.join("; ")}.`, { changeId: request.change });
  } else {
    const isUnknown = answer.unanswered || answer.code === "result_unknown";
    const text = isUnknown || !request.failure ? answer.message : `${request.failure} ${answer.message}`;
    // The row may have been cleared away while the answer was awaited.
    if (!box.isConnected) toast(text);
    await refreshStatus();
    const button = answer.needs_values ? valuesForm(request, answer.needs_values) : wayOut(request, answer);
    await showReport(box, text, { changeId: request.change, code: answer.code, button });
  }
  const plan = box.closest("[data-on-request]");
  await Promise.all([refreshStatus(), plan ? refreshOnRequest(plan) : refreshContent({ rearrange: answer.ok && "edit_id" in answer })]);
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

// A filter's address is for sharing, so it holds only what was filled in.
document.addEventListener("formdata", ({ target, formData }) => {
  if (!target.matches(".filters")) return;
  for (const [name, value] of [...formData]) {
    if (value.trim()) formData.set(name, value.trim());
    else formData.delete(name);
  }
}, true);
