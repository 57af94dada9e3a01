// What a goal waits for, and the decisions that a person can make about it.

import { goalPath, post } from "../api.js";
import { attempt, field, openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { stringify, typed } from "../json.js";
import { announceChange } from "../refresh.js";
import { button, stepLink } from "../components.js";
import { goalAddress } from "../routes.js";

const TITLES = {
  approval: "Approval",
  question: "Question",
  unknown_outcome: "Unknown outcome",
  plan: "Plan",
  provider: "Model provider",
};

/** Lists the waits of goals so that a new one comes last, and pushes no other from under the pointer. */
export function inArrivalOrder() {
  const places = new Map();
  return (goals) => {
    const waits = goals.flatMap((goal) => goal.waiting.map((wait) => ({ goal, wait })));
    for (const { wait } of waits) if (!places.has(wait.id)) places.set(wait.id, places.size);
    return waits.sort((a, b) => places.get(a.wait.id) - places.get(b.wait.id));
  };
}

export function waitCard(goal, wait, heading) {
  const decide = (verdict, body) =>
    post(goalPath(goal.id, "waiting", wait.id, verdict), body).finally(announceChange);
  return h(
    "article.wait.card",
    { key: wait.id },
    heading,
    h(
      ".request",
      h(
        "h3",
        TITLES[wait.kind] ?? wait.kind,
        wait.step !== null && [", in step ", stepLink(goal.id, wait.step)],
      ),
      subject(wait),
    ),
    h(
      ".actions",
      heading && wait.kind === "plan" && h("a", { href: goalAddress(goal.id) }, "See the plan"),
      actions(wait, decide),
    ),
  );
}

/** Arguments are never shortened or scrolled out of sight: they are what is being approved. */
function subject(wait) {
  if (wait.kind === "question") return h("p.prose", wait.args?.question ?? wait.reason);
  const argument = ([name, given]) =>
    h("", h("dt", stringify(name).slice(1, -1)), h("dd", stringify(given, 2)));
  const call =
    wait.tool && h(".call", h("b", wait.tool), h("dl", Object.entries(wait.args ?? {}).map(argument)));
  return [h("p.prose", wait.reason), call];
}

function actions(wait, decide) {
  // The second click of a double click would land on whichever wait came next.
  const once = (event) =>
    event.detail < 2 && attempt("The decision was not recorded", () => decide("approve"));
  const approve = (label, kind = "primary") => button(label, once, kind);
  const form = (label, describe, kind) =>
    button(label, () => openDialog({ title: label, ...describe(wait, decide) }), kind);
  const reject = form("Reject", rejection);
  switch (wait.kind) {
    case "question":
      return [form("Answer", answer, "primary"), reject];
    case "unknown_outcome":
      return [form("Record what happened", outcome, "primary"), approve("Run it again", null), reject];
    case "provider":
      return approve("Try again");
    case "plan":
      return wait.step === null
        ? [approve("Approve"), reject]
        : [approve("Replan once more"), form("Advise", answer), reject];
    default:
      return [approve("Approve"), wait.tool && form("Edit arguments", edit), reject];
  }
}

const rejection = (wait, decide) => ({
  action: "Reject",
  danger: true,
  content: [
    subject(wait),
    field("Reason, which the model will see", h("textarea", { name: "reason", rows: 2 })),
  ],
  submit: ({ reason }) => decide("reject", reason.trim() ? { reason } : {}),
});

const answer = (wait, decide) => ({
  action: "Send",
  content: [subject(wait), field("Your answer", h("textarea", { name: "text", rows: 3, required: true }))],
  submit: ({ text }) => decide("answer", { text }),
});

const jsonField = (label, text) =>
  field(label, h("textarea.code", { name: "json", rows: 8, required: true, spellcheck: "false" }, text));

const edit = (wait, decide) => ({
  action: "Approve with these",
  content: jsonField(`Arguments of ${wait.tool}, as JSON`, stringify(wait.args ?? {}, 2)),
  submit({ json }) {
    const args = typed(json, "The text");
    // To the API, null arguments would mean the old ones.
    if (!json.trim().startsWith("{")) throw new Error("The arguments must be a JSON object.");
    return decide("approve", { args });
  },
});

const outcome = (wait, decide) => ({
  action: "Record",
  content: [subject(wait), jsonField("What the call returned, as JSON. It will not run again.", "")],
  submit: ({ json }) => decide("approve", { result: typed(json, "The result") }),
});
