// Conveniences only: every page works without this file.
"use strict";

const root = document.documentElement;
root.classList.add("script");

// Storage throws when a browser is set to keep nothing. The theme then lasts for one page.
try {
  if (localStorage.theme) root.dataset.theme = localStorage.theme;
} catch {}

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  try {
    localStorage.theme = root.dataset.theme;
  } catch {}
}

async function copy(button) {
  const label = button.firstElementChild;
  button.dataset.label ??= label.textContent;
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
    label.textContent = "Copied";
    setTimeout(() => (label.textContent = button.dataset.label), 1500);
  } catch {
    // Plain HTTP has no clipboard, so show the text to select.
    button.nextElementSibling.classList.remove("no-script");
    button.nextElementSibling.open = true;
  }
}

const openMenus = () => document.querySelectorAll(".menu[open], .dropdown[open]");

addEventListener("click", ({ target }) => {
  if (target.closest("[data-theme-switch]")) switchTheme();
  for (const open of openMenus()) open.open = open.contains(target);
  const button = target.closest("[data-copy]");
  if (button) copy(button);
});

addEventListener("keydown", (event) => {
  const box = document.getElementById("box");
  if (event.target === box && event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    box.form.requestSubmit();
  } else if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.closest("input, textarea, select")) {
    event.preventDefault();
    box.focus();
  } else if (event.key === "Escape") {
    for (const open of openMenus()) {
      if (open.contains(event.target)) open.querySelector("summary").focus();
      open.open = false;
    }
  }
});

// Leave unused filters out of the URL, which people paste into bugs.
addEventListener("formdata", ({ target, formData }) => {
  if (target.method !== "get") return;
  for (const name of new Set(formData.keys())) {
    if (formData.getAll(name).every((value) => value === "")) formData.delete(name);
  }
}, true);

// A chart that is wider than the screen starts at its newest payloads.
addEventListener("DOMContentLoaded", () => {
  for (const chart of document.querySelectorAll(".newest")) chart.scrollLeft = chart.scrollWidth;
});

// A date that has slid partly under a heat map's names would read as another: "12 Dec" as "2 Dec".
addEventListener("scroll", ({ target }) => {
  const edge = target.querySelector(":scope > .heat th")?.getBoundingClientRect().right;
  if (edge === undefined) return;
  for (const day of target.querySelectorAll(".day")) day.classList.toggle("covered", day.getBoundingClientRect().left < edge - 1);
}, true);
