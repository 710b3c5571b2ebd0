// A session is a record, the ply on show, and who plays. These are the changes that can be made to one, and none of
// them touches the page or the server.

export const PERSON = "person";

const text = JSON.stringify;
const startOf = ({ game, position, seed }) => text([game, position ?? null, seed]);

export const isAtEnd = ({ record, ply }) => ply === record.moves.length;
export const hasOnlyAgents = ({ players }) => !players.includes(PERSON);
export const positionOf = ({ record, ply }) => startOf(record) + text(record.moves.slice(0, ply));

// How many moves two records share, or -1 if they start differently.
export function sharedMoves(one, other) {
  if (!one || startOf(one) !== startOf(other)) return -1;
  const first = one.moves.findIndex((move, ply) => text(move) !== text(other.moves[ply]));
  return first < 0 ? one.moves.length : first;
}

export const isPartOf = (record, whole) => sharedMoves(record, whole) === record.moves.length;

export function newGame(session, spec, version) {
  const record = { format: 1, game: spec, game_version: version, moves: [], seed: Math.floor(Math.random() * 2 ** 48) };
  return { ...session, record, ply: 0, chosen: null, paused: false };
}

// `chosen` is the record's place in a loaded file, for as long as it is unchanged.
export const studying = (session, record, chosen) =>
  ({ ...session, record, chosen, ply: record.moves.length, players: [PERSON, PERSON] });

export const at = (session, ply) => ({ ...session, ply: Math.min(Math.max(ply, 0), session.record.moves.length) });

export function cutAt(session, ply, ...added) {
  const { record, players } = session, moves = [...record.moves.slice(0, ply), ...added];
  const opening = Math.min(record.opening ?? 0, ply), outcomes = record.outcomes?.slice(0, ply);
  // It is another game from here on, so the result and the date of the old one do not hold.
  const cut = { ...record, players, moves, outcomes, opening, ending: null, result: null, date: null };
  return { ...session, record: cut, ply: moves.length, chosen: null };
}

// The session with a person's last move taken back, or null. In a game that is only being looked at it is a step back.
export function undone(session, movers) {
  if (!isAtEnd(session) || hasOnlyAgents(session) || Number.isInteger(session.chosen)) return session.ply ? at(session, session.ply - 1) : null;
  const ply = movers.findLastIndex((mover, each) => each < session.ply && session.players[mover] === PERSON);
  return ply < 0 ? null : cutAt(session, ply);
}
