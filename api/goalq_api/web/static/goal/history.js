// What a goal's events say of its past. Its report shows only each step's last attempt and last form.

const REPAIRS = ["replan", "retry", "edit", "fallback"];
const REWRITES = ["plan", "replan", "revise", "edit"];

export class History {
  /** The changes of the goal's status, and of each step's: {status, at, data}, oldest first. */
  goal = [];
  steps = new Map();
  /** The changes of the plan: {version, cause, at, added, replaced, removed, failures}. */
  changes = [];
  /** When each step was last given a form that may have other dependencies. */
  rewrittenAt = new Map();
  latest = 0;
  #failures = new Map();
  #calls = new Map();

  add({ type, step, data, at: moment }) {
    const [subject, status] = type.split(".");
    const at = Date.parse(moment);
    this.latest = at;
    if (subject === "goal") this.goal.push({ status, at, data });
    if (subject === "step") this.#mark(step, { status, at, data });
    if (type === "tool.called") this.#calls.set(step, data.tool);
    if (type === "plan.changed") this.#change({ added: [], replaced: [], removed: [], ...data, at });
  }

  #mark(step, mark) {
    if (!this.steps.has(step)) this.steps.set(step, []);
    this.steps.get(step).push(mark);
    if (mark.status !== "failed") this.#failures.delete(step);
    else this.#failures.set(step, { step, error: mark.data.error, tool: this.#calls.get(step) });
  }

  #change(change) {
    // A new step is pending, and has no event of its own to say so.
    for (const step of change.added) this.#mark(step, { status: "pending", at: change.at, data: {} });
    for (const step of REWRITES.includes(change.cause) ? change.replaced : [])
      this.rewrittenAt.set(step, change.at);
    const last = this.changes.at(-1);
    // A first plan is one version, though it arrives in pieces while the planner writes it.
    if (last?.version === change.version) {
      Object.assign(last, { at: change.at, added: [...last.added, ...change.added] });
      return;
    }
    const open = REPAIRS.includes(change.cause) ? [...this.#failures.values()] : [];
    const touched = new Set([...change.replaced, ...change.removed]);
    this.changes.push({ ...change, failures: open.filter(({ step }) => touched.has(step)) });
  }
}

/** For each step that `changes` touched, the last of them to do so and what it did. */
export function edits(changes) {
  const found = new Map();
  for (const change of changes) {
    for (const verb of ["added", "replaced", "removed"]) {
      for (const id of change[verb]) found.set(id, { verb, change });
    }
  }
  return found;
}
