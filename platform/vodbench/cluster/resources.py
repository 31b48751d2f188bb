"""What the connected cluster has room for."""

import ray


def uses_gpus(wanted: bool | None) -> bool:
    """Unless the user has chosen, whenever the cluster has one."""
    return ray.cluster_resources().get("GPU", 0) >= 1 if wanted is None else wanted


def slots(cores: int, gpu: bool) -> int:
    """How many workers of that size fit on its nodes. Ray waits for ever on a request that none can meet."""
    needs = {"CPU": cores} | ({"GPU": 1} if gpu else {})
    nodes = (node["Resources"] for node in ray.nodes() if node["Alive"])
    return sum(int(min(node.get(name, 0) // amount for name, amount in needs.items())) for node in nodes)
