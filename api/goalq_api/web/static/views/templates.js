// The tenant's templates, and those that its goals suggest.

import { get, request } from "../api.js";
import { can } from "../auth.js";
import { button, faultBanner, value } from "../components.js";
import { openDialog } from "../dialog.js";
import { draw, h } from "../dom.js";
import { cost, count, dotted, tokenCount } from "../format.js";
import { stringify } from "../json.js";
import { goalAddress } from "../routes.js";

const GOALS_LINKED = 10;

/** Suggestions take a while to work out, so the view is loaded once and after each change. */
export function showTemplates(main, _, signal) {
  document.title = "Templates · goalq";
  const show = ({ templates, suggestions }, fault) =>
    draw(
      main,
      h("h1.unseen", "Templates"),
      faultBanner(fault),
      h("h2", "Suggested"),
      suggestions?.map((each) => suggestionCard(each, load)) ?? (!fault && h("p.empty", "Reading goals…")),
      suggestions?.length === 0 && h("p.empty", "No recent goals recur with plans that are alike."),
      h("h2", "Saved"),
      templates?.map((each) => savedCard(each, load)),
      templates?.length === 0 && h("p.empty", "No templates yet."),
    );
  async function load() {
    const found = {};
    try {
      for (const path of ["v1/templates", "v1/template-suggestions"]) {
        show(Object.assign(found, await get(path, signal)));
      }
    } catch (fault) {
      show(found, fault);
    }
  }
  load();
}

function suggestionCard({ template, goals, differing, examples, saved }, reload) {
  const accept = () =>
    openDialog({
      title: `Accept ${template.name}?`,
      content: [h("p", "Goals that fit a wording will run these steps, with no planner."), written(template)],
      action: "Accept",
      submit: () => change(template, { method: "PUT", body: stringify({ plan: template }) }).then(reload),
    });
  const savings = dotted(count(saved.model_calls, "model call"), count(tokenCount(saved), "token"), cost(saved));
  return card(
    `suggested ${template.name}`,
    template,
    can("submit") && can("decide") && button("Accept", accept, "primary"),
    h("p", `It makes the recorded calls of ${count(goals.length, "goal")}, and would have saved ${savings}.`),
    examples.map((text) => h("p.quiet", text)),
    h(".notes", "Goals:", links(goals)),
    differing.length > 0 &&
      h(".notes", h("span.attention", `${differing.length} more fit it, and did something else:`), links(differing)),
  );
}

function savedCard(template, reload) {
  const remove = () =>
    openDialog({
      title: `Delete ${template.name}?`,
      content: h("p", "Goals that have started with it continue."),
      action: "Delete",
      danger: true,
      submit: () => change(template, { method: "DELETE" }).then(reload),
    });
  return card(template.name, template, can("submit") && button("Delete", remove), h("p", template.description));
}

const card = (key, template, action, ...content) =>
  h(
    "section.card",
    { key, "aria-label": key },
    h("header", h("h2", template.name), action),
    template.matches.map((wording) => value(wording)),
    content,
    h("details", h("summary", count(template.steps.length, "step")), written(template)),
  );

const links = (ids) => ids.slice(0, GOALS_LINKED).map((id) => h("a.id", { href: goalAddress(id) }, id.slice(0, 8)));

const change = ({ name }, options) =>
  request(`v1/templates/${encodeURIComponent(name)}`, options, { "Content-Type": "application/json" });

/** The template without the fields that it leaves unset. */
function written(template) {
  const isSet = ([, held]) => held !== null && held !== false;
  const isUsed = ([name, held]) => !(name.endsWith("depends_on") && held.length === 0);
  const short = (fields) => Object.fromEntries(Object.entries(fields).filter(isSet).filter(isUsed));
  return value(short({ ...template, steps: template.steps.map(short) }));
}
