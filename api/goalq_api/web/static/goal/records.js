// Taking a goal's record away: as a file, or for good.

import { goalPath, request } from "../api.js";
import { attempt, openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { hasEnded } from "../format.js";
import { personName } from "../person.js";
import { goalsAddress } from "../routes.js";

export function exportGoal(goal) {
  return attempt("The goal was not exported", async () => {
    const href = URL.createObjectURL(await (await request(goalPath(goal.id, "export"))).blob());
    h("a", { href, download: `goal-${goal.id}.json` }).click();
    URL.revokeObjectURL(href);
  });
}

export function eraseGoal(goal) {
  const whole = h("input", { name: "conversation", type: "checkbox" });
  openDialog({
    title: "Erase this goal?",
    action: "Erase",
    danger: true,
    content: [
      h("p", "Its prompts, results, files, events and lessons go from Redis and the archive. There is no undo."),
      !hasEnded(goal) && h("p", "It has not ended, so it is cancelled first."),
      goal.followed_by.length > 0 &&
        h("p", "Its follow-ups lose their prompts, which quote it. Their own calls and answers may repeat its words."),
      (goal.follows || goal.followed_by.length > 0) && h("label.check", whole, "Erase the whole conversation"),
    ],
    async submit() {
      const query = new URLSearchParams({ conversation: whole.checked, ...(personName() && { by: personName() }) });
      await request(`${goalPath(goal.id)}?${query}`, { method: "DELETE" });
      location.hash = goalsAddress();
    },
  });
}
