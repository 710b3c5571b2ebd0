// Starting the page, and what each control asks of the table.

import { get, upload } from "./api.js";
import { Board } from "./board.js";
import { byId } from "./dom.js";
import { migrate } from "./kept.js";
import { library, openLibrary } from "./library.js";
import { copyPosition, download, drawTabs, titleOf } from "./panels.js";
import { PERSON, at, cutAt, newGame, studying, undone } from "./session.js";
import { chosenOptions, chosenPlayers } from "./setup.js";
import { recall } from "./storage.js";
import { Table } from "./table.js";
import { Task, report } from "./tasks.js";

const SHORTCUTS = { u: "undo", h: "hint", p: "pause", ",": "back", ".": "forward", "[": "previous-mistake", "]": "next-mistake" };

let table, about;

async function open(name) {
  const game = about.games[name], spec = `${name}:${game.first_options}`;
  const fresh = (session) => newGame({ analysing: session?.analysing ?? false }, spec, game.version, [PERSON, "medium"]);
  await game.loaded;
  if (!table.session) {
    (game.View ?? Board).drawEmpty?.(game.shape, game.look);
    byId("status").textContent = `Preparing ${titleOf(name, game)}…`;
  }
  // The server may refuse a stored game, say of options that no longer exist.
  await table.change((session) => ({ ...fresh(session), ...recall(`game:${name}`) }), fresh);
}

async function load(file) {
  const { default: usual, max_upload_bytes: limit } = about;
  if (file.size > limit) return report("load", new Error(`${file.name} is over the limit of ${limit / 2 ** 20} MB.`));
  try {
    const { records, badGames } = await upload(file, table.scene?.record.game ?? usual);
    openLibrary(records);
    report("load", badGames && new Error(`Left out: ${badGames}`));
    await study(0);
  } catch (error) {
    report("load", error, !error.isRefusal && (() => load(file)));
  }
}

function study(index) {
  const { id, records } = library;
  return table.change((session) => studying(session ?? { analysing: false }, records[index], id, index));
}

function connectControls() {
  const step = (plies) => () => table.edit((session) => at(session, session.ply + plies));
  const set = (changes) => table.edit((session) => ({ ...session, ...changes }));
  const clicks = {
    first: step(-Infinity), back: step(-1), forward: step(1), last: step(Infinity),
    undo: () => table.edit((session, scene) => undone(session, scene.movers)),
    hint: () => table.hint(),
    pause: () => set({ paused: !table.session.paused }),
    resume: () => table.edit((session) => ({ ...cutAt(session, session.ply), paused: false })),
    save: () => download(`${table.scene.game}.jsonl`, `${JSON.stringify(table.session.record)}\n`),
    copy: () => copyPosition(table.scene.position),
    load: () => byId("file").click(),
  };
  for (const [id, action] of Object.entries(clicks)) byId(id).onclick = action;
  for (const seat of [0, 1]) {
    byId(`player${seat}`).onchange = ({ target: { value } }) => table.edit((session) => ({ ...session, players: session.players.with(seat, value) }));
  }
  byId("setup").onsubmit = (event) => {
    const name = table.scene?.game, spec = `${name}:${chosenOptions()}`, players = chosenPlayers();
    event.preventDefault();
    table.edit((session) => newGame(session, spec, about.games[name].version, players));
  };
  byId("analysing").onchange = ({ target }) => set({ analysing: target.checked });
  byId("analyst").onchange = ({ target }) => set({ analyst: target.value });
  byId("library").onchange = ({ target }) => study(Number(target.value));
  byId("file").onchange = ({ target }) => { load(target.files[0]); target.value = ""; };
  document.onkeydown = pressShortcut;
}

function pressShortcut(event) {
  const id = SHORTCUTS[event.key.toLowerCase()];
  if (!id || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input[type=number]")) return;
  event.preventDefault(); // a menu that has the keyboard would jump to the name that starts with this letter
  byId(id).click();
}

new Task().want("start", async () => {
  about = await get("games");
  const { games } = about, first = Object.hasOwn(games, recall("latest")) ? recall("latest") : about.default;
  for (const name of new Set([first, ...Object.keys(games)])) {
    const script = (name === first ? Promise.resolve() : games[first].loaded).then(() => import(`./games/${name}.js`));
    games[name].loaded = script.then((own) => Object.assign(games[name], own), (error) => report(name, error, () => location.reload()))
      .then(() => (document.querySelector(`[data-game="${name}"]`).textContent = titleOf(name, games[name])));
  }
  migrate();
  table = new Table(games);
  drawTabs(games, open);
  connectControls();
  await open(first);
});
