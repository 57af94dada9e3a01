// The files that a person picks in a form, and the options by which they are read.

import { field } from "../dialog.js";
import { h } from "../dom.js";

const TEXTS = { encoding: "Encoding", separator: "Separator", sheet: "Sheet" };
const CHOICES = { decimal: ["Decimal mark", ".", ","], date_order: ["Date order", "dmy", "mdy"] };

export function readOptionFields() {
  const placeholder = "detect";
  const input = ([name, label]) => field(label, h("input", { name, placeholder }));
  const select = ([name, [label, ...values]]) =>
    field(
      label,
      h(
        "select",
        { name },
        ["", ...values].map((value) => h("option", { value }, value || placeholder)),
      ),
    );
  const header = field("Header row", h("input", { name: "header_row", type: "number", min: 0, placeholder }));
  return h(
    "details",
    h("summary", "Read options"),
    h(".fields", Object.entries(TEXTS).map(input), header, Object.entries(CHOICES).map(select)),
  );
}

/** The request's `read_options`, as an object to spread, which is empty if none is set. */
export function readOptionsIn(form) {
  const given = Object.keys({ ...TEXTS, ...CHOICES }).filter((name) => form[name]);
  const options = Object.fromEntries(given.map((name) => [name, form[name]]));
  if (form.header_row) options.header_row = Number(form.header_row);
  return Object.keys(options).length ? { read_options: options } : {};
}

/** A copy of a picked file. Sent as it is, one that has changed would look like a fault of the network. */
export async function loaded(file) {
  try {
    return new File([await file.arrayBuffer()], file.name, { type: file.type });
  } catch {
    throw new Error(`${file.name} has changed or moved since it was picked. Pick it again.`);
  }
}
