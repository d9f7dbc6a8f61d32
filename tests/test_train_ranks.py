"""`train` under torchrun, for real, on loopback."""

import socket
import sys

import numpy as np
import pytest
import torch

from stages.models.networks.checkpoint import Checkpoint
from stages.models.networks.methods import build_network
from stages.shards.stream import Stream
from stages.train import train


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def test_two_gloo_ranks_match_one_process(shell, stored, settings):
    # An odd batch is shared unevenly. SGD, since Adam turns rounding errors into whole steps.
    options = {"steps": 2, "batch_size": 23, "optimiser": "sgd", "rate": 0.001}
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    done = shell(
        "echo $CROPS | torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --master-port $PORT"
        f" -m rgbdcli train - --size small --device cpu {flags}",
        CROPS=stored["crops"].manifest,
        PORT=free_port(),
        GLOO_SOCKET_IFNAME="lo" if sys.platform == "linux" else "lo0",
    )
    assert done.returncode == 0, done.stderr
    begin, *files, _, end = done.stdout.splitlines()
    assert (begin, end) == ("#: begin train", "#: end train")
    assert Stream.of(files).finish().require("crops").files[1:] == stored["crops"].files

    alone = train(stored["crops"], size="small", options=options, settings=settings).finish()
    one, two = Checkpoint.open(alone.files[0]), Checkpoint.open(files[0])
    assert two.curve[0]["loss"] == pytest.approx(one.curve[0]["loss"], rel=1e-3)
    torch.manual_seed(0)
    initial, shared = build_network(one.config, 12).state_dict(), two.read()[0]
    for name, weights in one.read()[0].items():
        learnt = np.linalg.norm(weights - initial[name].numpy())
        assert learnt < 1 or "running" in name or "tracked" in name  # So that is the true start.
        assert np.linalg.norm(shared[name] - weights) <= 0.1 * learnt + 1e-7, name
