// The fields in which a person gives again the secrets that went when a goal ended.

import { field } from "../dialog.js";
import { h } from "../dom.js";

// With no `name`, a field is in no draft.
const input = () => h("input", { type: "password", required: true, autocomplete: "off" });

/** Returns the `fields`, and a function that reads them as the `secrets` of a request. */
export function secretFields(names) {
  const inputs = names.map(input);
  const read = () => Object.fromEntries(inputs.map(({ value }, place) => [names[place], value]));
  return [inputs.map((control, place) => field(`The secret ${names[place]}`, control)), read];
}
