// Sends what the page's buttons and forms ask for to the API, and shows the answer.
import { refresh } from "./live.js";

const pending = new Set();
let toastTimer;

function toast(text) {
  const box = document.getElementById("toast");
  box.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.textContent = ""), 8000);
}

async function send(method, url, body) {
  let response;
  try {
    response = await fetch(url, { method, body, headers: { "Content-Type": "application/json" } });
    return { ok: response.ok, ...(await response.json()) };
  } catch {
    return { ok: false, message: "No answer came from the server, so it isn't known whether this worked." };
  }
}

function announcement(answer) {
  if ("enabled" in answer) return `${answer.agent ? `Changes by ${answer.agent}` : "Agent changes"} are ${answer.enabled ? "on" : "off"}.`;
  return `${answer.status[0].toUpperCase()}${answer.status.slice(1)}: ${answer.summary}${answer.message ? `. ${answer.message}` : ""}`;
}

function mergeButton({ put, report }) {
  const button = document.createElement("button");
  button.textContent = "Merge";
  Object.assign(button.dataset, { put, report, body: JSON.stringify({ merge: true }) });
  return button;
}

async function decide({ put, body, report, then }) {
  if (pending.has(put)) return;
  pending.add(put);
  const answer = await send("PUT", put, body);
  if (answer.ok && then) return location.assign(then);
  const reportBox = document.getElementById(report);
  if (reportBox) reportBox.textContent = answer.ok ? "" : answer.message;
  if (answer.ok || !reportBox) toast(answer.ok ? announcement(answer) : answer.message);
  await refresh();
  pending.delete(put);
  // Only now, since until then a click on it would be taken for a repeat of the first.
  if (answer.can_merge) reportBox.append(" ", mergeButton({ put, report }));
}

function valueOf(field) {
  if (!field.value.trim()) return null;
  if (field.type === "number") return field.valueAsNumber;
  if (field.dataset.type !== "json") return field.value;
  try {
    return JSON.parse(field.value);
  } catch (error) {
    throw new Error(`${field.name} isn't valid JSON: ${error.message}`);
  }
}

async function save(form) {
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  const body = JSON.parse(form.dataset.body);
  const reportBox = form.querySelector(".report");
  const complain = reportBox ? (text) => (reportBox.textContent = text) : toast;
  try {
    for (const field of form.querySelectorAll("[name]")) {
      if (field.value !== field.defaultValue || field.required) body[field.name] = valueOf(field);
    }
  } catch (error) {
    return complain(error.message);
  }
  const answer = await send("POST", `/api/settings/${form.dataset.tool}`, JSON.stringify(body));
  if (answer.ok) location.reload();
  else complain(answer.message);
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button[data-put]");
  // The second half of a double click would land on whatever button has taken the first one's place.
  if (button && event.detail < 2) decide({ ...button.dataset });
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.tool && !form.dataset.put) return;
  event.preventDefault();
  if (form.dataset.tool) save(form);
  else decide({ ...form.dataset, body: JSON.stringify(Object.fromEntries(new FormData(form))) });
});
