// What one tab remembers through a reload. A new tab starts from what any tab remembered last.

export function read(storage, key) {
  try {
    return JSON.parse(window[storage].getItem(key));
  } catch {
    return null;
  }
}

// Returns whether it worked, since storage may be full or switched off. No older value is left in its place.
export function write(storage, key, value) {
  try {
    window[storage].setItem(key, JSON.stringify(value));
    return true;
  } catch {
    erase(storage, key);
    return false;
  }
}

export function erase(storage, key) {
  if (keysOf(storage).includes(key)) window[storage].removeItem(key);
}

export function keysOf(storage) {
  try {
    return Object.keys(window[storage]);
  } catch {
    return [];
  }
}

export const recall = (key) => read("sessionStorage", key) ?? read("localStorage", key);

export function remember(key, value) {
  write("sessionStorage", key, value);
  write("localStorage", key, value);
}

export const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");
