// The flow of a game. A session is a record, the ply on show, and who plays; the server supplies all else.

import { get, post, upload } from "./api.js";
import { Board } from "./board.js";
import { drawDetails, drawGraph } from "./charts.js";
import { byId } from "./dom.js";
import { PERSON, chosenOptions, download, drawLibrary, drawMoves, drawSetup, drawTabs, showError } from "./panels.js";
import { recall, remember } from "./storage.js";

const PACE = matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : 450; // ms before an agent's move shows
const { games, default: defaultGame, max_upload_bytes: uploadLimit } = await get("games");
await Promise.all(Object.keys(games).map(async (name) => Object.assign(games[name], await import(`./games/${name}.js`).catch(showError))));
let session, scene, view, library = recall("library") ?? [];
let values = { analyst: null, byPly: [] };
let turn = 0; // counts redraws, so that an answer to an earlier one is dropped

const guarded = (action) => (...parts) => Promise.resolve().then(() => action(...parts)).catch(showError);
const ask = (path, more, { record, ply } = session) => post(path, { record, ply, ...more });

// Shows the session with `changes`. If the server refuses them, everything stays as it was.
const update = guarded(async (changes = {}) => {
  const mine = ++turn, next = { ...session, ...changes }, main = document.querySelector("main");
  main.ariaBusy = true;
  const shown = await ask("scene", {}, next).finally(() => { if (mine === turn) main.ariaBusy = false; });
  if (mine !== turn) return;
  const isSameGame = next.record.seed === session?.record.seed && shown.record.game === scene?.record.game;
  const before = isSameGame && next.ply === session.ply + 1 ? scene : null;
  next.players = next.players.map((name) => (name === PERSON || shown.opponents.includes(name) ? name : "medium"));
  next.analyst = shown.analysts.includes(next.analyst) ? next.analyst : shown.analysts[0];
  if (next.ply === next.record.moves.length) next.record = shown.record;
  if (changes.record || next.analyst !== values.analyst) {
    const stillTrue = before && next.analyst === values.analyst ? values.byPly.slice(0, next.ply) : [];
    values = { analyst: next.analyst, byPly: stillTrue };
  }
  [session, scene] = [next, shown];
  remember(`game:${scene.game}`, session);
  remember("latest", scene.game);
  await present(before, () => mine === turn);
});

async function present(before, isCurrent) {
  const player = session.players[scene.mover], isLive = !scene.over && session.ply === session.record.moves.length;
  const play = !scene.over && player === PERSON ? (move) => isCurrent() && makeMove(move) : null;
  const reply = isLive && player !== PERSON && ask("move", { agent: player }).catch(showError);
  showError(null);
  drawSetup(scene, games[scene.game], session);
  const { View = Board, look } = games[scene.game];
  drawMoves(session, goTo, View.moveName);
  drawDetails(null);
  byId("hint").disabled = true;
  view = new View(scene, before, play, guarded((aim) => ask("aim", aim)), look);
  await view.draw();
  if (!isCurrent()) return;
  Object.assign(byId("status"), { textContent: scene.status, className: scene.over ? "over" : reply ? "thinking" : "" });
  byId("hint").disabled = !play;
  document.querySelector("main").dataset.ply = session.ply;
  if (session.analysing) guarded(analyse)(isCurrent);
  const [answer] = await Promise.all([reply, new Promise((done) => setTimeout(done, PACE))]);
  if (answer && isCurrent()) makeMove(answer.move);
}

async function analyse(isCurrent) {
  const { record, ply, analyst } = session, { byPly } = values;
  const graph = () => drawGraph(byPly.slice(0, record.moves.length + 1), record.moves.length, ply, scene.sides, goTo);
  if (scene.over) byPly[ply] = [1, -1][scene.winner] ?? 0;
  graph();
  if (!scene.over) {
    const analysis = await ask("analysis", { agent: analyst });
    byPly[ply] = analysis.value;
    if (!isCurrent()) return;
    view.showAnalysis(analysis);
    drawDetails(analysis);
  }
  for (let earlier = record.moves.length - 1; earlier >= 0 && isCurrent(); earlier--) {
    graph();
    if (byPly[earlier] === undefined) byPly[earlier] = (await ask("analysis", { agent: analyst, ply: earlier, in_full: false })).value;
  }
  if (isCurrent()) graph();
}

function cutAt(ply, ...added) {
  const { record, players } = session, outcomes = record.outcomes?.slice(0, ply);
  return { record: { ...record, players, outcomes, moves: [...record.moves.slice(0, ply), ...added], ending: null }, ply: ply + added.length };
}

const makeMove = (move) => update(cutAt(session.ply, move));
const goTo = (ply) => update({ ply: Math.min(Math.max(ply, 0), session.record.moves.length) });

function undo() {
  const ply = scene.movers.findLastIndex((mover, at) => at < session.ply && session.players[mover] === PERSON);
  return ply < 0 ? goTo(session.ply - 1) : update(cutAt(ply));
}

async function hint() {
  const asked = view;
  const advice = await ask("analysis", { agent: session.analyst, in_full: false });
  if (asked === view) view.showHint(advice);
}

function newGame(name, options = games[name].first_options) {
  const record = { format: 1, game: `${name}:${options}`, game_version: games[name].version, moves: [], seed: Math.floor(Math.random() * 2 ** 48) };
  return { record, ply: 0 };
}

async function open(name) {
  const fresh = { ...newGame(name), players: [PERSON, "medium"], analysing: session?.analysing ?? false, analyst: null };
  await update({ ...fresh, ...recall(`game:${name}`) });
  if (!session) await update(fresh); // what was stored no longer replays
}

const study = (index) => update({ record: library[index], ply: library[index].moves.length, players: [PERSON, PERSON], chosen: index });

async function load(file) {
  if (file.size > uploadLimit) throw new Error(`${file.name} is over the limit of ${uploadLimit / 2 ** 20} MB.`);
  let badGames;
  library = await upload(file, scene.game === defaultGame ? scene.record.game : defaultGame, (text) => (badGames = text));
  remember("library", library);
  drawLibrary(library, 0);
  await study(0);
  if (badGames) throw new Error(`Left out: ${badGames}`);
}

const clicks = {
  undo, hint,
  first: () => goTo(0), back: () => goTo(session.ply - 1), forward: () => goTo(session.ply + 1), last: () => goTo(Infinity),
  save: () => download(`${scene.game}.jsonl`, `${JSON.stringify(session.record)}\n`),
  load: () => byId("file").click(),
};
for (const [id, action] of Object.entries(clicks)) byId(id).onclick = guarded(action);
for (const seat of [0, 1]) byId(`player${seat}`).onchange = ({ target }) => update({ players: session.players.with(seat, target.value) });
byId("setup").onsubmit = (event) => { event.preventDefault(); update(newGame(scene.game, chosenOptions())); };
byId("analysing").onchange = ({ target }) => update({ analysing: target.checked });
byId("analyst").onchange = ({ target }) => update({ analyst: target.value });
byId("library").onchange = ({ target }) => study(Number(target.value));
byId("file").onchange = guarded(async ({ target }) => { await load(target.files[0]).finally(() => (target.value = "")); });
document.onkeydown = (event) => {
  const id = { u: "undo", h: "hint", ",": "back", ".": "forward" }[event.key];
  if (id && !event.ctrlKey && !event.metaKey && !event.altKey && !event.target.matches("select, input[type=number]")) byId(id).click();
};

drawTabs(games, open);
await open(recall("latest") in games ? recall("latest") : defaultGame);
drawLibrary(library, session?.chosen ?? 0);
