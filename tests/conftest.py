import os
from pathlib import Path

import pytest

import vodbench  # noqa: F401 (turns telemetry off before any test imports ONNX Runtime)

os.environ["OMP_WAIT_POLICY"] = "passive"  # idle threads would spin on the cores that other tests need

CHECKOUT = Path(__file__).parent.parent


@pytest.fixture(scope="session", autouse=True)
def own_folders(tmp_path_factory):
    """Keeps the tests away from the user's Ray head, from any cluster that the shell points to, and from AWS."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setenv("RAY_worker_niceness", "0")  # or the tests that run beside a Ray starve its workers
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        for name in ("RAY_ADDRESS", "RAY_AUTH_MODE", "RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def real_data():
    path = Path(os.environ.get("VODBENCH_TEST_DATA", CHECKOUT.parent / "shared" / "data"))
    if not path.is_dir():
        pytest.skip("no research data; set VODBENCH_TEST_DATA")
    return path.resolve()


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """Rendered scenes in UA-DETRAC's layout: three to train on and two to test on."""
    from vodbench.datasets.renderer import render_scene

    root = tmp_path_factory.mktemp("scenes")
    for number in range(3):
        render_scene(root, "train", number, 4)
    for number in range(2):
        render_scene(root, "test", number, 9)
    return root


@pytest.fixture(scope="session")
def coco_checkpoint(tmp_path_factory):
    """A state dict in the form of effdet's COCO weights: the shipped network with a 90-class head."""
    import torch

    from vodbench.files import SHIPPED
    from vodbench.weights import load_weights

    state = {name: tensor.float() for name, tensor in load_weights(SHIPPED / "demo_detector.safetensors")[0].items()}
    for name, rest in (("weight", 0.0), ("bias", -12.0)):
        vehicle = state[f"class_net.predict.conv_pw.{name}"]
        head = torch.full((9, 90, *vehicle.shape[1:]), rest)
        head[:, 2] = vehicle  # car
        head[:, 7] = vehicle - float(name == "bias")  # truck, on the same spots but less sure
        state[f"class_net.predict.conv_pw.{name}"] = head.flatten(0, 1)
    path = tmp_path_factory.mktemp("coco") / "tf_efficientdet_d0.pth"
    torch.save(state, path)
    return path


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no CUDA device")
