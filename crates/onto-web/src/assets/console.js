// Conveniences only: every page and form works without this script.
"use strict";

const root = document.documentElement;
root.classList.add("scripted");
try {
  root.dataset.theme = localStorage.getItem("theme") ?? "";
} catch {
  // Without storage, the system's theme applies.
}

function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(except)) menu.open = false;
  }
}

// Fills in the counts and conflicts that a large diff's first page leaves out.
async function finishPage() {
  const pending = document.querySelectorAll("[data-pending]");
  if (pending.length === 0) return;
  for (const link of pending) link.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(pending[0].href);
    const whole = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const link of pending) {
      const part = link.closest("[data-late]");
      const finished = whole.getElementById(part.id);
      const message = finished?.querySelector("[name=message]");
      if (message) message.value = part.querySelector("[name=message]").value;
      if (finished) part.replaceWith(finished);
    }
  } finally {
    for (const link of pending) link.removeAttribute("aria-busy");
  }
}

document.addEventListener("DOMContentLoaded", finishPage);

document.addEventListener("click", (event) => {
  const { target } = event;
  closeMenus(target);
  if (target.closest("[data-theme-switch]")) switchTheme();
  // Going back through the history keeps what was typed into a form.
  if (target.closest("[data-back]") && history.length > 1 && document.referrer.startsWith(`${location.origin}/worlds/`)) {
    event.preventDefault();
    history.back();
  }
  const side = target.closest("[data-choose]")?.dataset.choose;
  if (side) for (const radio of target.form.querySelectorAll(`[type=radio][value=${side}]`)) radio.checked = true;
});

document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-own-value]")) target.closest(".option").querySelector("[type=radio]").checked = true;
});

document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Escape") {
    target.closest(".menu")?.querySelector("summary").focus();
    closeMenus(null);
  }
  if (key === "Enter" && (ctrlKey || metaKey) && target.matches("[data-editor]")) target.form.requestSubmit();
});

// A second click would send a change twice.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.querySelector("[aria-busy]:is(button)")) event.preventDefault();
  event.submitter?.setAttribute("aria-busy", "true");
});

addEventListener("pageshow", () => {
  for (const button of document.querySelectorAll("button[aria-busy]")) button.removeAttribute("aria-busy");
});
