from goalq.tools.context import Call
from goalq.tools.toolbox import Toolbox
from goalq_workers.tools.invoke import Invoker


class MemoryFiles(dict):
    def save(self, name, data, content_type):
        self[name] = (data, content_type)

    def load(self, name):
        return self[name][0]


def invoke(tool, args=None, *, hooks=(), timeout=30, files=None, as_written=False):
    call = Call("g1", "s1", tool.name, {"customer": 7}, "key", MemoryFiles() if files is None else files)
    args = args if as_written else tool.canonical(args or {})
    return Invoker(Toolbox.of(tool, *hooks)).invoke(tool, args, call, timeout)
