// The dialogs of the decisions that need some text.

import { field } from "../dialog.js";
import { h } from "../dom.js";
import { stringify, typed } from "../json.js";
import { refusalOfEdit } from "./send.js";
import { subject } from "./subject.js";

const rejection = (request, { effect }) => ({
  action: "Reject",
  danger: true,
  content: [
    subject(request),
    h("p", effect),
    field("Reason", h("textarea", { name: "reason", rows: 2 })),
  ],
  submit: ({ reason }) => request.decide("reject", reason.trim() ? { reason } : {}),
});

const answer = (request) => ({
  action: "Send",
  content: [subject(request), field("Your answer", h("textarea", { name: "text", rows: 3, required: true }))],
  submit: ({ text }) => request.decide("answer", { text }),
});

const codeField = (label, rows, text) =>
  field(label, h("textarea.code", { name: "text", rows, spellcheck: "false" }, text));

/** If the tool refuses the arguments, the call asks again, and the dialog stays open for that request. */
function edit(first, _choice, requestFor) {
  const { goal, pending } = first;
  let request = first;
  return {
    action: "Approve with these",
    content: codeField(`Arguments of ${pending.tool}, as JSON`, 8, stringify(pending.args ?? {}, 2)),
    async submit({ text }) {
      const args = typed(text, "The text");
      // To the API, null arguments would mean the old ones.
      if (!text.trim().startsWith("{")) throw new Error("The arguments must be a JSON object.");
      await request.decide("approve", { args });
      // The decision is recorded. If the check cannot be followed, a refusal still shows as a new card.
      const again = await refusalOfEdit(goal.id, request.pending).catch(() => null);
      if (!again) return;
      await request.reload();
      request = requestFor(goal, again);
      throw new Error(again.reason);
    },
  };
}

const outcome = (request, { label, effect }) => ({
  action: label,
  content: [subject(request), h("p", effect), codeField("What it returned, such as a receipt, if you know", 4)],
  submit: ({ text }) => request.decide("approve", { result: text.trim() ? wordsOrJson(text.trim()) : null }),
});

/** By the `input` of a choice. */
export const FORMS = { reason: rejection, text: answer, args: edit, result: outcome };

/** Text that opens like a JSON object, or a list of them, is a mistake if it is not one. */
function wordsOrJson(text) {
  try {
    return typed(text, "The result");
  } catch (error) {
    if (/^(\{|\[\s*[{"])/.test(text)) throw error;
    return text;
  }
}
