"""A tenant's templates: those that it saved, and then the files of a folder, which all tenants share."""

import json
import logging
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Lock
from uuid import uuid4

from goalq.errors import Conflict, InvalidInput, InvalidPlan, LimitExceeded, NotFound, SetupError
from goalq.goal.spec import GoalSpec
from goalq.plan import Plan
from goalq.plan.load import read_plan_file
from goalq.recurring.matching import is_only_text, plan_for
from goalq.redis_keys import key
from goalq.serialization.json_codec import dumps
from goalq.store.store import Store
from goalq.suggestions import Suggester
from goalq.template import Template
from goalq.template.parse import is_name, parse_template
from goalq.template.wordings import Wordings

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
        args = {"tenant": self.tenant, "name": template.name, "most": PER_TENANT, "edition": uuid4().hex}
        if self.store.run("template_put", args, dumps(template.as_data())).refused:
            raise LimitExceeded(f"The tenant already has its limit of {PER_TENANT:,} templates.")

    def get(self, name: str) -> Template:
        """Read a saved template, or else the file of that name. Raises UnknownTemplate."""
        if is_name(name) and (saved := self.store.read(lambda redis: redis.hget(self._key, name))):
            return Template.model_validate(json.loads(saved))
        if path := self._files().get(name):
            return _read(Path(path))
        raise self._unknown(name)

    def all(self) -> list[Template]:
        """List the templates by name. An invalid file does not hide the others."""
        stored = self.store.read(lambda redis: redis.hvals(self._key))
        found = {each.name: each for each in (Template.model_validate(json.loads(one)) for one in stored)}
        for name, path in self._files().items():
            try:
                found[name] = found.get(name) or _read(Path(path))
            except InvalidInput as error:
                log.warning("%s", error)
        return [found[name] for name in sorted(found)]

    def wordings(self) -> Wordings:
        """Return the templates' wordings, which are read again only after a change."""
        edition = self.store.read(lambda redis: redis.get(self._edition_key))
        files = tuple(map(_stamp, self._paths()))
        if not (edition or files):
            return Wordings(())
        with _lock(self):  # After a change, one thread reads them for all.
            return _wordings(self, (edition, files))

    def match(self, spec: GoalSpec) -> tuple[str, Plan] | None:
        """Return the name of the template that a goal matches, and its plan, whose tools are not checked."""
        found = self.wordings().match(spec.goal) if is_only_text(spec) else None
        plan = found and plan_for(found, spec)
        return (found.template.name, plan) if found and plan else None

    def remove(self, name: str) -> None:
        """Delete a saved template. Raises UnknownTemplate, or Conflict for a file."""
        if is_name(name) and self.store.read(lambda redis: redis.hexists(self._key, name)):
            self.store.snapshot(
                lambda redis: [redis.hdel(self._key, name), redis.set(self._edition_key, uuid4().hex)]
            )
            return
        if name in self._files():
            raise Conflict(f"The template {name!r} is a file in GOALQ_TEMPLATES. Delete it there.")
        raise self._unknown(name)

    @property
    def _key(self) -> str:
        return key("templates", self.tenant)

    @property
    def _edition_key(self) -> str:
        return key("templates_edition", self.tenant)

    def _files(self) -> dict[str, str]:
        """A name is looked up in the folder's listing, so that it can never be a path."""
        stems = ((path.rpartition(os.sep)[2].rpartition(".")[0], path) for path in sorted(self._paths()))
        return {stem: path for stem, path in stems if is_name(stem)}

    def _paths(self) -> list[str]:
        try:
            # Each goal lists the folder, and pathlib is slow at that.
            names = os.listdir(self.folder) if self.folder else []  # noqa: PTH208
        except OSError as error:
            raise SetupError(f"Cannot read GOALQ_TEMPLATES, {self.folder}: {error.strerror}.") from None
        folder = f"{self.folder}{os.sep}"
        return [folder + name for name in names if name.endswith(SUFFIXES)]

    def _unknown(self, name: str) -> UnknownTemplate:
        saved = [found.decode() for found in self.store.read(lambda redis: redis.hkeys(self._key))]
        hint = Suggester([*saved, *self._files()]).hint(name)
        return UnknownTemplate(f"There is no template {name[:100]!r}.{hint}")


@lru_cache(maxsize=256)
def _wordings(repository: TemplateRepository, _version: object) -> Wordings:
    return Wordings(repository.all())


@lru_cache(maxsize=256)
def _lock(_repository: TemplateRepository) -> Lock:
    return Lock()


def _stamp(path: str) -> object:
    try:
        found = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return path, found.st_ino, found.st_size, found.st_ctime_ns


def _read(path: Path) -> Template:
    try:
        return parse_template(read_plan_file(path), path.stem)
    except InvalidPlan as error:
        raise InvalidInput(f"The template file {path.name} has faults.\n{error}") from None
