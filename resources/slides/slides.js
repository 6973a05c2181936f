"use strict";
const pages = [...document.querySelectorAll("main > section")];
const [place, counter, back, next] =
  ["place", "counter", "back", "next"].map((id) => document.getElementById(id));
let current = 1;

function show(number) {
  current = Math.min(Math.max(number || 1, 1), pages.length);
  pages.forEach((page, index) => { page.hidden = index + 1 !== current; });
  place.value = current;
  counter.textContent = `${current} of ${pages.length}`;
  back.disabled = current === 1;
  next.disabled = current === pages.length;
}

// The address names the page, so that a link or a reload leads back to it.
function go(number) {
  show(number);
  location.replace(`#${current}`);
}

function followAddress() { show(parseInt(location.hash.slice(1), 10)); }

addEventListener("keydown", (event) => {
  const wanted = {
    ArrowRight: current + 1, PageDown: current + 1, ArrowLeft: current - 1, PageUp: current - 1,
    Home: 1, End: pages.length, " ": event.target.closest("button") ? undefined : current + 1,
  }[event.key];
  if (wanted === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  go(wanted);
});
addEventListener("hashchange", followAddress);
back.addEventListener("click", () => go(current - 1));
next.addEventListener("click", () => go(current + 1));
place.addEventListener("input", () => go(place.valueAsNumber));
place.max = pages.length;
document.querySelector("nav").hidden = false;
followAddress();
