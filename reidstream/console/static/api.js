// Talking to the daemon.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function query(parameters) {
  return new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null && value !== ""));
}

export async function call(path, parameters = {}, options = {}) {
  let response;
  try {
    response = await fetch(`api/${path}?${query(parameters)}`, options);
  } catch {
    throw new Refusal(0, "reidstream does not answer");
  }
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({ error: `the server answered ${response.status}` }));
  throw new Refusal(response.status, error);
}

export function post(path, body) {
  return call(
    path,
    {},
    { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) },
  );
}

/** The newest answer of api/status. */
export const status = { now: 0, cameras: [] };

/** Runs `refresh` again and again until `signal` aborts. A hidden tab asks for nothing. */
export async function poll(signal, milliseconds, refresh) {
  while (!signal.aborted) {
    const began = performance.now();
    try {
      if (!document.hidden) await refresh();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error; // The header tells of those.
    }
    await new Promise((resolve) => setTimeout(resolve, Math.max(50, milliseconds - (performance.now() - began))));
  }
}
