from contextlib import nullcontext

import pytest
import torch
import yaml

from factories import random_rcnn, read, write_yaml
from second_device import second_device
from vodbench import api
from vodbench.detectors.kinds import TorchvisionSettings
from vodbench.detectors.model import ModelDetector
from vodbench.experiment import DEMO
from vodbench.hardware import Device

GPUS = [pytest.param(nullcontext, marks=pytest.mark.gpu, id="real"), pytest.param(second_device, id="pretended")]


@pytest.mark.parametrize("gpu", GPUS)
def test_every_method_gives_the_cpus_ap(scenes, tmp_path, caplog, gpu):
    methods = yaml.safe_load(DEMO.read_text())["methods"][1:]
    methods.append({"method": "per_frame", "detector": "demo_heavy", "rescore": "tubes"})
    methods = [entry | ({"interval": 4} if "interval" in entry else {}) for entry in methods]
    datasets = [{"path": str(scenes), "videos": ["*0"], "max_frames": 5}]
    experiment = write_yaml(tmp_path / "e.yaml", datasets=datasets, methods=methods, pictures="none")

    def rows(device):
        done = api.run(experiment, out=tmp_path / device, workers=0, device=device)
        assert not done.failures, done.failures[0].cause
        return done.leaderboard.to_pandas().set_index("config")

    on_cpu = rows("cpu")
    with gpu():
        on_gpu = rows("gpu")

    assert (on_cpu.ap - on_gpu.ap).abs().max() < 0.003 and set(on_cpu.hardware).isdisjoint(on_gpu.hardware)
    assert on_gpu.gmacs.to_dict() == pytest.approx(on_cpu.gmacs.to_dict(), rel=0.05)
    assert "plain torch instead" not in caplog.text


def test_the_pretended_gpu_refuses_what_a_real_one_does():
    with second_device():
        here, there = torch.ones(2), torch.nn.Linear(2, 2).to("cuda")(torch.ones(2, device="cuda")).detach()
        assert (here + there.cpu()).numpy().shape == (2,)
        with pytest.raises(RuntimeError, match="both devices"):
            torch.cat([here, there])
        with pytest.raises(TypeError, match="taken as an array"):
            there[:1].numpy()


@pytest.mark.parametrize("gpu", GPUS)
def test_faster_rcnn_gives_the_cpus_scores(scenes, tmp_path, gpu):
    settings = TorchvisionSettings(weights=str(random_rcnn(tmp_path)), size="128x72", backend="torch")
    pixels = read(scenes).videos[0].frame(0).pixels

    def scores(device):
        with device.in_use():
            return ModelDetector(settings.load(device), ["vehicle"]).detect_image(pixels).scores

    on_cpu = scores(Device())
    with gpu():
        assert len(on_cpu) > 10 and scores(Device(gpu=True))[:10] == pytest.approx(on_cpu[:10], abs=1e-3)
