// A step's transcript, entry by entry.

import { h } from "../dom.js";
import { value } from "../components.js";
import { cost, dotted, tokens } from "../format.js";

const VERDICTS = { approve: "Approved", reject: "Rejected", answer: "Answered" };

const entry = (kind, title, note, ...content) =>
  h("li", { class: kind }, h("header", h("b", title), h("small", note)), content);

const TELLERS = {
  reply({ role, reply }) {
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
  failure: ({ error, error_code }) => entry("fault-entry", "The attempt failed", error_code, value(error)),
};

/** Notes are left out: they are what a job keeps for resuming itself. */
export function transcript(entries) {
  const told = entries.filter(({ type }) => type in TELLERS).map((item) => TELLERS[item.type](item));
  return told.length ? h("ol.transcript", told) : h("p.quiet", "Nothing yet.");
}
