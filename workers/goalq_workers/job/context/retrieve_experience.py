"""Finding the entries of a tenant's experience that are closest to a goal."""

import logging
from collections.abc import Sequence

from goalq.experience import GOAL_CHARACTERS, Experience
from goalq.experience.similarity import similarity
from goalq.model.embeddings import BATCH, NoEmbeddings, cosine, embed
from goalq.store import experience as kept
from goalq.store.records import GoalRecord
from goalq.tools.toolbox import Toolbox
from goalq_workers.runtime import Runtime

log = logging.getLogger(__name__)

MOST = {"lesson": 3, "plan": 2}
LEAST_BY_WORDS = 0.2
LEAST_BY_EMBEDDINGS = 0.5


def closest(runtime: Runtime, goal: GoalRecord, text: str, toolbox: Toolbox) -> list[Experience]:
    """Return the lessons and plans closest to a goal's text, among those that its tools allow."""
    entries = [e for e in kept.newest_first(runtime.store, goal.tenant) if set(e.tools) <= {*toolbox.tools}]
    text = text[:GOAL_CHARACTERS]
    by_meaning = _by_meaning(runtime, goal, text, entries) if entries else {}
    # The two scales meet at their thresholds. An entry that has no vector yet is judged by its words.
    scores = [
        by_meaning[entry.id] / LEAST_BY_EMBEDDINGS if entry.id in by_meaning else by_words / LEAST_BY_WORDS
        for entry, by_words in zip(entries, similarity(text, [entry.goal for entry in entries]), strict=True)
    ]
    ranked = [e for score, e in sorted(zip(scores, entries, strict=True), key=lambda p: -p[0]) if score >= 1]
    return [entry for kind, most in MOST.items() for entry in [e for e in ranked if e.kind == kind][:most]]


def _by_meaning(
    runtime: Runtime, goal: GoalRecord, text: str, entries: Sequence[Experience]
) -> dict[str, float]:
    """One request embeds the goal, and with it the newest entries that have no vector yet."""
    model = runtime.settings.embedding_model
    if model is None:
        return {}
    vectors = kept.vectors(runtime.store, goal.tenant, model)
    bare = [entry for entry in entries if entry.id not in vectors][: BATCH - 1]
    try:
        wanted, *made = embed(runtime.gateway, model, [text, *(entry.goal for entry in bare)], goal.id)
    except NoEmbeddings as error:
        log.warning("Experience is matched by words, since %s gave no embeddings: %s", model, error)
        return {}
    if new := {entry.id: vector for entry, vector in zip(bare, made, strict=True)}:
        kept.put_vectors(runtime.store, goal.tenant, model, new)
    return {
        id: cosine(wanted, vector) for id, vector in (vectors | new).items() if len(vector) == len(wanted)
    }
