// The games of the file that this tab loaded last, and the menu that picks one.

import { byId, html, show } from "./dom.js";
import { newId, read, write } from "./storage.js";

// A file can be large, so it takes no room from the games that the tabs share.
export let library = read("sessionStorage", "file") ?? { id: null, records: [] };

export function openLibrary(records) {
  library = { id: newId(), records };
  write("sessionStorage", "file", library);
}

function resultOf({ winner, ending, result }) {
  const score = (player) => ["1–0", "0–1"][player] ?? "½–½";
  if (result) return result.reason ? `${score(result.winner)} (${result.reason})` : score(result.winner);
  return (ending ?? "none") === "none" ? "unfinished" : score(winner);
}

export const namesOf = ({ players }) => players?.some(Boolean) && players.join(" – ");
export const lengthOf = ({ moves }) => `${moves.length} move${moves.length === 1 ? "" : "s"}`;

// It names the game on show only if that is one of this file's.
export function drawLibrary(session) {
  const menu = byId("library"), { id, records } = library;
  if (menu.dataset.file !== `${id}`) {
    menu.dataset.file = id;
    const summary = (record) => [namesOf(record), record.date, resultOf(record), lengthOf(record)].filter(Boolean).join(", ");
    show(menu, records.map((record, index) => html("option", { value: index }, `${index + 1} of ${records.length}: ${summary(record)}`)),
      html("option", { value: "", hidden: "" }, "Games of the loaded file…"));
  }
  menu.value = session.file === id ? session.chosen : "";
  menu.hidden = !records.length;
}
