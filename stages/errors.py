"""Errors whose message is written for the user.

A message names an argument in backticks, as `depth_scale` or `crop="box"`. The command line shows
that as its flag.
"""

from collections.abc import Collection


class RgbdError(Exception):
    """The work cannot be done; the message says why and what to do."""


class UsageError(RgbdError):
    """The options or arguments are wrong, whatever the data holds."""


class CaptureError(RgbdError):
    """One capture, or one of its modalities, cannot be used. Its row keeps the message."""


class ShardError(RgbdError):
    """Stored shards are missing, damaged, incomplete or of the wrong kind."""


class UpstreamError(RgbdError):
    """An earlier stage failed. The message starts with its name."""


class ModelError(RgbdError):
    """A model or the device to run it on is not available."""


def require_choice(argument: str, value: object, choices: Collection[object]) -> None:
    """Raise UsageError unless an argument's value is one of its choices."""
    if value not in choices:
        listed = ", ".join(map(str, choices))
        raise UsageError(f"`{argument}` must be one of {listed}, not {value!r}")
