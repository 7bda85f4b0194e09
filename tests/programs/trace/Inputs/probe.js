// Moves the slider as a reader would, and replaces the page with what it then shows.
const control = document.getElementById("slider");
control.value = control.max;
control.dispatchEvent(new Event("input"));
const lit = [...document.querySelectorAll("canvas")].map((canvas) => canvas.dataset.lit).join(" ");
document.body.textContent = `lit: ${lit}\nat the end: ${document.getElementById("step").textContent}`;
