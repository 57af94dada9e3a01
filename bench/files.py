"""CPU time and memory of reading each kind of file, at a usual size and at ten times that.

    python -m bench.files [ROWS]

Each file is read in a process of its own, under a cap of 2 GB.
"""

import io
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from multiprocessing import get_context
from pathlib import Path

from goalq.errors import LimitExceeded
from goalq.files.tables import read_table
from goalq.files.text import read_file
from tests.files.samples import docx, edited, paragraph, pdf, workbook

MEMORY_CAP = 2 * 10**9


def samples(count: int) -> dict[str, bytes]:
    first = date(2024, 1, 1)
    rows = [[f"{n:07}", f"Customer {n}", n * 1.25, n % 90, first + timedelta(n % 365)] for n in range(count)]
    rows.insert(0, ["id", "name", "amount", "quantity", "due"])
    text = io.StringIO()
    text.writelines(",".join(map(str, row)) + "\n" for row in rows)
    return {
        "rows.csv": text.getvalue().encode(),
        "rows.xlsx": workbook(Rows=rows),
        "text.docx": docx("".join(paragraph(f"Clause {n} says little. " * 8) for n in range(count // 5))),
        "text.pdf": pdf(*["Some words. " * 200] * max(count // 200, 1)),
    }


def peak_megabytes() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def read(name: str, data: bytes) -> None:
    if name.startswith("rows"):
        read_table(name, data).records()
    else:
        read_file(name, data, "")


def measure(name: str, data: bytes, warm_up: bytes) -> str:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    read(name, warm_up)
    before, start, outcome = peak_megabytes(), time.process_time(), "read"
    try:
        read(name, data)
    except LimitExceeded:
        outcome = "refused"
    return f"{outcome} in {time.process_time() - start:.2f} s, with {peak_megabytes() - before:.0f} MB more"


def main(count: int) -> None:
    tiny, padding = samples(10), b" " * 200_000_000
    too_large = {
        name: edited(tiny[name], part, lambda xml: xml + padding)
        for name, part in (("rows.xlsx", "xl/worksheets/sheet1.xml"), ("text.docx", "word/document.xml"))
    }
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for size, files in (("usual", samples(count)), ("x10", samples(10 * count)), ("200 MB", too_large)):
            for name, data in files.items():
                print(
                    f"{name} {size} ({len(data):,} bytes):",
                    pool.submit(measure, name, data, tiny[name]).result(),
                )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
