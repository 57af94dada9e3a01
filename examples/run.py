"""Run an example with `goalq run`: on its scripted model, or with --real on the model that you have set.

    python examples/run.py product_review [--real] [any flag of goalq run]

Files are written to `output/` in the current folder.
"""

import argparse
import os
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

from goalq.testing import ScriptedModel
from goalq_api.cli import main as goalq

HERE = Path(__file__).resolve().parent
NAMES = sorted(path.parent.name for path in HERE.glob("*/script.py"))


def goal_flags(folder: Path, rows: int) -> list[str]:
    if (plan := folder / "plan.yaml").exists():
        return ["--plan", str(plan)]
    files = import_module(f"{folder.name}.data").write(rows) if (folder / "data.py").exists() else []
    return [(folder / "goal.txt").read_text(encoding="utf-8").strip(), *(f"--file={path}" for path in files)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("--real", action="store_true", help="use GOALQ_MODEL and the OPENAI_ variables")
    parser.add_argument("--rows", type=int, default=1_000, help="for an example that makes up tables")
    args, flags = parser.parse_known_args()
    folder = HERE / args.name
    with ExitStack() as running:
        if not args.real:
            model = running.enter_context(ScriptedModel(**import_module(f"{args.name}.script").ROLES))
            # No setting of yours may send a scripted run to a provider.
            os.environ |= model.env | {"GOALQ_PLANNER_MODEL": model.name, "GOALQ_CONFIG": os.devnull}
        goal = [] if "--resume" in flags else goal_flags(folder, args.rows)
        goalq(["run", *goal, "--tools", str(folder / "tools.py"), *flags])


if __name__ == "__main__":
    main()
