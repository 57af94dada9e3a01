// A step's transcript, entry by entry.

import { h } from "../dom.js";
import { button, value } from "../components.js";
import { cost, dotted, moment, tokens } from "../format.js";

const VERDICTS = { approve: "Approved", reject: "Rejected", answer: "Answered" };

const entry = (kind, title, note, ...content) =>
  h("li", { class: kind }, h("header", h("b", title), h("small", note)), content);

const TELLERS = {
  reply({ role, reply }, showPrompt) {
    const spent = dotted(tokens(reply.usage) && `${tokens(reply.usage)} tokens`, cost(reply.usage));
    const asks = reply.tool_calls.map((call) =>
      h("p.quiet", `Asks for ${call.name}`, call.fault && `: ${call.fault}`),
    );
    const title = role === "step" ? "Model" : `Model, as ${role}`;
    return entry(
      "model",
      title,
      dotted(reply.model, spent, reply.cut_off && "cut off"),
      reply.content && value(reply.content),
      asks,
      button("What it was told", showPrompt, "plain"),
    );
  },
  call: ({ tool, effect, args }) => entry("tool", `Call ${tool}`, effect, value(args)),
  result: ({ tool, result, error, retry }) =>
    error === null
      ? entry("tool", `${tool} returned`, "", value(result))
      : entry("fault-entry", `${tool} failed`, retry && "tried again", value(error)),
  decision({ verdict, by, reason, args, has_result, result }) {
    const detail = has_result ? value(result) : (args ?? reason) !== null && value(args ?? reason);
    return entry("person", `${VERDICTS[verdict]} by ${by}`, args && "with other arguments", detail);
  },
  // Other notes are what a job keeps for resuming itself.
  note: ({ name, value: noted }) =>
    name === "revision" && entry("tool", "Asked for a revision", "", value(noted.reason)),
  failure: ({ error, error_code }) => entry("fault-entry", "The attempt failed", error_code, value(error)),
};

/** `marks` are the step's changes of status, which say where in the transcript each attempt began. */
export function transcript(entries, marks, showPrompt) {
  const starts = attemptStarts(entries, marks);
  const divider = (index) => starts.size > 1 && starts.has(index) && h("li.attempt", starts.get(index));
  const tell = (item, index) => TELLERS[item.type]?.(item, () => showPrompt(index));
  const told = entries.flatMap((item, index) => [divider(index), tell(item, index)]).filter(Boolean);
  return told.length ? h("ol.transcript", told) : h("p.quiet", "Nothing yet.");
}

/** The title of each attempt, by the index of its first entry. */
function attemptStarts(entries, marks) {
  const claims = marks.filter(({ status }) => status === "in_progress");
  const firsts = claims.filter((mark, index) => mark.data.attempt !== claims[index - 1]?.data.attempt);
  // An older worker's event has no index, but an attempt that failed ends with its failure.
  const afterFailures = entries.flatMap(({ type }, index) => (type === "failure" ? [index + 1] : []));
  const start = ({ data }, index) => data.entries ?? (index ? afterFailures[index - 1] : 0);
  const title = ({ data, at }) => `Attempt ${data.attempt}, at ${moment(at)}`;
  return new Map(
    firsts.map((mark, index) => [start(mark, index), title(mark)]).filter(([index]) => index >= 0),
  );
}
