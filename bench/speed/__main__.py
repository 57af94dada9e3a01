"""Time goalq beside its peers, and print the figures as Markdown. bench/README.md gives the method.

The exit status is 1 if a run failed. A missed target is a figure like any other.
"""

import argparse
import signal
import sys
from collections.abc import Callable, Collection, Sequence
from importlib.util import find_spec
from pathlib import Path

from bench.speed import results, tables
from bench.speed.measures import MEASURES
from bench.speed.options import Options
from bench.speed.systems import SYSTEMS
from bench.speed.taking import take_rows

CHART = "images/performance.svg"


def names_from(known: Collection[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        for name in text.split(","):
            if name not in known:
                raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(known)}")
        return text.split(",")

    return names


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.speed", description=__doc__)
    add = parser.add_argument
    add("data", nargs="?", type=Path, metavar="DATA_FOLDER", help="holds the public graphs")
    add("--only", type=names_from(MEASURES), action="extend", metavar="MEASURE,...", help=", ".join(MEASURES))
    add("--systems", type=names_from(SYSTEMS), action="extend", metavar="NAME,...", help=", ".join(SYSTEMS))
    add("--repeats", type=count, metavar="N", help="runs for each median (default: by measure)")
    add("--together", type=count, metavar="N", help="graphs at a time (default: asynchow 10, wfinstances 4)")
    add("--quick", action="store_true", help="small sizes, to see that it works")
    add("--out", type=Path, metavar="FILE.json", help="merge the figures into this file")
    add("--report", action="store_true", help="measure nothing, and report the figures of --out")
    add("--chart", type=Path, metavar="FILE.svg", help="draw the chart (.svg or .png)")
    add("--write", type=Path, metavar="PAGE.md", help=f"rewrite the page's figures, and {CHART} beside it")
    args = parser.parse_args(argv)
    args.only = [] if args.report else args.only or list(MEASURES)
    args.systems = args.systems or list(SYSTEMS)
    args.chart = args.chart or (args.write and args.write.parent / CHART)
    try:
        check(args)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    return args


def check(args: argparse.Namespace) -> None:
    """Finds now what would otherwise fail after all the measuring."""
    if not results.load(args.out) and args.report:
        raise ValueError("--report needs --out, with a file of figures")
    if args.write:
        tables.around_markers(args.write)
    if args.chart and args.chart.suffix not in (".svg", ".png"):
        raise ValueError("the chart's name must end in .svg or .png")
    if args.chart and not find_spec("matplotlib"):
        raise ValueError("the chart needs matplotlib, of the dependency group `bench`")
    for name in args.only:
        if (file := MEASURES[name].data_file) and not (args.data and (args.data / file).is_file()):
            raise ValueError(f"{name} needs a DATA_FOLDER that holds {file}")


def main(argv: Sequence[str] | None = None) -> int:
    args = parse(argv)
    options = Options(args.data, args.repeats, args.together, args.quick)
    found, failed = results.load(args.out), False
    for measure in args.only:
        names = [n for n in MEASURES[measure].rows if (n if n in SYSTEMS else "goalq") in args.systems]
        for name, row in take_rows(MEASURES[measure], names, options):
            found.setdefault(measure, {})[name] = row
            failed |= "error" in row
            print(f"{measure}, {name}: {row.get('error', 'done')} ({row['took_seconds']} s)", file=sys.stderr)
            if args.out:
                results.merge(args.out, measure, name, row)
    publish(found, args.chart, args.write)
    return int(failed)


def publish(found: results.Results, chart: Path | None, page: Path | None) -> None:
    if not found:
        print("None of these systems runs any of these measures.", file=sys.stderr)
        return
    print(text := tables.report(found), tables.targets(found), sep="\n\n")
    if page:
        tables.rewrite(page, text)
    if chart:
        from bench.speed.chart import draw

        draw(found, chart)


if __name__ == "__main__":
    # As with Ctrl-C, the servers and workers are then stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("Interrupted. With --out, the rows that had ended are saved.")
