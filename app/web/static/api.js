async function call(path, request, onHeaders) {
  const response = await fetch(`api/${path}`, request).catch(() => {
    throw new Error("The server does not answer. Is bonspiel play still running?");
  });
  const answer = await response.json().catch(() => ({ error: `The server failed (${response.status}).` }));
  if (answer.error) throw new Error(answer.error);
  onHeaders?.(response.headers);
  return answer;
}

export const get = (path) => call(path);

export const post = (path, body) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

export const upload = (file, game, onBadGames) =>
  call(`records?${new URLSearchParams({ name: file.name, game })}`, {
    method: "POST",
    headers: { "Content-Type": "application/octet-stream" },
    body: file,
  }, (headers) => onBadGames(decodeURIComponent(headers.get("Bad-Games") ?? "")));
