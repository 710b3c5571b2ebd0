// Every game that any tab has shown, until a person deletes it.
//
// Each has a key of its own, and is never changed. A game that goes on is stored again, and only then is its shorter
// self removed. So tabs need no lock: none overwrites what another has stored.

import { holds } from "./session.js";
import { erase, keysOf, newId, read, write } from "./storage.js";
import { report } from "./tasks.js";

const SHARED = "localStorage", PREFIX = "kept:";
const FULL = "The browser cannot store this game, and will forget it when this tab closes. Save it, or delete earlier games.";

const parsed = new Map();
const unstored = new Map(); // the games for which there was no room

// The latest is first. Each has its `key`, its `session`, `when` it was stored, and `facts` about how it stands.
export function keptGames() {
  const keys = keysOf(SHARED).filter((key) => key.startsWith(PREFIX));
  for (const key of keys) if (!parsed.has(key)) parsed.set(key, read(SHARED, key));
  const games = [...keys.map((key) => ({ ...parsed.get(key), key })), ...unstored.values()];
  return games.filter(({ session }) => Array.isArray(session?.record?.moves)).sort((one, other) => other.when - one.when);
}

// Returns the key, if the game had to be stored.
export function keep(session, facts = {}, when = Date.now()) {
  if (!session?.record?.moves?.length && !session?.record?.position) return null;
  const others = keptGames();
  if (others.some((other) => holds(other.session, session))) return null;
  const key = PREFIX + newId(), game = { session, facts, when };
  const isStored = write(SHARED, key, game);
  if (!isStored) unstored.set(key, { ...game, key });
  for (const other of others) if (holds(session, other.session) && (isStored || unstored.has(other.key))) forget(other.key);
  report("storage", unstored.size > 0 && new Error(FULL));
  return key;
}

export function forget(key) {
  erase(SHARED, key);
  parsed.delete(key);
  unstored.delete(key);
}

// The first release stored one list of games without dates, and shared the loaded file among tabs.
export function migrate() {
  for (const storage of ["sessionStorage", SHARED]) {
    erase(storage, "library");
    for (const session of read(storage, "earlier") ?? []) keep(session, {}, 0);
    if (!unstored.size) erase(storage, "earlier");
  }
}
