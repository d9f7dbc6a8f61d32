"""What frozen backbones make of the training samples: computed once, and kept in the work folder.

Runs that differ only above the backbones share these shards. No set lists them, so `clean`
removes them.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial

import numpy as np
import torch

from stages.core.hashing import digest
from stages.core.parallel import map_ordered
from stages.core.table import Table, concatenate
from stages.models.networks.devices import half_precision, moved, staged
from stages.models.networks.network import Network
from stages.settings import Settings
from stages.shards.file import Facts, Header
from stages.shards.provenance import Step
from stages.shards.store import folder_for, load_or_write
from stages.training.augmentation import Augmentation
from stages.training.job import VERSION, Job
from stages.training.journal import Countdown
from stages.training.samples import FixedSamples, Samples, in_order, spool

log = logging.getLogger(__name__)

_SHARD_SAMPLES = 128
_BATCH = {"cpu": 16, "cuda": 64}


def frozen_features(
    job: Job,
    network: Network,
    samples: Samples,
    rows: np.ndarray,
    augmentation: Augmentation,
    settings: Settings,
) -> FixedSamples:
    """`network.encode` of the first epoch's samples, which `augmentation` makes of `rows`."""
    device = next(network.parameters()).device
    state = network.trunks.eval().state_dict().values()
    options = {"config": network.config.encoding(), "augmentation": asdict(augmentation)}
    weights = {"backbones": digest(*(one.cpu().numpy().tobytes() for one in state))}
    step = Step(
        "features",
        VERSION,
        options | {"precision": job.precision},
        job.template | weights,
        job.seed,
    )
    history = (*job.crops.history, step)
    keys = np.repeat(job.labels["key"][rows], augmentation.factor)
    countdown = Countdown(len(keys))
    # Workers cut their batches side by side, and take turns where torch has the whole device.
    alone = device.type == "cpu" and torch.get_num_threads() == 1
    workers, turn = settings.workers, nullcontext() if alone else threading.Lock()

    @torch.no_grad()
    def encode(indices: np.ndarray) -> Table:
        inputs = staged(samples.batch(indices, 0), device)
        with turn, half_precision(device):
            encoded = network.encode(moved(inputs, device))
        return {str(n): one.half().cpu().numpy() for n, one in enumerate(encoded)}

    def make(indices: np.ndarray) -> tuple[Table, Facts]:
        batches = (indices[part] for part in in_order(len(indices), _BATCH[device.type]))
        tables = map_ordered(encode, batches, workers)
        return concatenate(list(tables)), {"rows": len(indices)}

    def pieces() -> Iterator[Table]:
        whole_captures = max(_SHARD_SAMPLES // augmentation.factor, 1) * augmentation.factor
        for indices in in_order(len(keys), whole_captures):
            header = Header("features", job.dataset, history, digest(keys[indices].tolist()))
            yield load_or_write(settings.work, header, partial(make, indices)).read()
            if left := countdown.due(indices[-1] + 1):
                log.info("features of sample %s", left)

    folder = folder_for(settings.work, Header("features", job.dataset, history, ""))
    return FixedSamples(list(spool(pieces(), folder).values()), samples.labels)
