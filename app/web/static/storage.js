// Each tab keeps its own games, and a new tab starts from the latest.

export function recall(key) {
  try {
    return JSON.parse(sessionStorage.getItem(key) ?? localStorage.getItem(key));
  } catch {
    return null;
  }
}

export function remember(key, value) {
  try {
    for (const storage of [sessionStorage, localStorage]) storage.setItem(key, JSON.stringify(value));
  } catch {
    // With storage full or switched off, play goes on without it.
  }
}
