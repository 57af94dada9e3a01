// The card of one request. It keeps its size whatever becomes of the request, so the cards below stay put.

import { now } from "../api.js";
import { stepLink } from "../components.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { dotted, duration } from "../format.js";
import { goalAddress } from "../routes.js";
import * as forms from "./forms.js";
import { isPlanApproval } from "./request.js";
import { subject } from "./subject.js";

const TITLES = {
  approval: "Approval",
  question: "Question",
  unknown_outcome: "Unknown outcome",
  plan: "Plan",
  provider: "Model provider",
};

/** A card that is `held` takes no click. */
export function requestCard(request, { heading, held, requestFor }) {
  const { goal, wait, outcome, warning } = request;
  const title = [
    TITLES[wait.kind] ?? wait.kind,
    wait.step !== null && [", in step ", stepLink(goal.id, wait.step)],
  ];
  return h(
    "article.wait.card",
    { key: request.key, class: [outcome && "closed", outcome?.decision?.args && "edited"] },
    heading,
    h(".request", h("h3", title), subject(request)),
    h(
      "footer",
      h(".state", { role: "status", class: warning && "error" }, h("span", state(request))),
      h(
        ".actions",
        heading && isPlanApproval(wait) && h("a", { href: goalAddress(goal.id) }, "See the plan"),
        buttons(request, held, requestFor),
      ),
    ),
  );
}

function state({ wait, outcome, warning, sending }) {
  if (outcome) return [warning && `${warning} `, h("b", outcome.text)];
  if (sending) return "Sending your decision…";
  const left = Date.parse(wait.expires_at) - now();
  const times = dotted(
    wait.since && `Waiting for ${roughly(now() - Date.parse(wait.since))}`,
    wait.expires_at && `expires in ${roughly(left)}`,
  );
  return warning ?? h("span", { "aria-live": "off" }, times);
}

const roughly = (ms) =>
  ms < 60_000 ? `${Math.max(Math.floor(ms / 1000), 0)} s` : duration(ms).replace(/ \d+ s$/, "");

function buttons(request, held, requestFor) {
  const { wait } = request;
  const off = held || request.sending || request.outcome !== null;
  // Not `disabled`, which would drop the keyboard's focus.
  const press = (label, kind, work) =>
    h(
      "button",
      { type: "button", class: kind, "aria-disabled": `${off}`, onclick: off ? null : work },
      label,
    );
  // The card shows why it failed.
  const approve = (label, kind = "primary") =>
    press(label, kind, () => request.decide("approve").catch(() => {}));
  const form = (label, describe, kind) =>
    press(label, kind, () =>
      openDialog({ title: label, draft: `${label} ${wait.id}`, ...describe(request, requestFor) }),
    );
  const reject = form("Reject", forms.rejection);
  switch (wait.kind) {
    case "question":
      return [form("Answer", forms.answer, "primary"), reject];
    case "unknown_outcome":
      return [form("Record what happened", forms.outcome, "primary"), approve("Run it again", null), reject];
    case "provider":
      return approve("Try again");
    case "plan":
      return isPlanApproval(wait)
        ? [approve("Approve"), reject]
        : [approve("Replan once more"), form("Advise", forms.answer), reject];
    default:
      return [approve("Approve"), wait.tool && form("Edit arguments", forms.edit), reject];
  }
}
