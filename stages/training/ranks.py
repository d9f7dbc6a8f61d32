"""Training as several processes under `torchrun`, with the result of one on the same batches.

Each rank takes every n-th sample of a batch. Batch norm and dropout are replaced by versions
that behave as if they saw the whole batch, on CPUs too, where torch's SyncBatchNorm cannot run.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn import functional

from stages.errors import RgbdError, UsageError
from stages.models.networks.devices import torch_device
from stages.training.launch import launched

# The other ranks wait while the first reads its input, which lasts as long as the stages before.
_PATIENCE = timedelta(hours=24)


@dataclass(frozen=True)
class Ranks:
    """This process's place among those that train together. Alone, it is rank 0 of 1."""

    device: torch.device
    rank: int = 0
    count: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the rank that reads the input, writes files and speaks."""
        return self.rank == 0

    def total(self, values: Tensor) -> Tensor:
        """The sum over all ranks, in place."""
        if self.count > 1:
            with _contact():
                distributed.all_reduce(values)
        return values

    def share(self, value: Any) -> Any:
        """The leader's JSON value, on every rank."""
        if self.count == 1:
            return value
        text = list(json.dumps(value).encode()) if self.leads else []
        size = int(self.total(torch.tensor(len(text), device=self.device)))
        codes = torch.tensor(text or [0] * size, dtype=torch.uint8, device=self.device)
        return json.loads(bytes(self.total(codes).tolist()))

    def spread(self, network: nn.Module, batch_size: int) -> nn.Module:
        """The module to train through. The network's own layers change, but not its weights."""
        if self.count == 1:
            return network
        if batch_size < self.count:
            raise UsageError(f"a batch of {batch_size} cannot be shared by {self.count} ranks")
        for parent in list(network.modules()):
            for name, layer in parent.named_children():
                if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                    setattr(parent, name, _WholeBatchNorm(layer))
                elif isinstance(layer, nn.Dropout):
                    setattr(parent, name, _WholeBatchDropout(layer.p, self, batch_size))
        gpus = [self.device.index] if self.device.type == "cuda" else None
        return nn.parallel.DistributedDataParallel(network, gpus)


@contextmanager
def joined(device: str) -> Iterator[Ranks]:
    """Join the other ranks if `torchrun` started this process, each on a GPU of its own."""
    rank, count = launched()
    chosen = torch_device(device)
    if count > 1 and chosen.type == "cuda":
        if ":" in device:
            raise UsageError('under torchrun each rank takes its own GPU: give `device="cuda"`')
        chosen = torch_device(f"cuda:{os.environ['LOCAL_RANK']}")
    if chosen.type == "cuda":
        torch.cuda.set_device(chosen)
    if count == 1 or distributed.is_initialized():
        yield Ranks(chosen, rank, count)
        return
    with _contact():
        backend = "nccl" if chosen.type == "cuda" else "gloo"
        distributed.init_process_group(backend, timeout=_PATIENCE)
    yield Ranks(chosen, rank, count)
    distributed.destroy_process_group()


@contextmanager
def _contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RgbdError("lost contact with another rank; its own message says why") from error


class _Total(torch.autograd.Function):
    """The sum over all ranks, whose gradient is the sum of theirs."""

    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        values = values.clone(memory_format=torch.contiguous_format)
        with _contact():
            distributed.all_reduce(values)
        return values

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return _Total.forward(context, gradient)


class _WholeBatchNorm(nn.BatchNorm1d):
    """Batch norm of any number of axes, by the statistics of all ranks' samples."""

    def __init__(self, layer: nn.BatchNorm1d | nn.BatchNorm2d) -> None:
        super().__init__(layer.num_features, layer.eps, layer.momentum)
        for name, tensor in (*layer.named_parameters(), *layer.named_buffers()):
            setattr(self, name, tensor)
        self.train(layer.training)

    def forward(self, values: Tensor) -> Tensor:
        means, variances, batches = self.running_mean, self.running_var, self.num_batches_tracked
        assert means is not None and variances is not None and batches is not None
        if not self.training:
            return functional.batch_norm(values, means, variances, self.weight, self.bias)
        axes, shape = [0, *range(2, values.ndim)], [-1] + [1] * (values.ndim - 2)
        exact = values.float()
        own_variance, own_mean = (one.double() for one in torch.var_mean(exact, axes, correction=0))
        moments = torch.stack([torch.ones_like(own_mean), own_mean, own_variance + own_mean**2])
        count, total, squares = _Total.apply(moments * (values.numel() // self.num_features))
        mean = total / count
        variance = squares / count - mean**2
        with torch.no_grad():
            means.lerp_(mean.float(), self.momentum or 0)
            variances.lerp_((variance * count / (count - 1)).float(), self.momentum or 0)
            batches += 1
        gain = self.weight * (variance.float() + self.eps).rsqrt()
        normal = (exact - mean.float().reshape(shape)) * gain.reshape(shape)
        return (normal + self.bias.reshape(shape)).to(values.dtype)


class _WholeBatchDropout(nn.Dropout):
    """Draws the whole batch's mask, and applies this rank's rows of it."""

    def __init__(self, share: float, ranks: Ranks, batch_size: int) -> None:
        super().__init__(share)
        self._rows, self._batch_size = slice(ranks.rank, None, ranks.count), batch_size

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        mask = super().forward(values.new_ones(self._batch_size, *values.shape[1:]))
        return values * mask[self._rows]
