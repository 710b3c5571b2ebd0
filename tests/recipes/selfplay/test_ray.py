"""Self-play on a real two-node Ray cluster, which never looks beyond this machine."""

import tempfile
from pathlib import Path

import pytest
from helpers import run_python

pytestmark = pytest.mark.slow

pytest.importorskip("ray")

SCRIPT = """
import os, sys, time
from unittest import mock
import psutil, ray
from bonspiel.envs import InputError
from ray.cluster_utils import Cluster
from bonspiel.storage.arrays import read_arrays
from bonspiel.recipes import alphazero, train

folder = sys.argv[1]
settings = dict(preset="smoke", quiet=True, iterations=3, games=16, workers=2, yardsticks=())
train("tictactoe", "alphazero", out=folder + "/local", **settings)
train("tictactoe", "td", out=folder + "/td-local", **settings)

node = dict(num_cpus=1, num_gpus=0, node_ip_address="127.0.0.1", object_store_memory=80 * 2**20)
cluster = Cluster(initialize_head=True, head_node_args=dict(node, include_dashboard=False))
victim = cluster.add_node(**node)
raylet, node_id, play = victim.all_processes["raylet"][0].process.pid, victim.node_id, alphazero.play_variant

def play_under_fire(jobs, task):
    '''In the second round, the job on the second node takes it down. The other job waits for that.'''
    done = play(jobs, task)
    _, worker = task
    while len(worker.moves.rows) and not os.path.exists(folder + "/killed"):
        if ray.get_runtime_context().get_node_id() == node_id:
            open(folder + "/killed", "w").close()
            psutil.Process(raylet).kill()
            os._exit(1)
        time.sleep(0.05)
    return done

def refusal():
    try:
        train("tictactoe", "alphazero", out=folder + "/refused", ray=cluster.address, **settings)
    except InputError as error:
        return "refused: " + " ".join(str(error).split())

def needs_a_missing_module(jobs, task):
    import not_on_the_nodes

try:
    with mock.patch("ray._private.services.find_node_ids", set):
        print(refusal())
    with mock.patch("ray._private.utils.compute_version_info", lambda: ("1.2.3", "3.0.0")):
        print(refusal())
    alphazero.play_variant = needs_a_missing_module
    print(refusal())
    alphazero.play_variant = play_under_fire
    train("tictactoe", "alphazero", out=folder + "/cluster", ray=cluster.address, **settings)
    train("tictactoe", "td", out=folder + "/td-cluster", ray=cluster.address, **settings)
finally:
    cluster.shutdown()

def are_alike(*runs):
    on_ray, local = (read_arrays(f"{folder}/{run}/agent.safetensors")[0] for run in runs)
    return all((on_ray[name] == local[name]).all() for name in local)

print(os.path.exists(folder + "/killed"), are_alike("cluster", "local"), are_alike("td-cluster", "td-local"))
"""


def test_a_lost_node_changes_nothing_and_each_refusal_names_its_cause():
    with tempfile.TemporaryDirectory() as home:  # a short path, since Ray puts sockets in it
        # Without this file the head asks cloud metadata addresses where it is, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        quiet = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_worker_niceness": "0",  # or other tests starve the workers
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # or the head reports to Ray's makers that they are off
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or 127.0.0.1 is swapped for the outward address
            "RAY_gcs_server_request_timeout_seconds": "10",  # how long a machine looks for a node of its own
        }
        lines = run_python("-c", SCRIPT, home, **quiet).stdout.splitlines()
    no_node, other_version, no_module = (line for line in lines if line.startswith("refused: "))  # Ray prints too
    assert lines[-1] == "True True True"
    assert "not one of its nodes" in no_node and "ray start --address=127.0.0.1" in no_node
    assert "Version mismatch" in other_version and "Ray: 1.2.3 Python: 3.0.0" in other_version
    assert "No module named 'not_on_the_nodes'" in no_module and "Each node needs" in no_module
