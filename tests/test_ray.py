"""Self-play on a real two-node Ray cluster, which never looks beyond this machine."""

import tempfile
from pathlib import Path

import pytest
from helpers import run_python

pytest.importorskip("ray")

SCRIPT = """
import sys, threading, time
import psutil
from ray.cluster_utils import Cluster
from bonspiel.agents.storage import read_arrays
from bonspiel.recipes import alphazero, train

folder = sys.argv[1]
node = dict(num_cpus=1, num_gpus=0, node_ip_address="127.0.0.1", object_store_memory=80 * 2**20)
cluster = Cluster(initialize_head=True, head_node_args=dict(node, include_dashboard=False))
victim = cluster.add_node(**node)
killed = []

def kill_the_second_node_while_it_plays():
    raylet = psutil.Process(victim.all_processes["raylet"][0].process.pid)
    while not any("_on_one_core" in " ".join(child.cmdline()) for child in raylet.children()):
        time.sleep(0.005)
    cluster.remove_node(victim, allow_graceful=False)
    killed.append(True)

iterate, killer = alphazero.AlphaZero.iterate, threading.Thread(target=kill_the_second_node_while_it_plays, daemon=True)

def iterate_under_fire(trainer, progress):
    if trainer.settings.ray and progress > 0 and not killer.ident:
        killer.start()
    return iterate(trainer, progress)

alphazero.AlphaZero.iterate = iterate_under_fire
settings = dict(preset="smoke", quiet=True, iterations=6, games=64, workers=2, yardsticks=())
try:
    train("tictactoe", "alphazero", out=folder + "/ray", ray=cluster.address, **settings)
finally:
    cluster.shutdown()
train("tictactoe", "alphazero", out=folder + "/local", **settings)
on_ray, local = (read_arrays(f"{folder}/{name}/agent.safetensors")[0] for name in ("ray", "local"))
print(killed, all((on_ray[name] == local[name]).all() for name in local))
"""


def test_a_lost_node_changes_nothing():
    with tempfile.TemporaryDirectory() as home:  # a short path, since Ray puts sockets in it
        # Without this file the head asks cloud metadata addresses where it is, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        # The last setting keeps Ray from swapping 127.0.0.1 for the machine's outward address.
        quiet = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        assert run_python("-c", SCRIPT, home, **quiet).stdout.splitlines()[-1] == "[True] True"
