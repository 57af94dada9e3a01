// The API key. It stays in this tab's session storage, and never goes into an address.

import { field, openDialog } from "./dialog.js";
import { h } from "./dom.js";

const ITEM = "goalq-key";
let asking = null;

export const storedKey = () => sessionStorage.getItem(ITEM);

export const isAskingForKey = () => asking !== null;

/** Fires "change" when another key is stored, which may be another tenant's. */
export const keyChanges = new EventTarget();

export function forgetKey() {
  sessionStorage.removeItem(ITEM);
  location.reload();
}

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
      h("p.quiet", "It is a secret from GOALQ_API_KEYS, without its name. Only this tab keeps it."),
    ],
    submit({ key }) {
      if (!/^[ -~]+$/.test(key.trim())) throw new Error("A key is made of ASCII characters.");
      sessionStorage.setItem(ITEM, key.trim());
    },
  }).finally(() => {
    asking = null;
    keyChanges.dispatchEvent(new Event("change"));
  });
  return asking;
}
