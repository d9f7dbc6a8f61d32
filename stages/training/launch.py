"""Whether `torchrun` started this process. The command line asks before it imports torch."""

import os


def launched() -> tuple[int, int]:
    """This process's rank, and the number of ranks: (0, 1) unless `torchrun` says otherwise."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return 0, 1
    return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
