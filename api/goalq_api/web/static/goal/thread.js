// The conversation that a goal is part of, and the form that sends a running goal a message.

import { get, goalPath, post } from "../api.js";
import { badge, value } from "../components.js";
import { field, openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { dotted, moment } from "../format.js";
import { randomToken } from "../json.js";
import { personName } from "../person.js";
import { announceChange } from "../refresh.js";
import { goalAddress } from "../routes.js";
import { markdown } from "./markdown.js";

const SHOWN_CHARACTERS = 1500;
const FRESH_MS = 20_000;

// If a reply is lost and the person sends the same again, the goal gets one message.
let unanswered = {};

/** The goal's conversation, or null if the goal stands alone. `earlier` is reused while it is fresh. */
export async function conversationOf(goal, earlier, signal) {
  if (!goal.follows && !goal.followed_by?.length) return null;
  const key = `${goal.status} ${goal.followed_by}`;
  if (earlier?.key === key && Date.now() - earlier.at < FRESH_MS) return earlier;
  return { key, at: Date.now(), ...(await get(goalPath(goal.id, "conversation"), signal)) };
}

export function thread({ goal, conversation, formatted }) {
  if (!conversation && !goal.messages.length) return null;
  const turns = (conversation?.goals ?? [goal]).map((one) => turn(one.id === goal.id ? goal : one, one.id === goal.id, formatted));
  return h(
    "section.thread.card",
    { "aria-label": "Conversation" },
    h("h2", "Conversation"),
    h(
      ".turns.following",
      { tabindex: 0 },
      h("ol.turns", conversation?.whole === false && h("li.quiet", "Its start has expired or been erased, or is too far back."), turns),
    ),
  );
}

function turn({ id, goal, status, created_at: at, messages, answer, error }, isCurrent, formatted) {
  const said = (kind, text, ...notes) => h(`.said.${kind}`, value(text, SHOWN_CHARACTERS), notes);
  const sent = ({ text, by, at, read, untrusted }) =>
    said("request", text, h("p.quiet", dotted(by, moment(at), untrusted && "untrusted", !read && "no model has read it")));
  const place = isCurrent ? h("b", "this goal") : h("a", { href: goalAddress(id), title: id }, "open");
  return h(
    "li",
    { key: id, "aria-current": isCurrent && "true" },
    said("request", goal, h("p.quiet", badge(status), ` ${moment(at)} · `, place)),
    messages.map(sent),
    status === "completed" && h(".said.reply", markdown(formatted.get(answer)) ?? value(answer, SHOWN_CHARACTERS)),
    error && said("reply.error", error),
  );
}

export function openMessageForm(goal) {
  openDialog({
    title: "Send a message",
    action: "Send",
    draft: `message to ${goal.id}`,
    content: [
      h("p.quiet", "The goal's next model call reads it. Tool calls that are already planned go ahead."),
      field("Message", h("textarea", { name: "text", rows: 4, required: true })),
    ],
    async submit({ text }) {
      const path = goalPath(goal.id, "messages");
      if (unanswered.what !== path + text) unanswered = { what: path + text, key: randomToken() };
      await post(path, { text, by: personName() }, { "Idempotency-Key": unanswered.key }).finally(announceChange);
      unanswered = {};
    },
  });
}
