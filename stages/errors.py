"""Errors whose message is written for the user."""


class RgbdError(Exception):
    """The work cannot be done; the message says why and what to do."""


class UsageError(RgbdError):
    """The options or arguments are wrong, whatever the data holds."""


class CaptureError(RgbdError):
    """One capture, or one of its modalities, cannot be used. Its row keeps the message."""


class ShardError(RgbdError):
    """Stored shards are missing, damaged, incomplete or of the wrong kind."""


class ModelError(RgbdError):
    """A model or the device to run it on is not available."""
