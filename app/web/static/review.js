// The review of a game: its summary, its mistakes one at a time, and the verdict on another try.

import { post } from "./api.js";
import { drawGraph } from "./charts.js";
import { byId, html, keepingFocus, show } from "./dom.js";
import { PERSON, at, isSameGame, positionOf, sharedMoves, tryingAgain } from "./session.js";
import { Task } from "./tasks.js";

const OPPONENT_OF_A_TRY = "hard";

export class Reviewer {
  #reviewed = null; // the session
  #review = null;
  #work = new Task(() => this.#drawButton());
  #attempt = new Task();
  #marked = () => {};

  constructor(table) {
    this.table = table;
    byId("review").onclick = () => this.#start();
    byId("previous-mistake").onclick = () => this.#step(-1);
    byId("next-mistake").onclick = () => this.#step(1);
    byId("try").onclick = () => table.edit((session, scene) => this.#tryAgain(session, scene));
    byId("return").onclick = () => table.edit((session) => at(this.#restored(session), session.trying ?? 0));
  }

  #start() {
    const { session } = this.table, { record } = session;
    this.#reviewed = session;
    this.#review = null;
    this.table.edit((now) => ({ ...now, trying: null }));
    this.#work.want({}, async (signal) => {
      this.#review = await post("review", { record }, signal, "Reviewing");
      keepingFocus(() => this.draw());
      this.#marked();
    });
  }

  #isOnShow(session) {
    return Boolean(this.#reviewed) && isSameGame(session, this.#reviewed);
  }

  #isBeingTried({ trying, record }) {
    return Boolean(this.#review) && Number.isInteger(trying) && sharedMoves(this.#reviewed.record, record) >= trying;
  }

  #restored({ analysing, analyst }) {
    return { ...this.#reviewed, analysing, analyst, trying: null };
  }

  // The position before a mistake is shown, so that both moves can be marked on it.
  #mistakeFrom(ply, direction) {
    const plies = this.#review.moves.flatMap((move, each) => (move.mistake && (each - ply) * direction > 0 ? [each] : []));
    return direction > 0 ? plies[0] : plies.at(-1);
  }

  // From the end of the game, the next mistake is the first.
  #target(session, direction) {
    const isAtEnd = session.ply === this.#review.moves.length;
    return this.#mistakeFrom(isAtEnd && direction > 0 ? -1 : session.ply, direction);
  }

  #step(direction) {
    this.table.edit((session) => {
      const ply = this.#review && this.#isOnShow(session) ? this.#target(session, direction) : undefined;
      return ply !== undefined && at(session, ply);
    });
  }

  #tryAgain(session, scene) {
    const opponent = scene.opponents.includes(OPPONENT_OF_A_TRY) ? OPPONENT_OF_A_TRY : PERSON;
    if (this.#isOnShow(session) && !Number.isInteger(session.trying)) return tryingAgain(session, session.ply, scene.mover, opponent);
    return this.#isBeingTried(session) && tryingAgain(session, session.trying, scene.movers[session.trying], opponent);
  }

  #drawButton() {
    const { session } = this.table, isDone = this.#isOnShow(session) && (this.#review || this.#work.isRunning);
    byId("review").disabled = !session.record.moves.length || Boolean(isDone);
  }

  // `drawn` gives the view, once it has drawn the position.
  follow(drawn) {
    const { session } = this.table;
    if (!this.#review && !this.#isOnShow(session)) this.#work.want(null);
    this.#marked = () => drawn.then((view) => {
      const move = this.table.session === session && this.#moveOnShow(session);
      if (move) view?.showReview?.(move);
    });
    this.draw();
    this.#marked();
  }

  #moveOnShow(session) {
    return this.#isOnShow(session) && !Number.isInteger(session.trying) && this.#review?.moves[session.ply];
  }

  draw() {
    const { session } = this.table, isTried = this.#isBeingTried(session);
    const isWhole = Boolean(this.#review) && !isTried && this.#isOnShow(session);
    this.#drawButton();
    byId("summary").hidden = !isWhole;
    byId("reviewing").hidden = !isWhole && !isTried;
    for (const id of ["previous-mistake", "next-mistake"]) byId(id).hidden = !isWhole;
    byId("return").hidden = !isTried;
    if (isWhole) this.#drawWhole(session);
    this.#drawAttempt(isTried && session);
  }

  #drawWhole(session) {
    const { agent, unit, curve, table: [header, ...rows], moves } = this.#review, move = moves[session.ply];
    const mistakes = moves.flatMap((each, ply) => (each.mistake ? [ply] : []));
    byId("reviewer").textContent = `Reviewed by ${agent}, in ${unit}.`;
    show(byId("losses"), header.map((name, column) =>
      html("tr", {}, html("th", {}, name), rows.map((row) => html(column ? "td" : "th", {}, `${row[column]}`)))));
    drawGraph(byId("standing"), curve, moves.length, session.ply, this.table.scene.sides, this.table.goTo, mistakes.map((ply) => ply + 1));
    for (const ply of mistakes) byId("moves").children[ply].classList.add("mistake");
    byId("previous-mistake").disabled = this.#target(session, -1) === undefined;
    byId("next-mistake").disabled = this.#target(session, 1) === undefined;
    byId("try").disabled = !move;
    const count = `The review found ${mistakes.length || "no"} mistake${mistakes.length === 1 ? "" : "s"}.`;
    byId("verdict").textContent = move ? `${move.verdict} ${move.advice}` : count;
  }

  #drawAttempt(session) {
    const ply = session && session.trying, hasMoved = session && session.record.moves.length > ply;
    const attempt = hasMoved && at(session, ply + 1), key = hasMoved ? positionOf(attempt) : null;
    if (session) {
      byId("try").disabled = !hasMoved;
      if (key === null || key !== this.#attempt.key) byId("verdict").textContent = hasMoved ? "Judging your move…" : "Find a better move.";
    }
    this.#attempt.want(key, async (signal) => {
      const { verdict } = await post("attempt", { record: attempt.record, ply: attempt.ply }, signal, "Reviewing");
      byId("verdict").textContent = `Your try. ${verdict} In the game: ${this.#review.moves[ply].verdict}`;
    });
  }
}
