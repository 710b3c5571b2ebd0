// A board game: drawing it, and picking a move by pointer or keyboard. A cell is 100 wide.

import { ARROWS, byId, disc, html, label, line, ring, say, show, signed, svg } from "./dom.js";

const WOOD = { ground: "#dcb46e", grid: "#6b5128", onLines: true };
const FINGER = 36; // px; a tap on a smaller cell has to be confirmed
let cursor = 0;

const isEmpty = (piece) => "-.".includes(piece);

function stone(side, at, motion) {
  const [face, rim] = side === "O" ? ["#f7f5ef", "#b9b6ad"] : ["#16181d", "#3a3f4a"];
  return disc(at, 41, face, { stroke: rim, "stroke-width": 3, class: motion === "unconfirmed" ? motion : `${side} ${motion}` });
}

// Too long a number is squeezed into its badge.
function badgeValue(value) {
  const text = value === null ? "" : signed(value).replace(/\b0\./, ".");
  return svg("text", { "font-size": 28, class: "value", textLength: text.length > 3 ? 64 : undefined, lengthAdjust: "spacingAndGlyphs" }, text);
}

export class Board {
  // For while the server prepares the game.
  static drawEmpty(shape, look) {
    if (shape) new Board({ shape, cells: "-".repeat(shape[0] * shape[1]), moves: [], last: null }, null, null, null, { ...(look ?? WOOD), under: null }).draw();
  }

  // `play` is null unless a person may move. `before` is the scene one move earlier, if that move was just made.
  constructor(scene, before, play, aim, look = WOOD) {
    Object.assign(this, { scene, before, play, look, selected: null, proposed: null, analysis: null, hint: null, review: null, pending: null });
    [this.rows, this.columns] = scene.shape;
    this.margin = 7 * Math.max(this.rows, this.columns);
    this.overlay = svg("g");
    cursor = Math.min(cursor, scene.cells.length - 1);
  }

  at(cell) {
    return [100 * (cell % this.columns) + 50, 100 * Math.floor(cell / this.columns) + 50];
  }

  square(cell, more) {
    const [x, y] = this.at(cell);
    return svg("rect", { x: x - 50, y: y - 50, width: 100, height: 100, rx: 8, ...more });
  }

  async draw() {
    const { scene, margin } = this, board = byId("board");
    board.setAttribute("viewBox", [-margin, -margin, 100 * this.columns + 1.4 * margin, 100 * this.rows + 1.2 * margin].join(" "));
    board.onkeydown = (event) => this.press(event);
    board.onclick = null;
    const pickable = new Set(this.play ? scene.moves.map((move) => move.from) : []);
    this.squares = [...scene.cells].map((_, cell) =>
      this.square(cell, { "data-cell": cell, class: pickable.has(cell) ? "movable" : "", onclick: (event) => this.pick(cell, event) }));
    show(board, this.ground(), this.look.under?.(scene, this.before), this.pieces(), this.crosses(), this.overlay, svg("g", { class: "touch" }, this.squares));
    [byId("shot").hidden, byId("actions").hidden] = [true, false];
    this.drawOverlay();
  }

  ground() {
    const { rows, columns, look, margin } = this, inset = look.onLines ? 50 : 0, width = 1 + Math.max(rows, columns) / 6;
    const places = (count) => Array.from({ length: count }, (_, index) => index);
    const inner = (count) => places(count).slice(look.onLines ? 0 : 1).map((index) => 100 * index + inset);
    return [
      svg("rect", { width: 100 * columns, height: 100 * rows, rx: margin / 3, fill: look.ground }),
      inner(rows).map((y) => line([[inset, y], [100 * columns - inset, y]], look.grid, width)),
      inner(columns).map((x) => line([[x, inset], [x, 100 * rows - inset]], look.grid, width)),
      places(rows).map((row) => label([-margin / 2, 100 * row + 50], `${row + 1}`, margin / 2)),
      places(columns).map((column) => label([100 * column + 50, -margin / 2], String.fromCharCode(97 + column), margin / 2)),
      this.scene.line?.map((cell) => this.square(cell, { fill: "#ffd84dcc" })),
    ];
  }

  pieces() {
    const { scene, before, look } = this;
    const pieces = [...scene.cells].map((piece, cell) => {
      const was = before?.cells[cell] ?? piece;
      return !isEmpty(piece) && (look.piece ?? stone)(piece, this.at(cell), was === piece ? "" : isEmpty(was) ? "placed" : "flipped");
    });
    return [pieces, scene.last !== null && disc(this.at(scene.last), Math.min(10, 2 + this.rows), look.last ?? "#ff5a4d")];
  }

  // They mark the empty cells that the rules bar the mover from.
  crosses() {
    return Object.keys(this.scene.barred ?? {}).map((cell) => {
      const [x, y] = this.at(Number(cell));
      return svg("g", { class: "barred" }, [24, -24].map((slant) => line([[x - slant, y - 24], [x + slant, y + 24]], "#b3140a", 12)));
    });
  }

  // A move that has a `from` starts from a piece, which is picked first.
  offered() {
    return this.play ? this.scene.moves.filter((move) => (move.from ?? null) === this.selected) : [];
  }

