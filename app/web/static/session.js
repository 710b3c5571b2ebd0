// A session is a record, the ply on show, and who plays. These are the changes that can be made to one, and none of
// them touches the page or the server.
//
// A game from a file has that `file`'s id and its `chosen` place in it, for as long as it is unchanged. `trying` is the
// ply from which a person is playing a reviewed game again.

export const PERSON = "person";

const text = JSON.stringify;

export const startOf = ({ game, position, seed }) => text([game, position ?? null, seed]);
export const isAtEnd = ({ record, ply }) => ply === record.moves.length;
export const isFromAFile = ({ chosen }) => Number.isInteger(chosen);
export const hasOnlyAgents = ({ players }) => !players.includes(PERSON);
export const positionOf = ({ record, ply }) => startOf(record) + text(record.moves.slice(0, ply));

// How many moves two records share, or -1 if they start differently.
export function sharedMoves(one, other) {
  if (!one || startOf(one) !== startOf(other)) return -1;
  const first = one.moves.findIndex((move, ply) => text(move) !== text(other.moves[ply]));
  return first < 0 ? one.moves.length : first;
}

// Whether nothing is lost if `part` gives way to `whole`. A game from a file also has its names, date and result.
export function holds(whole, part) {
  if (sharedMoves(part.record, whole.record) !== part.record.moves.length) return false;
  const facts = ({ record }) => text([record.moves.length, record.players, record.date, record.result, record.ending]);
  return !(isFromAFile(part) || isFromAFile(whole)) || facts(part) === facts(whole);
}

export const isSameGame = (one, other) => holds(one, other) && holds(other, one);

export function newGame(session, spec, version, players) {
  const record = { format: 1, game: spec, game_version: version, moves: [], seed: Math.floor(Math.random() * 2 ** 48) };
  return { ...session, record, players, ply: 0, file: null, chosen: null, trying: null, paused: false };
}

export const studying = (session, record, file, chosen) =>
  ({ ...session, record, file, chosen, trying: null, ply: record.moves.length, players: [PERSON, PERSON] });

export const at = (session, ply) => ({ ...session, ply: Math.min(Math.max(ply, 0), session.record.moves.length) });

export function cutAt(session, ply, ...added) {
  const { record, players } = session, moves = [...record.moves.slice(0, ply), ...added];
  const opening = Math.min(record.opening ?? 0, ply), outcomes = record.outcomes?.slice(0, ply);
  // It is another game from here on, so the result and the date of the old one do not hold.
  const cut = { ...record, players, moves, outcomes, opening, ending: null, result: null, date: null };
  const trying = session.trying <= ply ? session.trying : null;
  return { ...session, record: cut, ply: moves.length, file: null, chosen: null, trying };
}

// A person takes the mover's seat. In a game between people, `opponent` takes the other.
export function tryingAgain(session, ply, mover, opponent) {
  const others = session.players[1 - mover] === PERSON ? opponent : session.players[1 - mover];
  return cutAt({ ...session, players: [others, others].with(mover, PERSON), trying: ply }, ply);
}

// The session with a person's last move taken back, or null. In a game that is only being looked at it is a step back.
export function undone(session, movers) {
  if (!isAtEnd(session) || hasOnlyAgents(session) || isFromAFile(session)) return session.ply ? at(session, session.ply - 1) : null;
  const ply = movers.findLastIndex((mover, each) => each < session.ply && session.players[mover] === PERSON);
  return ply < 0 ? null : cutAt(session, ply);
}
