// One request for a decision, as a person saw it, and what became of it.

import { get, goalPath, now } from "../api.js";
import { asText, hasEnded, moment } from "../format.js";
import { stringify } from "../json.js";
import { personName } from "../person.js";
import { act, isUnanswered, NOT_RECORDED, UNKNOWN } from "./send.js";

const VERDICTS = { approve: "Approved", reject: "Rejected", answer: "Answered" };

/** Whether it is the approval of a whole plan, which can be edited while it waits. */
export const isPlanApproval = (pending) => pending.kind === "plan" && pending.step === null;

/** Each version of a plan is a request of its own. */
export const requestKey = (goal, pending) =>
  isPlanApproval(pending) ? `${pending.id} v${goal.plan_version}` : pending.id;

export class Request {
  /** What became of it: {text, decision}. Null while it waits. */
  outcome = null;
  /** Whether its goal has been erased, or has expired. */
  isGone = false;
  sending = false;
  /** Why the person's last decision may not have counted. */
  warning = null;
  #changed;
  #close;
  #closed = new Promise((resolve) => (this.#close = resolve));

  constructor(goal, pending, changed) {
    Object.assign(this, { goal, pending, key: requestKey(goal, pending) });
    this.#changed = changed;
  }

  /** Whether it was approved with other arguments, which a worker may yet refuse. */
  get wasEdited() {
    return Boolean(this.outcome?.decision?.args);
  }

  waitsIn(goal) {
    return goal.waiting.some((pending) => requestKey(goal, pending) === this.key);
  }

  /** Takes the outcome from `goal`, a full report. Null means that the goal is gone. */
  update(goal) {
    this.isGone = !goal;
    if (goal && this.wasEdited) this.outcome = outcomeIn(goal, this);
    if (this.outcome) return;
    if (goal && this.waitsIn(goal)) return this.stillWaits();
    this.outcome = goal ? outcomeIn(goal, this) : { text: "The goal no longer exists." };
    this.warning = null;
    this.#close();
  }

  stillWaits() {
    if (this.warning === UNKNOWN) this.warning = NOT_RECORDED;
  }

  async reload() {
    const orGone = (error) => (error.status === 404 ? null : Promise.reject(error));
    this.update(await get(goalPath(this.goal.id)).catch(orGone));
  }

  /** Sends the decision. Throws, with what happened instead, unless it is the one that was recorded. */
  async decide(verdict, body = {}) {
    if (this.outcome) throw new Error(tooLate(this.outcome));
    [this.sending, this.warning] = [true, null];
    this.#changed();
    try {
      await this.#send(verdict, body);
    } catch (error) {
      this.warning = this.outcome ? "Your decision changed nothing." : error.message;
      throw error;
    } finally {
      this.sending = false;
      this.#changed();
    }
  }

  async #send(verdict, body) {
    const version = isPlanApproval(this.pending) ? this.goal.plan_version : undefined;
    const sent = act(this.goal.id, ["waiting", this.pending.id, verdict], body, version);
    // A slow reply is not waited for once the goal itself shows the outcome.
    const { goal, error } = await Promise.race([
      sent.then(
        (goal) => ({ goal }),
        (error) => ({ error }),
      ),
      this.#closed.then(() => ({})),
    ]);
    if (goal) return this.update(goal);
    const unanswered = !error || isUnanswered(error);
    const known = await (this.outcome ??
      this.reload().then(
        () => true,
        () => false,
      ));
    if (!this.outcome) throw unanswered ? new Error(known ? NOT_RECORDED : UNKNOWN) : error;
    if (!unanswered || !isSame(this.outcome.decision, verdict, body)) throw new Error(tooLate(this.outcome));
  }
}

const tooLate = (outcome) => `This was decided already, or no longer waits. ${outcome.text}`;

/** Whether the logged `decision` is the one that was sent, as far as the log tells. */
function isSame(decision, verdict, { args = null, reason = null, result, text }) {
  const plain = (value) => JSON.stringify(JSON.parse(stringify(value)));
  return (
    decision?.action === verdict &&
    decision.by.startsWith(personName() ?? "") &&
    decision.reason === reason &&
    decision.has_result === (result !== undefined || text !== undefined) &&
    plain(decision.args) === plain(args)
  );
}

function outcomeIn(goal, { pending, goal: seen }) {
  const last = (test) => goal.decisions.findLast(test);
  const decision = last((made) => made.entry === pending.id);
  if (isPlanApproval(pending) && (decision ?? goal).plan_version !== seen.plan_version) {
    const edit = goal.decisions.find((made) => made.plan_version > seen.plan_version);
    return { text: `Out of date: the plan was changed${edit ? ` ${byWhom(edit)}` : ""}.` };
  }
  if (decision) return { decision, text: describeDecision(decision) };
  const cancel = last((made) => made.action === "cancel" && Date.parse(made.at) >= Date.parse(pending.since));
  if (cancel) return { text: `Not decided: the goal was cancelled ${byWhom(cancel)}.` };
  if (goal.error_code === "deadline_exceeded") return { text: "Expired: the goal's deadline passed first." };
  if (Date.parse(pending.expires_at) <= now())
    return { text: "Expired: nobody decided in time, so it was rejected." };
  if (hasEnded(goal))
    return { text: `Not decided: the goal has ${goal.status === "cancelled" ? "been " : ""}${goal.status}.` };
  return {
    text: pending.kind === "provider" ? "The provider was tried again." : "Not decided: its step has changed.",
  };
}

const byWhom = ({ by, at }) => `by ${by} at ${moment(at)}`;

/** An entry of a goal's `decisions`, in a sentence. */
export function describeDecision(decision) {
  const { action, args, reason, refused, has_result: hasResult } = decision;
  if (refused) return `Refused, and not run: the edit ${byWhom(decision)}, ${asText(args)}. ${refused}`;
  const others = { edit: "Plan edited", cancel: "Cancelled", retry: "Retried" };
  const verb =
    action === "approve" && hasResult ? "Result recorded" : (VERDICTS[action] ?? others[action] ?? action);
  const detail = args ? `, with ${asText(args)}` : reason ? `: ${reason}` : ".";
  return `${verb} ${byWhom(decision)}${detail}`;
}
