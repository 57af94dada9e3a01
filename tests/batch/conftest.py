from tests.cli.conftest import goalq, plan_file  # noqa: F401
from tests.workers.conftest import shared_stage, stage  # noqa: F401
