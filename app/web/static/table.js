// The one owner of the session. Each change waits its turn, is checked by the server, and only then replaces it.

import { post } from "./api.js";
import { Board } from "./board.js";
import { drawDetails, drawGraph } from "./charts.js";
import { byId, keepingFocus, say, show } from "./dom.js";
import { drawEarlier, factsOf } from "./earlier.js";
import { forget, keep } from "./kept.js";
import { drawLibrary } from "./library.js";
import { drawControls, drawGame, drawMoves, isOnOffer } from "./panels.js";
import { Reviewer } from "./review.js";
import { PERSON, at, cutAt, hasOnlyAgents, holds, isAtEnd, isFromAFile, positionOf, sharedMoves } from "./session.js";
import { drawSetup } from "./setup.js";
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
  #browsed = null; // the key of the game on show, if it is kept only because it was picked from the loaded file
  #changes = new Queue(() => (main.ariaBusy = this.#changes.length > 0));
  #reply = new Task(() => byId("status").classList.toggle("thinking", this.#reply.isRunning));
  #analysis = new Task();
  #hint = new Task();
  #reviewer = new Reviewer(this);

  constructor(games) {
    this.games = games;
    addEventListener("storage", () => keepingFocus(() => this.#drawEarlier()));
  }

  // `edit(session, scene)` gives the next session, or nothing to leave it. So does `ifRefused`, as a second choice.
  async change(edit, ifRefused) {
    try {
      if (await this.#changes.add(() => this.#apply(edit))) report(this, null);
    } catch (error) {
      if (error.isRefusal && ifRefused) return this.change(ifRefused);
      if (this.session) keepingFocus(() => this.#draw(null, false)); // the controls and the board show what did not happen
      report(this, error, !error.isRefusal && (() => this.change(edit, ifRefused)));
    }
  }

  // The same, for what needs a game on the table.
  edit(edit) {
    return this.change((session, scene) => session && edit(session, scene));
  }

  goTo = (ply) => this.edit((session) => at(session, ply));

  hint() {
    const { session } = this;
    if (!session || this.scene.over) return;
    this.#hint.want({}, async (signal) => {
      const advice = await ask("analysis", session, { agent: session.analyst, in_full: false }, signal);
      await this.#drawn;
      signal.throwIfAborted();
      this.#view.showHint(advice);
      say(`${session.analyst} suggests: ${advice.words}.`);
    });
  }

  async #apply(edit) {
    const wanted = await edit(this.session, this.scene);
    if (!wanted) return false;
    const scene = await ask("scene", wanted), old = this.session, next = fitted(wanted, scene);
    await this.games[scene.game].loaded;
    const shared = sharedMoves(old?.record, next.record);
    const before = old && shared >= old.ply && next.ply === old.ply + 1 ? this.scene : null;
    const wasKept = this.#store(next, scene);
    this.#values = next.analyst === old?.analyst ? this.#values.slice(0, shared + 1) : [];
    [this.session, this.scene] = [next, scene];
    keepingFocus(() => this.#draw(before, wasKept));
    this.#startTasks();
    return true;
  }

  // Returns whether `next` puts another game under Earlier games.
  #store(next, scene) {
    const replaced = scene.game === this.scene?.game ? this.session : recall(`game:${scene.game}`);
    const isReplaced = Boolean(replaced?.record?.moves?.length) && !holds(next, replaced);
    // Leafing through a file would otherwise keep every game of it. They are all still in its menu.
    const isLeafing = isReplaced && isFromAFile(next) && next.file === replaced.file && this.#browsed !== null;
    if (isLeafing) forget(this.#browsed);
    else if (isReplaced) keep(replaced);
    const key = keep(next, isAtEnd(next) ? factsOf(scene) : {});
    if (key || isReplaced || replaced !== this.session) this.#browsed = isFromAFile(next) ? key : null;
    remember(`game:${scene.game}`, next);
    remember("latest", scene.game);
    return isReplaced && !isLeafing;
  }

  // A move counts only in the position that it was made in.
  #moving(move, position) {
    return (session) => positionOf(session) === position && cutAt(session, session.ply, move);
  }

  #drawEarlier() {
    drawEarlier(this.session, this.games, (kept) => this.change(() => ({ ...at(kept, Infinity), trying: null })));
  }

  #draw(before, wasKept) {
    const { session, scene } = this, game = this.games[scene.game], { View = scene.text ? TextBoard : Board, look } = game;
    const isPersons = !scene.over && session.players[scene.mover] === PERSON;
    const play = (move) => {
      keepingFocus(() => view.showPending?.(move));
      this.edit(this.#moving(move, positionOf(session)));
    };
    const aim = (wish) => ask("aim", session, wish).then(
      (shot) => { report("aim", null); return shot; },
      (error) => { if (view === this.#view) report("aim", error, () => this.edit((same) => same)); });
    report("aim", null);
    drawGame(scene, game, session);
    drawSetup(scene, game, session);
    drawLibrary(session);
    drawMoves(session, this.goTo, (move, index) => View.moveName?.(move, index, scene) ?? move);
    drawControls(session, scene, wasKept);
    this.#drawEarlier();
    drawDetails(null);
    show(byId("below"));
    const view = (this.#view = new View(scene, before, isPersons ? play : null, aim, look));
    const shown = Promise.resolve(view.draw()).then(() => {
      if (view !== this.#view) return null;
      byId("status").textContent = scene.status;
      byId("status").classList.toggle("over", scene.over);
      byId("hint").disabled = !isPersons;
      main.dataset.ply = session.ply;
      return view;
    });
    this.#drawn = shown.catch((error) => report(this, error));
    this.#reviewer.follow(this.#drawn);
  }

  #startTasks() {
    const { session, scene } = this, agent = session.players[scene.mover], position = positionOf(session);
    const canMove = !scene.over && agent !== PERSON && isOnOffer(agent, scene);
    const isDue = canMove && isAtEnd(session) && !(session.paused && hasOnlyAgents(session));
    this.#hint.want(null);
    this.#analysis.want(session.analysing ? {} : null, (signal) => this.#analyse(signal));
    this.#reply.want(isDue ? agent + position : null, async (signal) => {
      const pause = this.#drawn.then(() => new Promise((done) => setTimeout(done, PACE)));
      const [{ move }] = await Promise.all([ask("move", session, { agent }, signal), pause]);
      await this.#changes.add(() => this.#apply((now) => !signal.aborted && this.#moving(move, position)(now)));
    });
  }

  async #analyse(signal) {
    const { session, scene } = this, { record, ply, analyst: agent } = session, values = this.#values;
    const graph = () => drawGraph(byId("graph"), values, record.moves.length, ply, scene.sides, this.goTo);
    if (scene.over) values[ply] = [1, -1][scene.winner] ?? 0;
    graph();
    if (!scene.over) {
      const [analysis] = await Promise.all([ask("analysis", session, { agent }, signal), this.#drawn]);
      signal.throwIfAborted();
      values[ply] = analysis.value;
      this.#view.showAnalysis(analysis);
      drawDetails(analysis, scene.sides[scene.mover]);
    }
    for (let other = record.moves.length - 1; other >= 0; other--) {
      graph();
      if (values[other] === undefined) values[other] = (await ask("analysis", at(session, other), { agent, in_full: false }, signal)).value;
    }
    graph();
  }
}

// With an analyst that is on offer, and the record as the server writes it. A game in progress names its players.
function fitted(wanted, scene) {
  const analyst = scene.analysts.includes(wanted.analyst) ? wanted.analyst : scene.analysts[0];
  const record = isAtEnd(wanted) ? scene.record : wanted.record;
  const isInProgress = !isFromAFile(wanted) && record.ending === "none";
  const ply = isAtEnd(wanted) ? record.moves.length : wanted.ply;
  return { ...wanted, analyst, record: isInProgress ? { ...record, players: wanted.players } : record, ply };
}
