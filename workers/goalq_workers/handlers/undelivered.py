"""The error of a notification's channel."""


class Undelivered(Exception):
    """A notification was not delivered. With `final`, retrying would not help."""

    def __init__(self, cause: str, *, final: bool = False, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.final, self.retry_after = final, retry_after
