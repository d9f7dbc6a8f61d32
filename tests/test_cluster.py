"""`--scheduler`, against a real Dask scheduler and two workers on loopback."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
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
    """The scheduler and the two worker processes, named 0 and 1, which run in another folder."""
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local:
        command = [sys.executable, "-m", "dask", "worker", local.scheduler_address, "--no-nanny"]
        command += ["--nthreads=1", "--host=127.0.0.1", "--no-dashboard"]
        workers = [subprocess.Popen([*command, f"--name={n}"], cwd=tmp_path) for n in range(2)]
        try:
            local.wait_for_workers(2, timeout=120)
            yield local.scheduler, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_two_workers_give_the_local_rows_though_one_is_killed(
    cluster, rendered, stored, settings, monkeypatch
):
    scheduler, workers = cluster
    monkeypatch.setattr("stages.preprocess.MAX_ROWS", 2)
    remote = replace(settings, scheduler=scheduler.address)
    crops = align(preprocess("folder", rendered, settings=remote), settings=remote)
    embeddings = extract(crops, model="baseline", settings=remote)
    doomed = next(one for one in scheduler.workers.values() if str(one.name) == "0")
    workers[0].send_signal(signal.SIGSTOP)  # So it keeps the first work that it is given.
    with ThreadPoolExecutor() as pool:
        finished = pool.submit(embeddings.finish)
        while not doomed.processing:
            assert not wait([finished], timeout=0.05).done, finished.result()
        workers[0].kill()
    rows, local = finished.result().require("embeddings").read(), stored["embeddings"].read()
    assert rows.keys() == local.keys()
    for name in local:
        if local[name].dtype == float:  # Numba's fresh and cached code may differ in the last bit.
            np.testing.assert_allclose(rows[name], local[name], rtol=1e-9, err_msg=name)
        else:
            np.testing.assert_array_equal(rows[name], local[name], err_msg=name)


def test_a_wrong_address_is_a_clear_error(stored, settings):
    with pytest.raises(RgbdError, match="cannot reach"):
        align(stored["frames"], settings=replace(settings, scheduler="nonsense://")).finish()
