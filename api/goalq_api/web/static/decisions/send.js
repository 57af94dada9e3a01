// Sending a decision, and finding out what became of it when the reply does not say.

import { get, goalPath, post } from "../api.js";
import { personName } from "../person.js";
import { announceChange } from "../refresh.js";

const CHECK_MS = 300;
const EDIT_CHECKED_WITHIN_MS = 10_000;

export const UNKNOWN = "No reply came, so it is not known yet whether this was recorded.";
export const NOT_RECORDED = "No reply came, and nothing is recorded so far. It is safe to try again.";

/** Whether a request that failed with `error` may still have had its effect. */
export const isUnanswered = (error) => !(error.status < 500);

/** Posts a person's request about a goal. With `version`, only that version of the plan is acted on. */
export function act(goalId, path, body, version) {
  const query = version === undefined ? "" : `?version=${version}`;
  return post(goalPath(goalId, ...path) + query, { ...body, by: personName() }).finally(announceChange);
}

/** Cancels or retries the goal. If the reply is lost, the goal's log of decisions says whether it worked. */
export async function control(goal, action, body, version) {
  try {
    await act(goal.id, [action], body, version);
  } catch (error) {
    if (!isUnanswered(error)) throw error;
    const later = await get(goalPath(goal.id)).catch(() => null);
    const logged = later?.decisions.slice(goal.decisions.length).some((made) => made.action === action);
    if (!logged) throw new Error(later ? NOT_RECORDED : UNKNOWN);
  }
}

/**
 * Waits for a worker to check the arguments that were edited for `pending`, since only it has the tool.
 * Returns the entry that asks again if it refused them.
 */
export async function refusalOfEdit(goalId, pending) {
  for (const end = Date.now() + EDIT_CHECKED_WITHIN_MS; Date.now() < end;) {
    const { status, transcript } = await get(goalPath(goalId, "steps", pending.step));
    const edit = transcript.findLastIndex((entry) => entry.type === "decision" && entry.args);
    if (transcript.slice(edit + 1).some((entry) => entry.call === transcript[edit].call)) return null;
    if (status === "blocked") {
      const { waiting, decisions } = await get(goalPath(goalId));
      const refused = decisions.some((made) => made.entry === pending.id && made.refused);
      return refused && waiting.find(({ step }) => step === pending.step);
    }
    if (!["pending", "in_progress"].includes(status)) return null;
    await new Promise((resolve) => setTimeout(resolve, CHECK_MS));
  }
  return null;
}
