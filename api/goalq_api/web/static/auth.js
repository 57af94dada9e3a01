// The API key. It stays in this tab's session storage, and never goes into an address.

import { field, openDialog } from "./dialog.js";
import { h } from "./dom.js";

const ITEM = "goalq-key";
// Counts sign-outs. A tab that slept through one finds its own count behind.
const SIGN_OUTS = "goalq-sign-outs";
let asking = null;

/** What the server said of the key: its name, `can` and `roles`. Null until it has. */
export const caller = { info: null };

export const can = (...rights) => rights.some((right) => caller.info?.can.includes(right));

/** A server with no keys has no roles, and lets its caller decide for all. */
export const hasRole = (role) => !role || (caller.info?.roles?.includes(role) ?? true);

const signOuts = (storage) => Number(storage.getItem(SIGN_OUTS));
const isSignedOut = () => signOuts(sessionStorage) !== signOuts(localStorage);

export const storedKey = () => (isSignedOut() ? null : sessionStorage.getItem(ITEM));

export const isAskingForKey = () => asking !== null;

/** Fires "change" when another key is stored, which may be another tenant's. */
export const keyChanges = new EventTarget();

/** Clears the key, the name and all that was typed, in every tab. */
export function signOut() {
  localStorage.setItem(SIGN_OUTS, signOuts(localStorage) + 1);
  leaveIfSignedOut();
}

function leaveIfSignedOut() {
  if (!sessionStorage.getItem(ITEM) || !isSignedOut()) return;
  sessionStorage.clear();
  location.reload();
}

for (const event of ["storage", "pageshow"]) addEventListener(event, leaveIfSignedOut);

/** Resolves when a key has been typed. Requests that are refused together share one dialog. */
export function askForKey() {
  const input = h("input", {
    name: "key",
    type: "password",
    required: true,
    autocomplete: "off",
    autofocus: true,
  });
  asking ??= openDialog({
    title: "This server needs an API key",
    action: "Sign in",
    insists: true,
    content: [
      storedKey() && h("p.error", { role: "alert" }, "That key was refused."),
      field("API key", input),
      h("p.quiet", "Type the key's secret, without its name. Only this tab keeps it."),
    ],
    submit({ key }) {
      if (!/^[ -~]+$/.test(key.trim())) throw new Error("A key is made of ASCII characters.");
      sessionStorage.clear();
      sessionStorage.setItem(SIGN_OUTS, signOuts(localStorage));
      sessionStorage.setItem(ITEM, key.trim());
    },
  }).finally(() => {
    asking = null;
    keyChanges.dispatchEvent(new Event("change"));
  });
  return asking;
}
