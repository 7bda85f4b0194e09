// Appended to a report: works the page as a reader would, and replaces it with what was seen.
const seen = [];
const shown = () => document.querySelector(".panel:not([hidden]) h3").textContent;
const background = () => getComputedStyle(document.body).backgroundColor;

seen.push("title: " + document.title);
seen.push("source stays text: " + document.querySelector("main").textContent.includes("</code><script>"));
seen.push("requests: " + performance.getEntriesByType("resource").length);
seen.push("fits the window: " + (document.documentElement.scrollWidth <= innerWidth));
seen.push("pictures: " + new Set([...document.querySelectorAll("svg")].map((svg) => svg.ariaLabel)).size);

seen.push("opens on: " + shown());
const chosen = document.querySelector('[aria-pressed="true"]');
chosen.focus();
chosen.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowUp"}));
seen.push("after ArrowUp: " + shown() + ", focus on " + document.activeElement.firstChild.textContent);

const light = background();
document.getElementById("theme").click();
seen.push("theme changes: " + (background() !== light));
document.body.textContent = seen.join("\n");
