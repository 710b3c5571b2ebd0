// The list of kept games. Lines of one game that were left unfinished, as by Undo, are folded under it.

import { byId, html, keepingFocus, show } from "./dom.js";
import { forget, keptGames } from "./kept.js";
import { lengthOf, namesOf } from "./library.js";
import { titleOf } from "./panels.js";
import { isFromAFile, isSameGame, startOf } from "./session.js";

const unfolded = new Set();

// What a row says that its record does not. `scene` is of the game's last position.
export const factsOf = ({ rules, sides, points }) => ({ rules, sides, points });

const isOver = ({ ending, result }) => Boolean(result) || (ending ?? "none") !== "none";

function outcomeOf(record, { sides = ["The first player", "The second player"], points = [] }) {
  const { winner, reason, margin } = record.result ?? { ...record, reason: record.ending === "forfeit" && "forfeit" };
  const verdict = Number.isInteger(winner) ? `${sides[winner]} wins` : "Drawn";
  // The board's count is not the score of a game that ended in another way.
  const score = margin ? `by ${margin}` : !record.result && !reason && points.join("–");
  return [isOver(record) ? verdict : "Unfinished", score, reason && `(${reason})`].filter(Boolean).join(" ");
}

function describe({ session: { record }, facts, when }, games) {
  const [name, options] = record.game.split(/:(.*)/);
  const time = when > 0 && new Date(when).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const rules = [titleOf(name, games[name] ?? {}), facts.rules ?? options].filter(Boolean).join(", ");
  const details = [namesOf(record), record.date && `played ${record.date}`, lengthOf(record), time].filter(Boolean);
  return [`${rules}: ${outcomeOf(record, facts)}`, html("small", {}, details.join(", "))];
}

// Each finished or loaded game, and the latest line of any other, leads the unfinished lines that share its start.
function grouped(kept) {
  const standsAlone = ({ session }) => isFromAFile(session) || isOver(session.record);
  const groups = new Map(kept.filter(standsAlone).map((game) => [game, []])), leaders = new Map();
  for (const game of [...groups.keys()].reverse()) if (!isFromAFile(game.session)) leaders.set(startOf(game.session.record), game);
  for (const game of kept.filter((each) => !standsAlone(each))) {
    // Only a game that was begun on the page has a seed of its own.
    const start = startOf(game.session.record), leader = game.session.record.seed && leaders.get(start);
    if (leader) groups.get(leader).push(game);
    else groups.set(leaders.set(start, game).get(start), []);
  }
  return [...groups].sort(([one], [other]) => other.when - one.when);
}

export function drawEarlier(current, games, restore) {
  const kept = keptGames().filter(({ session }) => !current || !isSameGame(session, current));
  const remove = (doomed) => () => {
    for (const { key } of doomed) forget(key);
    keepingFocus(() => drawEarlier(current, games, restore));
  };
  const row = (game, more) => html("li", {},
    html("button", { class: "restore", onclick: () => restore(game.session) }, describe(game, games)),
    html("button", { class: "delete", onclick: remove([game]) }, "Delete"), more);
  const fold = (start, lines) => lines.length > 0 && html("details",
    { open: unfolded.has(start) ? "" : undefined, ontoggle: ({ target }) => unfolded[target.open ? "add" : "delete"](start) },
    html("summary", {}, `${lines.length} unfinished line${lines.length === 1 ? "" : "s"} of this game`),
    html("ol", {}, lines.map((line) => row(line))),
    html("button", { class: "delete", onclick: remove(lines) }, "Delete these lines"));
  byId("kept").hidden = !kept.length;
  show(byId("earlier"), grouped(kept).map(([game, lines]) => row(game, fold(startOf(game.session.record), lines))));
}
