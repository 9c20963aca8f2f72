// Runs before the first paint, so that a chosen theme never flashes the system's.
function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("antiphon:theme") ?? "system";
}
applyTheme();
addEventListener("storage", applyTheme);
