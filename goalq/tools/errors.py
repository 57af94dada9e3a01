"""What can go wrong with a tool call, sorted by what is known of its effect."""

from goalq.errors import SetupError, ToolError

_MAX_REFUSAL_LENGTH = 4000


class BadTool(SetupError):
    """A tool or a hook is defined in a way that goalq cannot use."""


class BadArguments(ToolError, ValueError):
    """The arguments do not fit the tool, which did not run."""

    code = "bad_arguments"


class NothingHappened(ToolError):
    """Raise this in a tool that failed before it had any effect: even an unsafe call may then be repeated."""


class ToolRefused(NothingHappened):
    """The tool returned a value that its `failed=` takes for a refusal."""

    code = "tool_refused"

    def __init__(self, tool: str, result: str) -> None:
        cut = "..." if len(result) > _MAX_REFUSAL_LENGTH else ""
        super().__init__(f"Tool {tool!r} refused, and did nothing: {result[:_MAX_REFUSAL_LENGTH]}{cut}")


class ToolRaised(ToolError):
    """The tool, or a hook after it, raised. It may have had some of its effect."""


class ToolTimedOut(ToolError):
    """The tool did not return in time. It may have had its effect, or have it yet."""

    code = "tool_timeout"


class OutcomeUnknown(ToolError):
    """The call was sent and no answer came, so nobody knows whether it had its effect."""

    code = "unknown_outcome"
