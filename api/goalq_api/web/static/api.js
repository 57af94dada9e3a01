// Requests to the API. Addresses are relative, so the page works under any prefix of a proxy.

import { parse, stringify } from "./json.js";
import { askForKey, storedKey } from "./auth.js";

// The Date header is in whole seconds, and a server may cache it for one more.
const NOTICED_SKEW_MS = 3000;
// A request whose reply has not begun by then is given up, so that it frees its connection.
const TIMEOUT_MS = 20_000;
let skew = 0;

/** The time by the server's clock, which wrote every moment that the page compares it with. */
export const now = () => Date.now() + skew;

export const goalPath = (id, ...rest) => `v1/goals/${[id, ...rest].map(encodeURIComponent).join("/")}`;

export async function get(path, signal) {
  return parse(await (await request(path, { signal })).text());
}

export async function post(path, body = {}, headers = {}) {
  const options = { method: "POST", body: stringify(body) };
  const response = await request(path, options, { "Content-Type": "application/json", ...headers });
  return parse((await response.text()) || "null");
}

/** Like `post`, as a form that also holds `files`. A large upload may take any time. */
export async function postWithFiles(path, body, files, headers = {}) {
  const form = new FormData();
  for (const [name, value] of Object.entries(body)) {
    // As a file, a text keeps its line endings.
    form.append(name, new Blob([typeof value === "string" ? value : stringify(value)]));
  }
  for (const file of files) form.append("files", file);
  return parse(await (await request(path, { method: "POST", body: form }, headers)).text());
}

/** A successful response. A refusal for want of a key asks for one, and tries again. */
export async function request(path, options = {}, headers = {}) {
  for (;;) {
    const key = storedKey();
    const response = await send(
      path,
      options,
      key ? { ...headers, Authorization: `Bearer ${key}` } : headers,
    );
    if (response.ok) return response;
    if (response.status !== 401) throw await refusal(response);
    if (key === storedKey()) await askForKey();
  }
}

async function send(path, options, headers) {
  const timeout = new AbortController();
  const timer = !(options.body instanceof FormData) && setTimeout(() => timeout.abort(), TIMEOUT_MS);
  const signal = AbortSignal.any([timeout.signal, options.signal].filter(Boolean));
  try {
    const response = await fetch(path, { ...options, signal, headers, cache: "no-store" });
    const ahead = Date.parse(response.headers.get("Date")) - Date.now();
    skew = Math.abs(ahead) > NOTICED_SKEW_MS ? ahead : 0;
    return response;
  } catch (error) {
    if (options.signal?.aborted) throw error;
    throw new Error(signal.aborted ? "The server is not answering." : "The server cannot be reached.");
  } finally {
    clearTimeout(timer);
  }
}

async function refusal(response) {
  const problem = await response.json().catch(() => ({}));
  const detail = typeof problem.detail === "string" ? problem.detail : null;
  const message = detail ?? problem.title ?? `The server replied ${response.status}.`;
  return Object.assign(new Error(message), { status: response.status });
}