  drawOverlay() {
    const { look, hint, proposed } = this, offered = this.offered(), isOnACell = (move) => move.cell !== null && move.cell !== move.from;
    const hinted = this.moveNamed(hint?.move);
    show(this.overlay,
      this.pending && this.pendingPieces(),
      this.mark(this.review?.best && this.review.played, "played", "#ff5a4d", { "stroke-dasharray": "22 12" }),
      this.mark(this.review?.best ?? this.review?.played, "better", "#38e08a"),
      look.dot && offered.filter(isOnACell).map((move) => disc(this.at(move.cell), 10, look.dot)),
      this.analysis?.moves && this.badges(),
      this.selected !== null && this.square(this.selected, { fill: "#ffffff22", stroke: "#38c98a", "stroke-width": 2 }),
      this.mark(hint, "hint", "#ff3df0"),
      proposed && this.crosshair(proposed.cell),
      this.square(cursor, { class: "cursor", fill: "none", stroke: "#5ab0ff", "stroke-width": 5 }));
    for (const square of this.squares) square.classList.remove("target");
    for (const move of offered.filter(isOnACell)) this.squares[move.cell].classList.add("target");
    const confirm = proposed && html("button", { class: "primary", onclick: () => this.play(proposed.name) }, `Play ${proposed.name}`);
    show(byId("actions"), confirm, offered.filter((move) => !isOnACell(move)).map((move) =>
      html("button", { class: move === hinted ? "primary" : "", "data-move": move.name, onclick: () => this.play(move.name) },
        look.button?.(move.name) ?? move.name[0].toUpperCase() + move.name.slice(1))));
  }

  moveNamed(name) {
    return this.scene.moves.find((move) => move.name === name);
  }

  // A ring on the cell of a move, if it has one.
  mark(marked, kind, colour, more) {
    const cell = this.moveNamed(marked?.move)?.cell ?? null, bold = 3 + this.rows;
    return cell !== null && svg("g", { class: kind }, ring(this.at(cell), 40, "#16181d", 1.7 * bold), ring(this.at(cell), 40, colour, bold, more));
  }

  // The cells that a move changes are painted over, until the server's own picture comes.
  pendingPieces() {
    const { scene, look, pending } = this;
    const changes = pending.changes ?? (pending.cell === null || look.piece ? {} : { [pending.cell]: "XO"[scene.mover] });
    return svg("g", { class: "pending" }, Object.entries(changes).map(([cell, piece]) => [
      !isEmpty(scene.cells[cell]) && disc(this.at(Number(cell)), 46, look.ground),
      !isEmpty(piece) && (look.piece ?? stone)(piece, this.at(Number(cell)), "unconfirmed"),
    ]));
  }

  // A finger hides the cell itself.
  crosshair(cell) {
    const [x, y] = this.at(cell), arms = [[[0, y], [100 * this.columns, y]], [[x, 0], [x, 100 * this.rows]]];
    return svg("g", { class: "proposed" }, arms.map((ends) => line(ends, "#0b5cc4", 10)), disc([x, y], 41, "#0b5cc4"));
  }

  // For each cell, its likeliest move: the blue grows with the policy, and the number is the value.
  badges() {
    const cellOf = new Map(this.scene.moves.map((move) => [move.name, move.cell]));
    const rising = this.analysis.moves.toSorted((one, other) => one.share - other.share || one.value - other.value);
    const likeliest = new Map(rising.map((move) => [cellOf.get(move.name), move])), most = rising.at(-1).share;
    return [...likeliest].filter(([cell, move]) => cell !== null && (move.value !== null || move.share > 0.01)).map(([cell, move]) => {
      const [x, y] = this.at(cell), size = Math.min(1, 0.2 + this.rows / 10), shift = this.look.smallBadges ? 28 : 0;
      return svg("g", { class: "badge", transform: `translate(${x + shift} ${y + shift}) scale(${shift ? 0.45 : size})` },
        disc([0, 0], 42, "#263245", { opacity: 0.75 }),
        disc([0, 0], 42, "#1284ff", { opacity: Math.sqrt(move.share / most) }),
        badgeValue(move.value));
    });
  }

  showAnalysis(analysis) {
    this.analysis = analysis;
    this.drawOverlay();
  }

  showHint(hint) {
    this.hint = hint;
    this.selected = this.moveNamed(hint.move).from ?? null;
    this.drawOverlay();
  }

  showReview(review) {
    this.review = review;
    this.drawOverlay();
  }

  showPending(name) {
    Object.assign(this, { pending: this.moveNamed(name), play: null, selected: null, proposed: null, analysis: null, hint: null, review: null });
    this.drawOverlay();
  }

  pick(cell, click) {
    cursor = cell;
    if (this.scene.barred?.[cell]) say(this.scene.barred[cell]);
    const move = this.offered().find((each) => each.cell === cell && each.from !== cell);
    const isFiddly = click && matchMedia("(pointer: coarse)").matches && click.target.getBoundingClientRect().width < FINGER;
    if (move && (!isFiddly || move === this.proposed)) return this.play(move.name);
    this.proposed = move ?? null;
    if (!move) this.selected = this.play && cell !== this.selected && this.scene.moves.some((each) => each.from === cell) ? cell : null;
    this.drawOverlay();
  }

  press(event) {
    if (event.key in ARROWS) {
      const [right, down] = ARROWS[event.key], within = (place, size) => Math.min(Math.max(place, 0), size - 1);
      cursor = within(Math.floor(cursor / this.columns) + down, this.rows) * this.columns + within((cursor % this.columns) + right, this.columns);
      byId("cursor").textContent = `${String.fromCharCode(97 + (cursor % this.columns))}${Math.floor(cursor / this.columns) + 1} ${this.scene.cells[cursor].replace(/[-.]/, this.scene.barred?.[cursor] ? "forbidden" : "empty")}`;
      this.drawOverlay();
    } else if (event.key === "Enter" || event.key === " ") {
      const [only, another] = this.offered();
      if (only?.cell === null && !another) this.play(only.name);
      else this.pick(cursor);
    } else return;
    event.preventDefault();
  }
}
