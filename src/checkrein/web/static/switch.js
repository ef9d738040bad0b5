// The switch for all agents, and each agent's own.
import { send, toast } from "./api.js";
import { refreshContent, refreshStatus } from "./live.js";

// One note for each switch, so that pressing one can't hide what happened to another.
function noteFor(agent) {
  const id = `switch-note-${agent ?? ""}`;
  const note = document.getElementById(id) ?? Object.assign(document.createElement("p"), { id, role: "alert" });
  document.getElementById("dock").append(note);
  return note;
}

function isOn(agent) {
  const { enabled, agentsOff } = document.getElementById("switch").dataset;
  return agent ? !JSON.parse(agentsOff).includes(agent) : enabled === "true";
}

export async function setSwitch({ put, body }) {
  const { enabled, agent } = JSON.parse(body);
  const whose = agent ? `Changes by ${agent}` : "Agent changes";
  const [wanted, still] = enabled ? ["on", "off"] : ["off", "ON"];
  const note = noteFor(agent);
  const ends = new AbortController();
  note.dispatchEvent(new Event("pressed"));
  note.addEventListener("pressed", () => ends.abort(), { signal: ends.signal });
  note.className = "banner warning";
  note.textContent = `Switching ${wanted}…${isOn(agent) === enabled ? "" : ` ${whose} are still ${still} until this is done.`}`;
  const answer = await send("PUT", put, body);
  if (ends.signal.aborted) return;
  if (answer.ok) {
    note.remove();
    toast(`${whose} are ${wanted}.`);
  } else {
    note.className = "banner";
    const state = answer.unanswered || answer.code === "result_unknown" ? `${whose} may still be ${still}.` : `${whose} are still ${still}: the switch didn't move.`;
    note.textContent = `${state} ${answer.message} Try again, or run: checkrein switch ${wanted}${agent ? ` --agent ${agent}` : ""}`;
    // The failure stays for as long as it is true.
    document.addEventListener("status", () => isOn(agent) === enabled && (note.remove(), ends.abort()), { signal: ends.signal });
  }
  refreshStatus();
  refreshContent();
}
