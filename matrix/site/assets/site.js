// Runs on every page. It sets the language, keeps the reader's place across the language switch, and starts the explorer.
const languageSwitch = document.querySelector("a.language-switch");
if (languageSwitch) {
  const isChinese = languageSwitch.textContent.trim() === "English";
  document.documentElement.lang = isChinese ? "zh" : "en";
  languageSwitch.lang = isChinese ? "en" : "zh";
  languageSwitch.addEventListener("click", () => {
    languageSwitch.search = location.search;
    languageSwitch.hash = location.hash;
  });
}

// Not every browser opens a folded list to show the name that a link points at.
function unfoldTarget() {
  const target = document.querySelector("details:not([open]) :target");
  if (!target) return;
  target.closest("details").open = true;
  target.scrollIntoView();
}
addEventListener("load", unfoldTarget);
addEventListener("hashchange", unfoldTarget);

// The theme gives these elements no accessible name, or no keyboard focus.
document.querySelector(".md-search")?.setAttribute("aria-label", "搜索 Search");
addEventListener("load", () => {
  for (const box of document.querySelectorAll(".md-typeset__scrollwrap, .error-plot > div")) {
    if (box.scrollWidth > box.clientWidth) box.tabIndex = 0;
  }
});

const frame = document.getElementById("explorer");
if (frame) import("./explorer.js").then(({ start }) => start(frame));
