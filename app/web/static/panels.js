// What stands round the board and tells of the game on it: its players, its moves and its controls.

import { byId, html, say, show } from "./dom.js";
import { PERSON, hasOnlyAgents, isAtEnd, undone } from "./session.js";

export const titleOf = (name, game) => game.title ?? name[0].toUpperCase() + name.slice(1);
export const isOnOffer = (player, scene) => player === PERSON || scene.opponents.includes(player);

// A choice that is not among `names` stays on show, so that nothing takes its place unasked.
function offer(select, names, chosen) {
  const missing = names.includes(chosen) ? [] : [chosen], listed = `${[...names, "", ...missing]}`;
  if (select.dataset.names !== listed) {
    show(select, names.map((name) => html("option", { value: name }, name)),
      missing.map((name) => html("option", { value: name }, `${name} (not on offer)`)));
  }
  [select.dataset.names, select.value] = [listed, chosen];
}

// The two menus whose ids start with `prefix`.
export function offerPlayers(prefix, scene, players) {
  scene.sides.forEach((side, seat) => {
    const menu = byId(`${prefix}${seat}`);
    menu.previousElementSibling.textContent = side;
    offer(menu, [PERSON, ...scene.opponents], players[seat]);
  });
}

export function drawTabs(games, start) {
  show(byId("games"), Object.keys(games).map((name) => html("button", { "data-game": name, onclick: () => start(name) }, titleOf(name, games[name]))));
}

export function drawGame(scene, game, session) {
  for (const tab of byId("games").children) tab.setAttribute("aria-current", tab.dataset.game === scene.game);
  byId("in-force").textContent = `${titleOf(scene.game, game)}, ${scene.rules}`;
  byId("rules").textContent = game.about;
  byId("help").textContent = game.help ?? "";
  offerPlayers("player", scene, session.players);
  offer(byId("analyst"), scene.analysts, session.analyst);
  byId("analysing").checked = session.analysing;
  byId("analysis").hidden = !session.analysing;
  if (byId("position").value !== scene.position) byId("position").hidden = true;
}

export function drawMoves({ record, ply }, goTo, name) {
  const list = byId("moves");
  show(list, record.moves.map((move, index) =>
    html("li", {}, html("button", { "aria-current": index + 1 === ply, tabindex: -1, onclick: () => goTo(index + 1) }, name(move, index)))));
  list.scrollTop = (list.children[ply - 1]?.offsetTop ?? 0) - 40;
  byId("names").textContent = record.players?.some(Boolean) ? record.players.join(" against ") : "";
}

export function drawControls(session, scene, wasKept) {
  const { record, ply, paused, players } = session, isLookingBack = !isAtEnd(session);
  const canPause = hasOnlyAgents(session) && !isLookingBack && !scene.over;
  const enabled = {
    first: ply, back: ply, forward: isLookingBack, last: isLookingBack, undo: undone(session, scene.movers),
    hint: false, pause: canPause, new: true, save: true, copy: true,
  };
  for (const [id, isEnabled] of Object.entries(enabled)) byId(id).disabled = !isEnabled;
  byId("pause").textContent = canPause && paused ? "Go on" : "Pause";
  byId("resume").hidden = !isLookingBack;
  const absent = players.map((player, seat) => !scene.over && !isOnOffer(player, scene) &&
    `${player} is not on offer for this game. Choose who plays ${scene.sides[seat]}.`);
  say([
    ...absent,
    isLookingBack && `You are looking back at move ${ply} of ${record.moves.length}. Step forward, or play on from here.`,
    canPause && paused && "The game is paused.",
    scene.note,
    wasKept && "The game as it was is under Earlier games.",
  ].filter(Boolean).join(" "));
}

// The text is also shown, since a page that is served to another machine may not use the clipboard.
export async function copyPosition(position) {
  const field = Object.assign(byId("position"), { value: position, hidden: false });
  field.select();
  const isCopied = await navigator.clipboard?.writeText(position).then(() => true, () => false);
  say(isCopied ? "The position is copied." : "The position is selected, for you to copy.");
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/jsonl" }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
