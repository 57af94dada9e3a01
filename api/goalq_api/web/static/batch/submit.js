// The form that submits a batch.

import { post } from "../api.js";
import { field, openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { batchAddress } from "../routes.js";
import { budgetsIn } from "../views/budgets.js";
import { loaded, readOptionFields, readOptionsIn } from "../views/files.js";

const REPEATED = [
  ["", "Name them, and submit nothing"],
  ["skip", "Leave them out"],
  ["run", "Run them again"],
];
const option = ([value, label]) => h("option", { value }, label);

export function openBatchForm() {
  const picker = h("input", { name: "file", type: "file", required: true });
  const cap = (name, label, step) => field(label, h("input", { name, type: "number", min: 0, step }));
  openDialog({
    title: "New batch",
    action: "Submit",
    draft: "batch",
    content: [
      field("Rows, as CSV, xlsx or JSON Lines", picker),
      field("Each row's goal", h("textarea", { name: "goal", rows: 3, placeholder: "Refund ${params.order}" })),
      h(
        ".fields",
        field("Or a template", h("input", { name: "template" })),
        cap("max_cost", "Max cost, all rows", "any"),
        cap("max_tokens", "Max tokens, all rows", 1),
      ),
      field("Name of the batch", h("input", { name: "name", maxlength: 200, placeholder: "Optional" })),
      field("Rows that an earlier batch has run", h("select", { name: "repeated" }, REPEATED.map(option))),
      readOptionFields(),
    ],
    async submit(form) {
      const [goal, template] = [form.goal.trim() || null, form.template.trim() || null];
      if (!goal && !template) throw new Error("Say what each row should do: give a goal or a template.");
      const file = { name: picker.files[0].name, base64: await base64(await loaded(picker.files[0])) };
      const body = { file, goal, template, name: form.name.trim() || null, repeated_rows: form.repeated || null };
      const batch = await post("v1/batches", { ...body, ...budgetsIn(form), ...readOptionsIn(form) });
      location.hash = batchAddress(batch.id);
    },
  });
}

async function base64(file) {
  return btoa(Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte)).join(""));
}
