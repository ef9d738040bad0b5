// Forms that call a target's tool as a person.
//   data-tool       the tool
//   data-body       the arguments that aren't fields
//   data-expected   the record as the form shows it, or null for a new one. The server refuses if it has changed
//   data-pairs      a fieldset of names and texts. Like a field's name, it may be `argument.part`
import { send, toast } from "./api.js";
import { refreshContent } from "./live.js";
import { isEdited } from "./morph.js";
import { clearReport, showReport } from "./reports.js";

function pairsOf(fieldset) {
  const pairs = [...fieldset.querySelectorAll(".pair")].map(({ children: [name, text] }) => [name.value.trim(), text.value]);
  const filled = pairs.filter(([name, text]) => name || text.trim());
  if (new Set(filled.map(([name]) => name)).size < filled.length) throw new Error(`${fieldset.querySelector("legend").textContent}: a name is there twice.`);
  return Object.fromEntries(filled);
}

function valueOf(field) {
  if (field.dataset.pairs) return pairsOf(field);
  if (!field.value.trim()) return null;
  if (field.type === "number") return field.valueAsNumber;
  if (field.type === "datetime-local") return new Date(field.valueAsNumber).toISOString();
  return field.type === "text" ? field.value.trim() : field.value;
}

// Only edited arguments are sent, so only those can collide with someone else's edit. A button rests on the whole record.
function argumentsOf(form) {
  const shown = JSON.parse(form.dataset.expected);
  const fields = [...form.querySelectorAll("[name], [data-pairs]")].map((field) => [field, ...(field.name || field.dataset.pairs).split(".")]);
  const edited = new Set(fields.filter(([field]) => isEdited(field) || (!shown && field.required) || field.type === "number").map(([, name]) => name));
  const given = {};
  for (const [field, name, part] of fields.filter(([, name]) => edited.has(name))) {
    given[name] = part ? { ...given[name], [part]: valueOf(field) } : valueOf(field);
  }
  const expected = shown && fields.length ? Object.fromEntries([...edited].map((name) => [name, shown[name]])) : shown;
  return { ...JSON.parse(form.dataset.body), ...given, expected };
}

// A refusal names the tool's arguments, which the person knows only by their labels.
function withLabels(message, form) {
  const labels = new Map([...form.querySelectorAll("label > [name], [data-pairs]")].map((field) => {
    const label = field.dataset.pairs ? field.querySelector("legend") : field.parentElement.firstChild;
    return [field.name || field.dataset.pairs, label.textContent.trim()];
  }));
  // Text in quotation marks is someone's value, and a name of one plain word already reads well.
  return message.replace(/"[^"]*"|\b[a-z]+[._][a-z_]+\b/g, (name) => (labels.has(name) ? `“${labels.get(name)}”` : name));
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
    await showReport(box, answer.unanswered ? answer.message : `Not saved. ${withLabels(answer.message, form)}`);
    return refreshContent();
  }
  const editor = form.closest("details");
  form.reset();
  editor?.removeAttribute("open");
  editor?.querySelector("summary").focus();
  const known = new Set(document.querySelectorAll("[data-rows] > li"));
  await showReport(box, `Saved. ${answer.summary}.`, { isGood: true });
  await refreshContent({ rearrange: true });
  const result = [...document.querySelectorAll("[data-rows] > li.card")].find((row) => !known.has(row));
  if (answer.status === "created" && result) result.scrollIntoView({ block: "nearest" });
  else box.scrollIntoView({ block: "nearest" });
  if (!box.isConnected || result) toast(`${answer.summary}.`);
}

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-discard]")) return;
  clearReport(document.getElementById(target.form.dataset.report));
  target.form.reset();
  refreshContent();
});

// There is always one more pair to fill in.
document.addEventListener("input", ({ target }) => {
  const pair = target.closest(".pair:last-child");
  if (!pair) return;
  pair.after(pair.cloneNode(true));
  for (const field of pair.nextElementSibling.children) field.value = "";
});
