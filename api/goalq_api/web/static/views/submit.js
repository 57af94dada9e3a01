// The form that submits a goal.

import { get, goalPath, post, postWithFiles } from "../api.js";
import { attempt, field, openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { parse, randomToken, stringify, typed } from "../json.js";
import { goalAddress } from "../routes.js";
import { BUDGET_NAMES, budgetFields, budgetsIn } from "./budgets.js";
import { loaded, readOptionFields, readOptionsIn } from "./files.js";

const STRATEGIES = ["auto", "react", "plan", "hierarchical", "progressive", "reflect", "tree"];
const TEXT_FIELDS = ["queue", "model", "instructions", "context", "untrusted_input"];
// These say what one goal is to do. All other fields say how, and carry over to a follow-up.
const OWN_FIELDS = ["goal", "plan", "template", "params", "files", "follows", "untrusted_input"];

// If a reply is lost and the person submits the same again, the goal is not run, and paid for, twice.
let unanswered = {};

export const openSubmitForm = () => openForm("New goal", {});

export function openFollowUpForm(earlier) {
  return attempt("The goal's fields could not be read", async () => {
    const { fields } = await get(goalPath(earlier.id, "fields"));
    for (const name of OWN_FIELDS) delete fields[name];
    // The queue of a `goalq run` ends with its worker.
    if (fields.queue?.startsWith("goalq.run.")) delete fields.queue;
    // A second click may have opened the form while the fields were loading.
    if (!document.querySelector("dialog[open]")) openForm("Follow up", fields, earlier.id);
  });
}

function openForm(title, carried, follows) {
  const picker = h("input", { name: "files", type: "file", multiple: true });
  openDialog({
    title,
    action: "Submit",
    draft: `goal after ${follows}`,
    content: [follows && h("p.quiet", "It knows the earlier goal, and keeps its settings."), inputs(carried, picker)],
    async submit(form) {
      const body = { ...specIn(form), ...readOptionsIn(form), ...(follows && { follows }) };
      const files = [...picker.files];
      const text = stringify([body, files.map((file) => `${file.name} ${file.size} ${file.lastModified}`)]);
      if (unanswered.text !== text) unanswered = { text, key: randomToken() };
      const headers = { "Idempotency-Key": unanswered.key };
      const goal = await (files.length
        ? postWithFiles("v1/goals", body, await Promise.all(files.map(loaded)), headers)
        : post("v1/goals", body, headers));
      unanswered = {};
      location.hash = goalAddress(goal.id);
    },
  });
}

/** Whether the form has an input that can hold this value. Any other goes into the JSON of other fields. */
function hasInput([name, value]) {
  if (TEXT_FIELDS.includes(name)) return typeof value === "string" && value.trim() !== "";
  if (name === "tools") return value.length > 0 && !value.some((tool) => /[\s,，]/.test(tool));
  if (name === "strategy") return STRATEGIES.includes(value);
  return ["approve_plan", "priority", "metadata", ...BUDGET_NAMES].includes(name);
}

function inputs(carried, picker) {
  const entries = Object.entries(carried);
  const given = Object.fromEntries(entries.filter(hasInput));
  const others = entries.filter((entry) => !hasInput(entry));
  const select = (name, options) =>
    h(
      "select",
      { name },
      options.map((option) => h("option", { selected: option === given[name] }, option)),
    );
  const line = (name, placeholder, value = given[name]) => h("input", { name, placeholder, value });
  const prose = (name) => h("textarea", { name, rows: 2 }, given[name]);
  const code = (name, placeholder, value) =>
    h("textarea.code", { name, placeholder, rows: 2, spellcheck: "false" }, value && stringify(value));
  const approval = h("input", { name: "approve_plan", type: "checkbox", checked: given.approve_plan });
  return [
    field(
      "Goal",
      h("textarea", { name: "goal", rows: 4, required: true, placeholder: "What should be done?" }),
    ),
    field("Files", picker),
    readOptionFields(),
    h("label.check", approval, "Let me approve the plan first"),
    h(
      "details",
      { open: entries.some(([name]) => name !== "approve_plan") },
      h("summary", "More options"),
      h(
        ".fields",
        field("Strategy", select("strategy", STRATEGIES)),
        field("Priority", select("priority", ["normal", "high", "low"])),
        field("Queue", line("queue", "goalq")),
        field("Model", line("model", "default")),
      ),
      field("Instructions, such as a policy that every step must follow", prose("instructions")),
      budgetFields("default", given),
      field("Tools, with commas between", line("tools", given.tools ? "as before" : "default", given.tools?.join(", "))),
      field("Context, for the model", prose("context")),
      field("Untrusted input, such as a customer's words", prose("untrusted_input")),
      field("Metadata, as JSON", code("metadata", '{"customer": 42}', given.metadata)),
      field("A ready plan, as JSON", code("plan", '{"steps": [{"id": "a", "task": "…"}]}')),
      field(
        "Other fields, as JSON",
        code("others", '{"verify": true}', others.length > 0 && Object.fromEntries(others)),
      ),
    ),
  ];
}

function specIn(form) {
  const given = (name, read = (text) => text) => (form[name].trim() ? read(form[name].trim()) : undefined);
  const unless = (usual, value) => (value === usual ? undefined : value);
  const entries = Object.entries({
    goal: form.goal,
    strategy: unless("auto", form.strategy),
    priority: unless("normal", form.priority),
    approve_plan: unless(false, "approve_plan" in form),
    ...Object.fromEntries(TEXT_FIELDS.map((name) => [name, given(name)])),
    tools: given("tools", (text) => text.split(/[\s,，]+/).filter(Boolean)),
    metadata: given("metadata", (text) => typed(text, "The metadata")),
    plan: given("plan", (text) => typed(text, "The plan")),
    ...budgetsIn(form),
  }).filter(([, value]) => value !== undefined);
  const others = given("others", otherFields) ?? {};
  const [twice] = entries.find(([name]) => name in others) ?? [];
  if (twice) throw new Error(`“${twice}” is set both in its own field and under Other fields.`);
  return { ...others, ...Object.fromEntries(entries) };
}

function otherFields(text) {
  typed(text, "The text under Other fields");
  if (!text.startsWith("{")) throw new Error("Other fields must be a JSON object.");
  return parse(text);
}
