// Forms that call a target's tool as a person.
//   data-tool       the tool
//   data-body       the arguments that aren't fields
//   data-expected   the record as the form shows it, or null for a new one. The server refuses if it has changed
import { send, toast } from "./api.js";
import { refreshContent } from "./live.js";
import { clearReport, showReport } from "./reports.js";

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

// Only edited fields are sent, so only those can collide with someone else's edit. A button rests on the whole record.
function argumentsOf(form) {
  const fields = [...form.querySelectorAll("[name]")];
  const edited = fields.filter((field) => field.value !== field.defaultValue || field.required);
  let expected = JSON.parse(form.dataset.expected);
  if (expected && fields.length) expected = Object.fromEntries(edited.map(({ name }) => [name, expected[name]]));
  return { ...JSON.parse(form.dataset.body), ...Object.fromEntries(edited.map((field) => [field.name, valueOf(field)])), expected };
}

export async function save(form) {
  const box = document.getElementById(form.dataset.report);
  let body;
  try {
    body = JSON.stringify(argumentsOf(form));
  } catch (error) {
    return showReport(box, `Not saved. ${error.message}`);
  }
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  const answer = await send("POST", `/api/settings/${form.dataset.tool}`, body);
  if (!answer.ok) {
    await showReport(box, answer.unanswered ? answer.message : `Not saved. ${answer.message}`);
    return refreshContent();
  }
  clearReport(box);
  toast(`${answer.summary}.`);
  close(form);
  await refreshContent({ rearrange: true });
}

function close(form) {
  form.reset();
  form.closest("details")?.removeAttribute("open");
  document.activeElement.blur();
}

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-discard]")) return;
  clearReport(document.getElementById(target.form.dataset.report));
  target.form.reset();
  refreshContent();
});
