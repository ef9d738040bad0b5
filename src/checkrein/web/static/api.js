// Talks to the API, and to the person.

let toastTimer;

export function toast(text) {
  const box = document.getElementById("toast");
  box.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.textContent = ""), 8000);
}

export async function send(method, url, body) {
  try {
    const response = await fetch(url, { method, body, headers: { "Content-Type": "application/json", "X-Page": "1" } });
    return { ok: response.ok, ...(await response.json()) };
  } catch {
    return { ok: false, unanswered: true, message: "No answer came from the server, so it isn't known whether this worked." };
  }
}

// Shows that `button` is waiting while `work` runs, and takes no second press meanwhile.
export async function press(button, work) {
  if (button.hasAttribute("aria-busy")) return;
  if (button.hasAttribute("aria-disabled")) return toast("That button had only just appeared there, so nothing was done. Press it again if you meant it.");
  button.setAttribute("aria-busy", "true");
  try {
    await work();
  } finally {
    button.removeAttribute("aria-busy");
  }
}

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
