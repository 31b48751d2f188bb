import os

import pytest
import torch
from torch import nn

from vodbench import meter
from vodbench.errors import BadInput
from vodbench.hardware import Device
from vodbench.network.macs import count_macs
from vodbench.network.runtime import choose_backend
from vodbench.network.wrapper import Network


class Convolution(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 8, 3, padding=1)

    def forward(self, x):
        return (self.conv(x),)


@pytest.mark.parametrize("backend", ["torch", "onnxruntime", pytest.param("cuda_graph", marks=pytest.mark.gpu)])
def test_each_call_is_charged_the_macs_of_its_shape(backend):
    device = Device(gpu=backend == "cuda_graph")
    network = Network(Convolution(), "net", device, backend=backend)
    for side in (10, 20, 10):
        x = torch.rand(1, 3, side, side, device=device.torch_name)
        with device.in_use(), meter.Stopwatch() as cost:
            (output,) = network(x)
        assert cost.macs == side * side * 3 * 8 * 9
        assert set(cost.stage_ms) == {"net", "other"}
        torch.testing.assert_close(output, network.module(x)[0], atol=1e-3, rtol=0)
    assert network.backend == backend
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_attention_is_counted():
    attention, x = nn.MultiheadAttention(16, 2, batch_first=True).eval(), torch.rand(1, 10, 16)
    with torch.no_grad():
        _, macs = count_macs(lambda: attention(x, x, x, need_weights=False))
    assert macs == 4 * 10 * 16 * 16 + 2 * 10 * 10 * 16


def test_a_compiled_network_that_disagrees_is_not_used(caplog):
    def faulty(module, _):
        module.conv.weight *= 1.05
        return module

    network, x = Network(Convolution(), "net", Device(), backend="onnxruntime", rewrite=faulty), torch.rand(1, 3, 8, 8)

    assert torch.equal(network(x)[0], network.module(x)[0])
    assert network.backend == "torch" and "outputs are off" in caplog.text


def test_a_network_that_cannot_be_exported_still_runs(caplog):
    class Unexportable(nn.Module):
        def forward(self, x):
            return (torch.fft.rfft(x).abs(),)

    network = Network(Unexportable(), "net", Device(), backend="onnxruntime")

    assert network(torch.ones(4))[0].tolist() == [4, 0, 0]
    assert network.backend == "torch" and "does not run" in caplog.text


def test_backends_and_precisions_suit_the_device():
    assert [choose_backend("auto", "fp32", gpu, True) for gpu in (False, True)] == ["onnxruntime", "cuda_graph"]
    assert choose_backend("auto", "bf16", False, True) == "torch"
    for backend, precision in (("auto", "fp16"), ("cuda_graph", "fp32"), ("onnxruntime", "bf16")):
        with pytest.raises(BadInput):
            choose_backend(backend, precision, False, True)
