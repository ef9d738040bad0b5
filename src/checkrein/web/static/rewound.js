// What a finished rewind did, and what it skipped, in place of its plan.
import { element } from "./api.js";

function line(step) {
  const isDone = step.outcome === "undone";
  const badge = element("span", { className: `badge ${isDone ? "good" : "bad"}` }, isDone ? (step.merge ? "merged" : "undone") : "skipped");
  const link = element("a", { href: `/changes/${step.id}`, className: "link" }, `#${step.id} ${step.summary}`);
  return element("li", {}, badge, element("span", {}, link, step.message ? `. ${step.message}` : ""));
}

export function showRewound({ summary, changes }) {
  const result = document.getElementById("rewound");
  result.querySelector("h2").textContent = summary;
  result.querySelector("ol").replaceChildren(...changes.map(line));
  document.getElementById("plan").remove();
  result.hidden = false;
  result.focus();
}
