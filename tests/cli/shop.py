"""Tools for the commands' tests. They leave their traces in the current folder."""

import subprocess
import sys
import time
from pathlib import Path

import goalq

clerk = goalq.Agent(name="clerk", tools=("price",), queue="clerks")


@goalq.tool(effect="read")
def price(item: str) -> float:
    """Look up an item's price."""
    return {"tea": 4.5, "茶": 4.5}.get(item, 3.0)


@goalq.tool(effect="read")
def echo(text: str) -> str:
    """Say it back, noisily."""
    print("a tool's chatter")
    return text


@goalq.tool(effect="read")
def noisy_child() -> None:
    """Start a process that prints."""
    subprocess.run([sys.executable, "-S", "-c", "print('child chatter')"], check=True)


@goalq.tool(effect="read")
def torn() -> dict:
    """Text that was cut in the middle of an emoji."""
    return {"\ud83d": "\ud83d"}


@goalq.tool(effect="read")
def whose() -> dict:
    """The goal's metadata."""
    return dict(goalq.current_call().metadata)


@goalq.tool(effect="read", retries=0)
def stock() -> int:
    """Fails until the file `mended` exists."""
    if not Path("mended").exists():
        raise RuntimeError("the warehouse is offline\x1b[2J")
    return 7


@goalq.tool(approval=True)
def refund(amount: int) -> str:
    """Pay money back."""
    goalq.save_artifact("receipt.bin", b"\xff" + str(amount).encode())
    return f"refunded {amount}"


@goalq.tool(effect="read")
def hold() -> str:
    """Runs until the file `release` exists."""
    with Path("holding").open("a") as calls:
        calls.write("call\n")
    while not Path("release").exists():
        time.sleep(0.02)
    return "released"
