"""Random sequences of all that a user can do keep the invariants. `python -m tests.sequences` plays more."""

from tests.sequences.run import player
from tests.sequences.user import WEIGHTS


def test_random_sequences_keep_the_invariants(tmp_path):
    with player(tmp_path) as playing:
        for seed in range(5):
            playing.play(seed)
    # Which actions can apply depends on timing, so a rare one may be missing.
    assert len(+playing.done) >= len(WEIGHTS) - 4, playing.done
