"""Running an exported goal through today's code, with its recorded replies and tool results."""

from goalq_workers.replay.models import Difference, Replay, ReplayedCall
from goalq_workers.replay.run import replay, replay_with

__all__ = ["Difference", "Replay", "ReplayedCall", "replay", "replay_with"]
