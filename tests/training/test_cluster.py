"""Real processes. TensorFlow binds every interface, so they get a network of loopback alone."""

import json
import os
import re
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
import trainee

from gnmt_tf.formats import checkpoints

SETTINGS = {"units": 16, "bidirectional_units": 8, "evaluations": 2, "batch_tokens": 200}


class Cluster:
    def __init__(self, namespace, corpus, folder):
        self.enter = [
            "nsenter",
            f"--target={namespace}",
            "--user",
            "--net",
            "--preserve-credentials",
        ]
        self.corpus, self.folder, self.run, self.tasks = corpus, folder, folder / "run", []

    def start(self, strategy, jobs, job, index, steps, killed_at=0):
        config = json.dumps({"cluster": jobs, "task": {"type": job, "index": index}})
        command = [*trainee.COMMAND, "SIGKILL", killed_at, "train", self.corpus, "-o", self.run]
        command += ["--preset", "tiny", "--strategy", strategy, f"--set=steps={steps}"]
        command += [f"--set={key}={value}" for key, value in SETTINGS.items()]
        if strategy == "parameter-server":
            command += ["--set=optimizer=muon", "--set=quantize=0.3", "--set=dropout=0.1"]
        log = self.folder / f"{len(self.tasks)}-{job}.log"
        with log.open("w") as file:
            environment = os.environ | {"TF_CONFIG": config}
            task = subprocess.Popen([*self.enter, *map(str, command)], env=environment, stderr=file)
        task.log = log.read_text
        self.tasks.append(task)
        return task

    def step(self):
        path = self.run / "checkpoint.npz"
        return checkpoints.load(path).notes["position"]["step"] if path.exists() else 0

    def reach(self, step, chief):
        deadline = time.monotonic() + 300
        while self.step() < step:
            assert chief.poll() is None, chief.log()
            assert time.monotonic() < deadline, chief.log()
            time.sleep(0.02)

    def losses(self):
        return [
            json.loads(line)["loss"] for line in (self.run / "log.jsonl").read_text().splitlines()
        ]


@pytest.fixture
def cluster(toy_corpus, tmp_path):
    if not all(map(shutil.which, ["unshare", "nsenter", "ip"])):
        pytest.skip("needs util-linux and iproute2")
    command = [
        "unshare",
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        "ip link set lo up && echo && cat",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system allows no network namespace")
        yield (cluster := Cluster(holder.pid, toy_corpus, tmp_path))
        for task in cluster.tasks:
            task.kill()
            task.wait()


def test_synchronous_workers_resume_after_one_is_killed_and_match_one_process(cluster):
    jobs = {"worker": ["localhost:7001", "localhost:7002"]}
    chief, other = (cluster.start("multi-worker", jobs, "worker", i, 60) for i in range(2))
    cluster.reach(5, chief)
    other.kill()
    assert chief.wait(300) == 1
    assert chief.log().endswith("lost another task: start the command again to resume\n"), (
        chief.log()
    )
    assert cluster.step() < 60

    tasks = [cluster.start("multi-worker", jobs, "worker", i, 60) for i in range(2)]
    assert [task.wait(300) for task in tasks] == [0, 0], [task.log() for task in tasks]
    assert all(re.search(r"resuming from step [1-9]", task.log()) for task in tasks)
    together = checkpoints.load(cluster.run / "checkpoint.npz").arrays
    shutil.rmtree(cluster.run)
    assert cluster.start("auto", {}, "alone", 0, 60).wait(300) == 0
    alone = checkpoints.load(cluster.run / "checkpoint.npz").arrays
    np.testing.assert_allclose(together["softmax/bias"], alone["softmax/bias"], atol=2e-3)


def test_parameter_servers_outlast_a_killed_worker_and_a_killed_chief(cluster):
    jobs = {"chief": ["localhost:7000"], "ps": ["localhost:7001"]}
    jobs["worker"] = ["localhost:7002", "localhost:7003"]

    def start(job, index=0, **options):
        return cluster.start("parameter-server", jobs, job, index, 60, **options)

    _, _, worker, chief = (
        start("ps"),
        start("worker"),
        start("worker", 1),
        start("chief", killed_at=20),
    )
    cluster.reach(5, chief)
    worker.kill()
    assert chief.wait(300) == -signal.SIGKILL, chief.log()
    assert cluster.step() == 19

    start("worker", 1)
    chief = start("chief")
    assert chief.wait(300) == 0, chief.log()
    assert "resuming from step 19" in chief.log()
    assert cluster.step() == 60
    assert cluster.losses()[-1] < cluster.losses()[0]
