// The name under which this browser's decisions are recorded, beside the key's.

import { storedKey } from "./auth.js";
import { field, openDialog } from "./dialog.js";
import { h } from "./dom.js";

const ITEM = "goalq-name";

// With a key, the name goes when the key does.
const storage = () => (storedKey() ? sessionStorage : localStorage);

export const personName = () => storage().getItem(ITEM) || undefined;

export function askForName() {
  const input = h("input", { name: "name", maxlength: 200, autofocus: true, value: personName() });
  return openDialog({
    title: "Who decides here?",
    action: "Save",
    content: [
      field("Your name", input),
      h("p.quiet", "It is recorded with your decisions, and shown to your colleagues. Nothing checks it."),
    ],
    submit: ({ name }) => storage().setItem(ITEM, name.trim()),
  });
}
