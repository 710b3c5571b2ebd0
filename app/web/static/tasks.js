// Work that waits for the server. Each kind has one owner, and a failure stays on show until that kind succeeds.

import { byId } from "./dom.js";

const problems = new Map();

function drawProblems() {
  const all = [...problems.values()], retries = all.map(({ retry }) => retry).filter(Boolean);
  byId("error").textContent = [...new Set(all.map(({ message }) => message))].join("\n");
  byId("problem").hidden = !all.length;
  byId("retry").hidden = !retries.length;
  byId("dismiss").hidden = retries.length > 0;
  byId("retry").onclick = byId("dismiss").onclick = () => {
    problems.clear();
    drawProblems();
    byId("board").focus({ preventScroll: true });
    for (const retry of retries) retry();
  };
}

export function report(owner, error, retry) {
  if (error) problems.set(owner, { message: error.message, retry });
  else problems.delete(owner);
  drawProblems();
}

// One piece of work at a time. Asking again for the same `key` leaves it alone, and any other key abandons it.
export class Task {
  constructor(onChange = () => {}) {
    Object.assign(this, { onChange, key: null, isRunning: false });
  }

  async want(key, work) {
    if (key === this.key) return;
    this.controller?.abort();
    const { signal } = (this.controller = new AbortController());
    Object.assign(this, { key, isRunning: key !== null });
    report(this, null);
    this.onChange();
    if (key === null) return;
    try {
      await work(signal);
    } catch (error) {
      if (!signal.aborted) report(this, error, () => { this.key = null; this.want(key, work); });
    }
    if (signal.aborted) return;
    this.isRunning = false;
    this.onChange();
  }
}

// Jobs that run one after another, in the order asked. One that fails holds up no other.
export class Queue {
  constructor(onChange) {
    Object.assign(this, { onChange, length: 0, last: Promise.resolve() });
  }

  add(job) {
    this.length++;
    this.onChange();
    const done = this.last.then(job).finally(() => { this.length--; this.onChange(); });
    this.last = done.catch(() => {});
    return done;
  }
}
