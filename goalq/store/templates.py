"""A tenant's templates: those that it saved, and then the files of a folder, which all tenants share."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path

from goalq.errors import Conflict, InvalidInput, InvalidPlan, LimitExceeded, NotFound, SetupError
from goalq.plan.load import read_plan_file
from goalq.redis_keys import key
from goalq.serialization.json_codec import dumps
from goalq.store.store import Store
from goalq.suggestions import Suggester
from goalq.template import Template
from goalq.template.parse import is_name, parse_template

log = logging.getLogger(__name__)

PER_TENANT = 1000
SUFFIXES = (".yaml", ".yml", ".json")


class UnknownTemplate(NotFound):
    """The tenant has no template of this name."""

    code = "unknown_template"


@dataclass(frozen=True)
class TemplateRepository:
    """One tenant's templates, in Redis and in the shared folder."""

    store: Store
    tenant: str
    folder: Path | None = None

    def put(self, template: Template) -> None:
        """Create or replace a template. Raises LimitExceeded."""
        args = {"tenant": self.tenant, "name": template.name, "most": PER_TENANT}
        if self.store.run("template_put", args, dumps(template.as_data())).refused:
            raise LimitExceeded(f"The tenant already has its limit of {PER_TENANT:,} templates.")

    def get(self, name: str) -> Template:
        """Read a saved template, or else the file of that name. Raises UnknownTemplate."""
        if is_name(name) and (saved := self.store.read(lambda redis: redis.hget(self._key, name))):
            return Template.model_validate(json.loads(saved))
        if path := self._files().get(name):
            return _read(path)
        raise self._unknown(name)

    def all(self) -> list[Template]:
        """List the templates by name. An invalid file does not hide the others."""
        stored = self.store.read(lambda redis: redis.hvals(self._key))
        found = {each.name: each for each in (Template.model_validate(json.loads(one)) for one in stored)}
        for name, path in self._files().items():
            try:
                found[name] = found.get(name) or _read(path)
            except InvalidInput as error:
                log.warning("%s", error)
        return [found[name] for name in sorted(found)]

    def remove(self, name: str) -> None:
        """Delete a saved template. Raises UnknownTemplate, or Conflict for a file."""
        if is_name(name) and self.store.read(lambda redis: redis.hdel(self._key, name)):
            return
        if name in self._files():
            raise Conflict(f"The template {name!r} is a file in GOALQ_TEMPLATES. Delete it there.")
        raise self._unknown(name)

    @property
    def _key(self) -> str:
        return key("templates", self.tenant)

    def _files(self) -> dict[str, Path]:
        """A name is looked up in the folder's listing, so that it can never be a path."""
        try:
            paths = sorted(self.folder.iterdir()) if self.folder else []
        except OSError as error:
            raise SetupError(f"Cannot read GOALQ_TEMPLATES, {self.folder}: {error.strerror}.") from None
        return {path.stem: path for path in paths if path.suffix in SUFFIXES and is_name(path.stem)}

    def _unknown(self, name: str) -> UnknownTemplate:
        saved = [found.decode() for found in self.store.read(lambda redis: redis.hkeys(self._key))]
        hint = Suggester([*saved, *self._files()]).hint(name)
        return UnknownTemplate(f"There is no template {name[:100]!r}.{hint}")


def _read(path: Path) -> Template:
    try:
        return parse_template(read_plan_file(path), path.stem)
    except InvalidPlan as error:
        raise InvalidInput(f"The template file {path.name} has faults.\n{error}") from None
