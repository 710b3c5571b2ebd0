// A game that has nothing on a board: its position as text, and a button for each move.

import { byId, html, show, svg } from "./dom.js";

const [LETTER, LINE] = [12, 24]; // the width and the height of a character
const [FEWEST_COLUMNS, FEWEST_ROWS] = [44, 6]; // so that a short text is not drawn huge

export class TextBoard {
  constructor(scene, before, play) {
    Object.assign(this, { scene, play });
  }

  draw() {
    const board = byId("board"), lines = this.scene.text.split("\n");
    const columns = Math.max(...lines.map((line) => line.length));
    const [width, height] = [LETTER * Math.max(columns, FEWEST_COLUMNS), LINE * Math.max(lines.length, FEWEST_ROWS)];
    const [left, top] = [(width - LETTER * columns) / 2, (height - LINE * (lines.length - 1)) / 2];
    board.setAttribute("viewBox", `0 0 ${width} ${height}`);
    board.onkeydown = board.onclick = null;
    show(board, lines.map((line, row) => svg("text", { x: left, y: top + LINE * row, class: "plain" }, line)));
    byId("cursor").textContent = this.scene.text; // for screen readers
    [byId("shot").hidden, byId("actions").hidden] = [true, false];
    this.showHint(null);
  }

  showAnalysis() {}

  showPending(move) {
    for (const button of byId("actions").children) {
      button.disabled = true;
      button.classList.toggle("pending", button.dataset.move === move);
    }
  }

  showHint(hint) {
    show(byId("actions"), this.play && this.scene.moves.map(({ name, label }) =>
      html("button", { class: name === hint?.move ? "primary" : "", "data-move": name, onclick: () => this.play(name) }, label)));
  }
}
