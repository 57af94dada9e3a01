// The card of one request. It keeps its size whatever becomes of the request, so the cards below stay put.

import { now } from "../api.js";
import { can, hasRole } from "../auth.js";
import { stepLink } from "../components.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { brief, dotted, duration } from "../format.js";
import { goalAddress } from "../routes.js";
import { FORMS } from "./forms.js";
import { KINDS } from "./kinds.js";
import { isPlanApproval } from "./request.js";
import { subject } from "./subject.js";

const kindOf = ({ kind, step }) => (step !== null && KINDS[kind].of_step) || KINDS[kind];

/** A card that is `held` takes no click. */
export function requestCard(request, { heading, held, requestFor }) {
  const { goal, pending, outcome, warning } = request;
  const title = [
    kindOf(pending).title,
    pending.step !== null && [", in step ", stepLink(goal.id, pending.step)],
  ];
  return h(
    "article.wait.card",
    { key: request.key, class: [outcome && "closed", request.wasEdited && "edited"] },
    heading,
    h(".request", h("h3", title), subject(request)),
    h(
      "footer",
      h(".state", { role: "status", class: warning && "error" }, h("span", state(request))),
      h(
        ".actions",
        heading && isPlanApproval(pending) && h("a", { href: goalAddress(goal.id) }, "See the plan"),
        buttons(request, held, requestFor),
      ),
    ),
  );
}

function state({ pending, outcome, warning, sending }) {
  if (outcome) return [warning && `${warning} `, h("b", outcome.text)];
  if (sending) return "Sending your decision…";
  const left = Date.parse(pending.expires_at) - now();
  const times = dotted(
    pending.since && `Waiting for ${roughly(now() - Date.parse(pending.since))}`,
    pending.expires_at && `expires in ${roughly(left)}`,
    pending.role && `needs the role ${pending.role}`,
  );
  return warning ?? h("span", { "aria-live": "off" }, times);
}

const roughly = (ms) =>
  ms < 60_000 ? `${Math.max(Math.floor(ms / 1000), 0)} s` : duration(ms).replace(/ \d+ s$/, "");

function buttons(request, held, requestFor) {
  const { goal, pending } = request;
  if (!can("decide") || !hasRole(pending.role)) return h("span.quiet", "Your key cannot decide this.");
  const off = held || request.sending || request.outcome !== null;
  // Not `disabled`, which would drop the keyboard's focus.
  const press = (label, kind, work) =>
    h(
      "button",
      { type: "button", class: kind, "aria-disabled": `${off}`, onclick: off ? null : work },
      label,
    );
  const choose = (choice) => {
    if (!choice.input) return request.decide(choice.verdict).catch(() => {}); // The card shows why it failed.
    const { content, ...form } = FORMS[choice.input](request, choice, requestFor);
    const step = pending.step !== null && `, in step ${pending.step}`;
    const about = h(".about", { "data-goal": goal.id }, h("b", brief(goal.goal)), step);
    openDialog({ title: choice.label, draft: `${choice.label} ${pending.id}`, content: [about, content], ...form });
  };
  return kindOf(pending)
    .choices.filter((choice) => choice.on_page && (pending.tool || choice.input !== "args"))
    .map((choice, place) => press(choice.label, place === 0 && "primary", () => choose(choice)));
}
