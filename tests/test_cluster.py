"""`--scheduler`, against a real Dask scheduler and two workers on loopback."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from stages.align import align
from stages.errors import RgbdError
from stages.extract import extract
from stages.preprocess import preprocess

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address and the two worker processes, which run in another folder."""
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local:
        command = [sys.executable, "-m", "dask", "worker", local.scheduler_address, "--no-nanny"]
        command += ["--nthreads=1", "--host=127.0.0.1", "--no-dashboard"]
        workers = [subprocess.Popen(command, cwd=tmp_path) for _ in range(2)]
        try:
            local.wait_for_workers(2, timeout=120)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_two_workers_give_the_local_rows_though_one_is_killed(
    cluster, rendered, stored, settings, monkeypatch
):
    address, workers = cluster
    monkeypatch.setattr("stages.preprocess.MAX_ROWS", 2)
    remote = replace(settings, scheduler=address)
    crops = align(preprocess("folder", rendered, settings=remote), settings=remote)
    embeddings = extract(crops, model="baseline", settings=remote)
    next(iter(embeddings))
    workers[0].kill()
    assert len(list(settings.work.glob("extract/*/*.h5"))) < 30
    rows, local = embeddings.finish().require("embeddings").read(), stored["embeddings"].read()
    assert rows.keys() == local.keys()
    for name in local:
        np.testing.assert_array_equal(rows[name], local[name], err_msg=name)


def test_a_wrong_address_is_a_clear_error(stored, settings):
    with pytest.raises(RgbdError, match="cannot reach"):
        align(stored["frames"], settings=replace(settings, scheduler="nonsense://")).finish()
