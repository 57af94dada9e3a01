import os
import pty
import subprocess
import sys
import threading
from pathlib import Path

from goalq.testing import ScriptedModel
from tests.files.samples import workbook


def test_a_file_is_attached_and_a_terminal_shows_the_answer_as_it_comes(store, use_model):
    seen = threading.Event()

    def reply(request):
        yield f"Tea\x1b[2J is listed: {'绿茶,4.5' in request.text}"
        assert seen.wait(60)
        yield "."

    Path("价格.csv").write_bytes("商品,价格\r\n绿茶,4.5\r\n".encode("utf-16"))
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "goalq_api", "run", "Check", "--strategy", "react", "--file", "价格.csv"]
    with ScriptedModel(reply) as model:
        use_model(model)
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": terminal}
        with subprocess.Popen(command, env=os.environ | {"TERM": "xterm"}, **streams) as process:
            os.close(terminal)
            shown = b""
            while rb"Tea\x1b[2J is listed: True" not in shown:
                shown += os.read(screen, 4096)
            seen.set()
            assert process.communicate(timeout=60)[0].count(b"is listed: True.") == 1
    os.close(screen)


def test_read_options_are_given_and_what_was_not_read_is_reported(goalq, store):
    Path("a.xlsx").write_bytes(workbook(May=[[1]], June=[[2]]))
    submitted = goalq("submit", "Check", "--file", "a.xlsx", "--read-option", "sheet=May")
    assert "a.xlsx: These sheets were not read: 'June'." in goalq("show", submitted.out.strip()).out
    refused = goalq("submit", "Check", "--file", "a.xlsx", "--read-option", "encoding=gkb")
    assert (refused.status, "encoding should be an encoding" in refused.err) == (2, True)


def test_a_missing_file_is_named(goalq, store):
    ran = goalq("submit", "Check", "--file", "absent.pdf")
    assert (ran.status, "'absent.pdf': No such file" in ran.err) == (2, True)
