// The one owner of the session. Each change waits its turn, is checked by the server, and only then replaces it.

import { post } from "./api.js";
import { Board } from "./board.js";
import { drawDetails, drawGraph } from "./charts.js";
import { byId, keepingFocus } from "./dom.js";
import { earlier, keepIfReplaced } from "./earlier.js";
import { drawControls, drawEarlier, drawMoves, drawSetup } from "./panels.js";
import { PERSON, at, cutAt, hasOnlyAgents, isAtEnd, positionOf, sharedMoves } from "./session.js";
import { recall, remember } from "./storage.js";
import { Queue, Task, report } from "./tasks.js";
import { TextBoard } from "./text.js";

const PACE = matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : 450; // ms before an agent's move shows
const main = document.querySelector("main");

const ask = (path, { record, ply }, more, signal) => post(path, { record, ply, ...more }, signal);

export class Table {
  session = null;
  scene = null;
  #values = []; // the analyst's, by ply
  #view = null;
  #drawn = null;
  #changes = new Queue(() => (main.ariaBusy = this.#changes.length > 0));
  #reply = new Task(() => byId("status").classList.toggle("thinking", this.#reply.isRunning));
  #analysis = new Task();
  #hint = new Task();

  constructor(games) {
    this.games = games;
  }

  // `edit(session, scene)` gives the next session, or nothing to leave it. So does `ifRefused`, as a second choice.
  async change(edit, ifRefused) {
    try {
      if (await this.#changes.add(() => this.#apply(edit))) report(this, null);
    } catch (error) {
      if (error.isRefusal && ifRefused) return this.change(ifRefused);
      if (this.session) drawSetup(this.scene, this.games[this.scene.game], this.session);
      report(this, error, !error.isRefusal && (() => this.change(edit, ifRefused)));
    }
  }

  // The same, for what needs a game on the table.
  edit(edit) {
    return this.change((session, scene) => session && edit(session, scene));
  }

  goTo = (ply) => this.edit((session) => at(session, ply));

  hint() {
    const { session } = this, view = this.#view;
    if (!session || this.scene.over) return;
    this.#hint.want({}, async (signal) => {
      const advice = await ask("analysis", session, { agent: session.analyst, in_full: false }, signal);
      await this.#drawn;
      signal.throwIfAborted();
      view.showHint(advice);
      const words = advice.words ?? advice.move;
      if (typeof words === "string") byId("note").textContent = `${session.analyst} would play ${words}.`;
    });
  }

  async #apply(edit) {
    const wanted = await edit(this.session, this.scene);
    if (!wanted) return false;
    const scene = await ask("scene", wanted), old = this.session, next = fitted(wanted, scene);
    await this.games[scene.game].loaded;
    const shared = sharedMoves(old?.record, next.record);
    const before = old && shared >= old.ply && next.ply === old.ply + 1 ? this.scene : null;
    const wasKept = keepIfReplaced(scene.game === this.scene?.game ? old : recall(`game:${scene.game}`), next);
    this.#values = next.analyst === old?.analyst ? this.#values.slice(0, shared + 1) : [];
    [this.session, this.scene] = [next, scene];
    remember(`game:${scene.game}`, next);
    remember("latest", scene.game);
    keepingFocus(() => this.#draw(before, wasKept));
    this.#startTasks();
    return true;
  }

  // A move counts only in the position that it was made in.
  #moving(move, position) {
    return (session) => positionOf(session) === position && cutAt(session, session.ply, move);
  }

  #draw(before, wasKept) {
    const { session, scene } = this, game = this.games[scene.game], { View = scene.text ? TextBoard : Board, look } = game;
    const isPersons = !scene.over && session.players[scene.mover] === PERSON;
    const play = isPersons ? (move) => this.edit(this.#moving(move, positionOf(session))) : null;
    const aim = (wish) => ask("aim", session, wish).then(
      (shot) => { report("aim", null); return shot; },
      (error) => { if (view === this.#view) report("aim", error, () => this.edit((same) => same)); });
    report("aim", null);
    drawSetup(scene, game, session);
    drawMoves(session, this.goTo, (move, index) => View.moveName?.(move, index, scene) ?? move);
    drawControls(session, scene, wasKept);
    drawEarlier(earlier, (kept) => this.change(() => kept));
    drawDetails(null);
    const view = (this.#view = new View(scene, before, play, aim, look));
    const shown = Promise.resolve(view.draw()).then(() => {
      if (view !== this.#view) return;
      byId("status").textContent = scene.status;
      byId("status").classList.toggle("over", scene.over);
      byId("hint").disabled = !isPersons;
      main.dataset.ply = session.ply;
    });
    this.#drawn = shown.catch((error) => report(this, error));
  }

  #startTasks() {
    const { session, scene } = this, agent = session.players[scene.mover], position = positionOf(session);
    const isDue = !scene.over && agent !== PERSON && isAtEnd(session) && !(session.paused && hasOnlyAgents(session));
    this.#hint.want(null);
    this.#analysis.want(session.analysing ? {} : null, (signal) => this.#analyse(signal));
    this.#reply.want(isDue ? agent + position : null, async (signal) => {
      const pause = this.#drawn.then(() => new Promise((done) => setTimeout(done, PACE)));
      const [{ move }] = await Promise.all([ask("move", session, { agent }, signal), pause]);
      await this.#changes.add(() => this.#apply((now) => !signal.aborted && this.#moving(move, position)(now)));
    });
  }

  async #analyse(signal) {
    const { session, scene } = this, { record, ply, analyst: agent } = session, values = this.#values, view = this.#view;
    const graph = () => drawGraph(values, record.moves.length, ply, scene.sides, this.goTo);
    if (scene.over) values[ply] = [1, -1][scene.winner] ?? 0;
    graph();
    if (!scene.over) {
      const [analysis] = await Promise.all([ask("analysis", session, { agent }, signal), this.#drawn]);
      signal.throwIfAborted();
      values[ply] = analysis.value;
      view.showAnalysis(analysis);
      drawDetails(analysis, scene.sides[scene.mover]);
    }
    for (let other = record.moves.length - 1; other >= 0; other--) {
      graph();
      if (values[other] === undefined) values[other] = (await ask("analysis", at(session, other), { agent, in_full: false }, signal)).value;
    }
    graph();
  }
}

// With only agents that are on offer, and the record as the server writes it. A game in progress names its players.
function fitted(wanted, scene) {
  const players = wanted.players.map((name) => (name === PERSON || scene.opponents.includes(name) ? name : "medium"));
  const analyst = scene.analysts.includes(wanted.analyst) ? wanted.analyst : scene.analysts[0];
  const record = isAtEnd(wanted) ? scene.record : wanted.record;
  const isInProgress = !Number.isInteger(wanted.chosen) && record.ending === "none";
  return { ...wanted, players, analyst, record: isInProgress ? { ...record, players } : record, ply: isAtEnd(wanted) ? record.moves.length : wanted.ply };
}
