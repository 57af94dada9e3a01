"""The part of the client that keeps a tenant's templates and experience."""

from collections.abc import Mapping
from typing import Any

from goalq import limits
from goalq.errors import Conflict, InvalidInput
from goalq.experience import GOAL_CHARACTERS, TEXT_CHARACTERS, Experience, experience
from goalq.experience.similarity import similarity
from goalq.settings import Settings
from goalq.store import experience as kept
from goalq.store.goals import queries
from goalq.store.store import Store
from goalq.store.submit import check_name
from goalq.store.templates import TemplateRepository
from goalq.template import Template
from goalq.template.from_goal import worked_steps
from goalq.template.parameterise import parameterise
from goalq.template.parse import parse_template


class BaseClient:
    """The methods of `Client` for templates and experience."""

    settings: Settings
    store: Store
    tenant: str

    def save_template(
        self,
        name: str,
        plan: Any = None,
        *,
        goal_id: str | None = None,
        params: Mapping[str, Any] | None = None,
        description: str | None = None,
    ) -> Template:
        """Save `plan`, or the plan that a completed goal followed, in place of any template of that name.

        With `goal_id`, `params` names the values in that goal which are to become parameters.
        """
        check_name("tenant", self.tenant)
        if (plan is None) == (goal_id is None):
            raise InvalidInput("A template is saved from exactly one of a plan and a goal.")
        if params and goal_id is None:
            raise InvalidInput("Example values go with a goal. A plan declares its own `params`.")
        template = parse_template(plan if goal_id is None else self._followed(goal_id, params or {}), name)
        if description is not None:
            template = parse_template(template.as_data() | {"description": description}, name)
        self._templates.put(template)
        return template

    def get_template(self, name: str) -> Template:
        """Read a template. Raises NotFound."""
        return self._templates.get(name)

    def list_templates(self) -> list[Template]:
        """List the tenant's saved templates and those in the `templates` folder, by name."""
        return self._templates.all()

    def remove_template(self, name: str) -> None:
        """Delete a saved template. Raises NotFound, or Conflict if it is a file."""
        self._templates.remove(name)

    def list_experience(self, about: str | None = None) -> list[Experience]:
        """List the tenant's experience, newest first.

        With `about`, list the entries that share words with it, closest first.
        """
        entries = kept.newest_first(self.store, self.tenant)
        if about is None:
            return entries
        scored = zip(similarity(about, [entry.goal for entry in entries]), entries, strict=True)
        return [entry for score, entry in sorted(scored, key=lambda pair: -pair[0]) if score]

    def add_lesson(self, text: str, about: str | None = None) -> Experience:
        """Save a lesson for the planner of goals that resemble `about` (by default, the lesson itself)."""
        check_name("tenant", self.tenant)
        if not (isinstance(text, str) and text.strip() and len(text) <= TEXT_CHARACTERS):
            raise InvalidInput(f"A lesson is text of 1 to {TEXT_CHARACTERS:,} characters.")
        entry = experience("lesson", (about or text)[:GOAL_CHARACTERS], text)
        kept.put(self.store, self.tenant, [entry])
        return entry

    def remove_experience(self, id: str) -> None:
        """Delete one entry. Raises NotFound."""
        kept.remove(self.store, self.tenant, id)

    def clear_experience(self) -> int:
        """Delete all of the tenant's experience, and return how many entries there were."""
        return kept.clear(self.store, self.tenant)

    @property
    def _templates(self) -> TemplateRepository:
        return TemplateRepository(self.store, self.tenant, self.settings.templates)

    def _followed(self, goal_id: str, examples: Mapping[str, Any]) -> dict[str, Any]:
        limits.check_value(dict(examples), "The example values")
        goal = queries.goal(self.store, goal_id, self.tenant)
        if goal.status != "completed":
            raise Conflict(f"Goal {goal_id} is {goal.status}. Only a completed goal's plan can be saved.")
        return parameterise(goal.goal, worked_steps(queries.plan_state(self.store, goal_id)), examples)
