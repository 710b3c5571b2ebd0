// Requests, and the sign of work while any is waiting.

import { byId } from "./dom.js";

const PATIENCE = 400; // ms
const waiting = new Set();
let isCompiling = false, isAsking = false;

async function drawWork() {
  const waited = performance.now() - Math.min(...[...waiting].map(({ since }) => since));
  const what = isCompiling ? "Preparing the game" : [...waiting][0]?.label;
  byId("working").textContent = waited > PATIENCE ? `${what}… ${Math.round(waited / 1000)} s` : "";
  if (!waiting.size) isCompiling = false;
  if (waited <= PATIENCE || isAsking) return;
  isAsking = true;
  isCompiling ||= await fetch("api/compiling").then((response) => response.json()).catch(() => false) === true;
  isAsking = false;
}
setInterval(drawWork, PATIENCE / 2);

// An error that `isRefusal` would only come again.
async function call(path, request = {}, label = "Working") {
  const wait = { since: performance.now(), label };
  waiting.add(wait);
  try {
    const response = await fetch(`api/${path}`, request).catch(() => {
      throw new Error("The server does not answer. Is bonspiel play still running?");
    });
    const answer = await response.json().catch(() => ({ error: `The server failed (${response.status}).` }));
    request.signal?.throwIfAborted();
    if (answer.error) throw Object.assign(new Error(answer.error), { isRefusal: response.status >= 400 && response.status < 500 });
    return { answer, headers: response.headers };
  } finally {
    waiting.delete(wait);
  }
}

export const get = async (path) => (await call(path)).answer;

export async function post(path, body, signal, label) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal };
  return (await call(path, request, label)).answer;
}

export async function upload(file, game) {
  const request = { method: "POST", headers: { "Content-Type": "application/octet-stream" }, body: file };
  const { answer, headers } = await call(`records?${new URLSearchParams({ name: file.name, game })}`, request, `Reading ${file.name}`);
  return { records: answer, badGames: decodeURIComponent(headers.get("Bad-Games") ?? "") };
}
