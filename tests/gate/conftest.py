from tests.workers.conftest import shared_stage, stage

__all__ = ["shared_stage", "stage"]
