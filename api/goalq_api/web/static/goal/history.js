// What a goal's events say of its past. Its report shows only each step's last attempt and last form.

const REPAIRS = ["replan", "retry", "edit", "fallback"];
const REWRITES = ["plan", "replan", "revise", "edit"];

export class History {
  /** The changes of the goal's status, and of each step's: {status, at, data}, oldest first. */
  goal = [];
  steps = new Map();
  /** The changes of the plan: {version, cause, at, added, replaced, removed, reasons}. */
  changes = [];
  /** When each step was last given a form that may have other dependencies. */
  rewrittenAt = new Map();
  /** The times in which a running step slept for a rate limit: {start, end, reason}, oldest first. */
  limitWaits = new Map();
  /** Each step's last tool call: {tool, at}. */
  calls = new Map();
  /** Failures and requests for a revision that no change has dealt with: {step, error, tool, request}. */
  reasons = new Map();
  latest = 0;
  /** The answer's text so far, while a model writes it. */
  answer = "";

  add({ type, step, data, at: moment }) {
    const [subject, status] = type.split(".");
    const at = Date.parse(moment);
    this.latest = at;
    if (subject === "goal") this.goal.push({ status, at, data });
    if (subject === "step") this.#mark(step, { status, at, data });
    if (type === "tool.called") this.calls.set(step, { tool: data.tool, at });
    if (type === "limit.waited")
      append(this.limitWaits, step, { start: at - data.ms, end: at, reason: data.reason });
    if (subject === "answer") this.answer = status === "delta" ? this.answer + data.text : "";
    if (type === "plan.changed") this.#change({ added: [], replaced: [], removed: [], ...data, at });
  }

  #mark(step, mark) {
    append(this.steps, step, mark);
    const { error, revision } = mark.data;
    if (mark.status === "failed") this.reasons.set(step, { step, error, tool: this.calls.get(step)?.tool });
    else if (revision !== undefined) this.reasons.set(step, { step, request: revision });
    else this.reasons.delete(step);
  }

  #change(change) {
    // A replan also deals with the failures that it routes round. Older events do not name those.
    const isRepair = change.cause === "replan" && !change.for_answer;
    const untouched = change.dealt_with ?? (isRepair ? this.reasons.keys() : []);
    const dealtWith = new Set([...change.replaced, ...change.removed, ...untouched]);
    const open = REPAIRS.includes(change.cause) ? [...this.reasons.values()] : [];
    const reasons = open.filter(({ step }) => dealtWith.has(step));
    for (const { step } of reasons) this.reasons.delete(step);
    // A new step is pending, and has no event of its own to say so.
    for (const step of change.added) this.#mark(step, { status: "pending", at: change.at, data: {} });
    for (const step of REWRITES.includes(change.cause) ? change.replaced : [])
      this.rewrittenAt.set(step, change.at);
    const last = this.changes.at(-1);
    // A first plan is one version, though it arrives in pieces while the planner writes it.
    if (last?.version === change.version) {
      Object.assign(last, { at: change.at, added: [...last.added, ...change.added] });
    } else this.changes.push({ ...change, reasons });
  }
}

function append(lists, key, item) {
  if (!lists.has(key)) lists.set(key, []);
  lists.get(key).push(item);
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
