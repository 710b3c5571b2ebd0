// Games that another has replaced. They stay on offer, so that nothing has to be asked first.

import { isPartOf } from "./session.js";
import { recall, remember } from "./storage.js";

const MOST_KEPT = 20;

export let earlier = recall("earlier") ?? [];

// Returns whether `old` had to be kept. A game from a file is still in that file.
export function keepIfReplaced(old, next) {
  const isLost = Boolean(old?.record?.moves?.length) && !Number.isInteger(old.chosen) && !isPartOf(old.record, next.record);
  const isNew = isLost && !earlier.some((each) => isPartOf(old.record, each.record));
  earlier = [...(isNew ? [old] : []), ...earlier].filter((each) => !isPartOf(each.record, next.record)).slice(0, MOST_KEPT);
  remember("earlier", earlier);
  return isLost;
}
