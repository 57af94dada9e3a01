// What a goal did to the world, and undoing it.

import { get, goalPath } from "../api.js";
import { can } from "../auth.js";
import { button, stepLink } from "../components.js";
import { control } from "../decisions/send.js";
import { toolCall } from "../decisions/subject.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { asText, brief, count, dotted, hasEnded } from "../format.js";
import { secretFields } from "../views/secrets.js";

const MOST_SHOWN = 100;
const OUTCOMES = { returned: "done", raised: "failed", unknown: "outcome unknown", rejected: "rejected" };

const canBeUndone = ({ undoable, outcome, undone }) => undoable && outcome === "returned" && !undone;

/** The goal's writes. `earlier` is reused while no event has come. */
export async function effectsOf(goal, history, earlier, signal) {
  const key = `${goal.status} ${goal.stopping} ${history.latest}`;
  return earlier?.key === key ? earlier : { key, ...(await get(goalPath(goal.id, "effects"), signal)) };
}

export function effectsCard({ goal, writes }) {
  const effects = writes?.effects ?? [];
  const stopped = goal.standing.length > 0;
  const row = ({ step, tool, args, outcome, undone }) =>
    h(
      "li",
      stepLink(goal.id, step),
      " ",
      h("span.id", { title: asText(args) }, `${tool}(${brief(asText(args), 120)})`),
      " ",
      h(
        "b",
        { class: stopped && !undone && ["returned", "unknown"].includes(outcome) && "attention" },
        undone ? "undone" : OUTCOMES[outcome] + (stopped && outcome === "returned" ? ", not undone" : ""),
      ),
    );
  const hidden = Math.max(effects.length - MOST_SHOWN, 0);
  const totals = dotted(
    goal.undone.length > 0 && `${goal.undone.length} undone`,
    stopped && `${goal.standing.length} not undone`,
    hidden > 0 && `the last ${MOST_SHOWN} of ${count(effects.length, "write")}`,
  );
  return (
    effects.length > 0 &&
    h(
      "section.card.writes",
      { key: "writes", "aria-label": "Writes" },
      h("header", h("h2", "Writes"), h("span.quiet", totals)),
      h("ol", { start: hidden + 1 }, effects.slice(hidden).map(row)),
      hasEnded(goal) && can("decide") && effects.some(canBeUndone) && button("Undo", () => undo(goal, effects)),
    )
  );
}

async function undo(goal, effects) {
  // If this cannot be read, the server's refusal names the secrets.
  const preview = await get(goalPath(goal.id, "retry")).catch(() => null);
  if (document.querySelector("dialog[open]")) return;
  const [fields, secrets] = secretFields(preview?.secrets ?? []);
  const calls = effects.filter(canBeUndone).reverse();
  openDialog({
    title: "Undo these writes?",
    action: "Undo",
    danger: true,
    content: [
      h("p", "They are undone in this order. If a later write cannot be undone, you are asked first."),
      h(".planned", h("ol", calls.map(({ tool, args }) => h("li", toolCall(tool, args))))),
      fields,
    ],
    submit: () => control(goal, "undo", { secrets: secrets() }),
  });
}
