// Keeps the chat up to date. It polls only while the agent works, so an open tab costs nothing.
"use strict";

const log = document.getElementById("log");
const composer = document.getElementById("composer");
const trouble = document.getElementById("trouble");
const message = composer.elements.text;
const live = () => document.getElementById("live");
const toEnd = () => scrollTo(0, document.body.scrollHeight);
let round = 0;

function report(text) {
  trouble.textContent = text;
  trouble.hidden = !text;
}

// The server's own pages, in which all text is escaped, are the only thing that is parsed.
async function load(path, options) {
  const response = await fetch("/dashboard/" + path, options);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.status === 401) throw new Error("You are signed out. Send /dashboard to your agent for a new link.");
  if (!response.ok) throw new Error(page.querySelector("[role=alert]")?.textContent ?? `The server answered ${response.status}.`);
  return page;
}

// Only what differs is replaced, so that focus stays and a screen reader hears what is new.
function showLog(parent) {
  const fresh = [...parent.children];
  const old = [...log.children];
  fresh.forEach((element, i) => {
    if (!old[i]) log.append(element);
    else if (!old[i].isEqualNode(element)) old[i].replaceWith(element);
  });
  old.slice(fresh.length).forEach((element) => element.remove());
}

async function refresh(mine) {
  const next = (await load("chat/live")).getElementById("live");
  const moved = next.dataset.mark !== live().dataset.mark || next.dataset.busy !== "true";
  const whole = moved && (await load("chat/log"));
  if (mine !== round) return;
  const atEnd = innerHeight + scrollY > document.body.scrollHeight - 80;
  if (whole) showLog(whole.body);
  else live().querySelector(".draft")?.replaceWith(next.querySelector(".draft"));
  if (atEnd) toEnd();
}

async function follow() {
  const mine = ++round;
  for (let pause = 60; mine === round && !document.hidden; pause = Math.min(pause * 1.2, pause < 500 ? 500 : pause + 10, 5000)) {
    try {
      await refresh(mine);
      report("");
    } catch (error) {
      report(error.message);
      pause = 5000;
    }
    if (live().dataset.busy !== "true") return;
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

document.addEventListener("submit", async (event) => {
  if (!event.target.action.endsWith("/chat")) return;
  event.preventDefault();
  const typed = event.target === composer ? message.value : "";
  const body = new URLSearchParams(new FormData(event.target, event.submitter));
  if (typed) message.value = "";
  try {
    const page = await load("chat", { method: "POST", body });
    round++;
    composer.elements.key.value = page.getElementById("composer").elements.key.value;
    showLog(page.getElementById("log"));
    toEnd();
    follow();
  } catch (error) {
    message.value ||= typed;
    report(error.message);
  }
  message.focus();
});

message.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    composer.requestSubmit();
  }
});

document.addEventListener("visibilitychange", follow);
toEnd();
if (live().dataset.busy === "true") follow();
