"""What the connected cluster has room for."""

from typing import Any

import ray


def uses_gpus(wanted: bool | None) -> bool:
    """Unless the user has chosen, whenever the cluster has one."""
    return ray.cluster_resources().get("GPU", 0) >= 1 if wanted is None else wanted


def slots(cores: int, gpu: bool) -> int:
    """How many workers of that size fit on its nodes. Ray waits for ever on a request that none can meet."""
    return sum(_slots_on(node, cores, gpu) for node in ray.nodes())


def nodes_with_room(cores: int, gpu: bool) -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if _slots_on(node, cores, gpu)]


def _slots_on(node: dict[str, Any], cores: int, gpu: bool) -> int:
    needs = {"CPU": cores} | ({"GPU": 1} if gpu else {})
    return node["Alive"] * int(min(node["Resources"].get(name, 0) // amount for name, amount in needs.items()))
