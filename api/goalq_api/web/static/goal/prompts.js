// What a model was told in each of its calls.

import { get, goalPath } from "../api.js";
import { value } from "../components.js";
import { attempt, openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { count, dotted } from "../format.js";

/** Show a step's prompts, with that of the transcript's `entry` unfolded. */
export const openStepPrompts = (goal, step, entry) => open(goal, `Prompts of ${step}`, ["steps", step], entry);

/** Show the prompts that belong to no step: the planner's, the replanner's and the answer's. */
export const openGoalPrompts = (goal) => open(goal, "Prompts for the plan and the answer", []);

function open(goal, title, path, entry) {
  return attempt("The prompts could not be read", async () => {
    const { prompts } = await get(goalPath(goal.id, ...path, "prompts"));
    // A second click may have opened the dialog meanwhile.
    if (document.querySelector("dialog[open]")) return;
    const shown = prompts.find((prompt) => prompt.entry === entry) ?? prompts[0];
    const calls = prompts.map((prompt, index) => call(prompt, index, prompt === shown));
    const none = h("p.quiet", "There are none: no model was called, or the worker does not record prompts.");
    openDialog({ title, content: h(".prompts", calls.length ? calls : none), action: "Close" });
    if (entry !== undefined) document.querySelector("dialog .call-made[open]")?.scrollIntoView();
  });
}

/** A call's messages are laid out only when it is unfolded, since each call repeats those before it. */
function call(prompt, index, unfolded) {
  const about = dotted(prompt.role, prompt.model, count(prompt.messages.length, "message"));
  const details = h("details.call-made", { open: unfolded }, h("summary", h("b", `Call ${index + 1}`), ` ${about}`));
  const fill = () => details.children.length === 1 && details.append(request(prompt));
  details.ontoggle = fill;
  if (unfolded) fill();
  return details;
}

function request({ messages, tools, response_schema: schema }) {
  const folded = (title, shown) => h("li", h("details", h("summary", title), value(shown)));
  return h(
    "ol.transcript",
    tools.length > 0 && folded(`Tools: ${tools.map((tool) => tool.name).join(", ")}`, tools),
    schema && folded("Schema of the reply", schema),
    messages.map(message),
  );
}

function message({ role, content, tool_calls: calls }) {
  return h(
    "li",
    { class: role === "assistant" && "model" },
    h("header", h("b", role)),
    content ? value(content) : null,
    (calls ?? []).map(({ function: asked }) => value(`${asked.name}(${asked.arguments})`)),
  );
}
