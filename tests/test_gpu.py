import pytest
import yaml

from factories import write_yaml
from vodbench import api
from vodbench.experiment import DEMO


@pytest.mark.gpu
def test_every_method_gives_the_cpus_ap(scenes, tmp_path):
    demo = yaml.safe_load(DEMO.read_text())
    methods = [entry | ({"interval": 4} if "interval" in entry else {}) for entry in demo["methods"]]
    experiment = write_yaml(tmp_path / "e.yaml", datasets=[str(scenes)], methods=methods)

    cpu, gpu = (
        api.run(experiment, out=tmp_path / device, workers=0, device=device).leaderboard.to_pandas().set_index("config")
        for device in ("cpu", "gpu")
    )

    assert (cpu.ap - gpu.ap).abs().max() < 0.003 and set(cpu.hardware).isdisjoint(gpu.hardware)
