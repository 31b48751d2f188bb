import numpy as np
import pytest
import torch
from scipy.interpolate import RBFInterpolator
from torch.nn.functional import interpolate

from factories import Scripted, boxes, read
from vodbench import meter
from vodbench.boxes import area, xywh_to_xyxy
from vodbench.frame import Frame
from vodbench.methods.salisa import Salisa
from vodbench.methods.salisa.attention import attention_field
from vodbench.methods.salisa.field import jacobian, source_of_boxes, warp_pixels, warped_boxes
from vodbench.methods.salisa.saliency import saliency_map
from vodbench.methods.salisa.sampler import Sampler, learned_field
from vodbench.methods.salisa.spline import control_points, spline_basis
from vodbench.methods.salisa.warp import Warp, working_size
from vodbench.training.material import Material
from vodbench.training.parts.salisa import SalisaStep

SIZE = (960, 540)
SCALE = np.tile(SIZE, 2)


@pytest.fixture(params=["learned", "attention"])
def field_for(request):
    return learned_field(Salisa.weights) if request.param == "learned" else attention_field


def scattered(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 12)
    return xywh_to_xyxy(np.column_stack([rng.uniform(0, (860, 440), (count, 2)), rng.uniform(12, 100, (count, 2))]))


def normalised(xyxy):
    return torch.from_numpy(2 * xyxy / SCALE - 1)


class FindsWhite:
    """A light detector that boxes the white pixels, and notes what it was shown."""

    def __init__(self):
        self.shown = []

    def input_size(self, width, height):
        return width // 2, height // 2

    def detect(self, frame):
        return self.detect_image(frame.pixels)

    def detect_image(self, image):
        rows, columns = np.nonzero(image[..., 0] > 127)
        self.shown.append(boxes((columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)))
        return self.shown[-1]


def painted(index, xyxy):
    image = np.zeros((540, 960, 3), np.uint8)
    image[xyxy[1] : xyxy[3], xyxy[0] : xyxy[2]] = 255
    return Frame.of_pixels(index, image)


def test_the_spline_is_scipys_and_passes_through_its_control_points():
    rng = np.random.default_rng(0)
    controls, values, points = control_points(), rng.normal(0, 0.1, (256, 2)), rng.uniform(-1, 1, (500, 2))
    reference = RBFInterpolator(controls.numpy(), values, kernel="thin_plate_spline")

    assert spline_basis(torch.from_numpy(points)).numpy() @ values == pytest.approx(reference(points), abs=1e-8)
    assert spline_basis(controls).numpy() @ values == pytest.approx(values, abs=1e-8)


def test_affine_targets_give_an_affine_map_to_a_thousandth_of_a_pixel_in_float32():
    points, affine = torch.rand(500, 2, dtype=torch.float64) * 2 - 1, torch.tensor([[0.9, 0.2], [-0.1, 1.1]])
    mapped = spline_basis(points).float() @ (control_points().float() @ affine + 0.05)
    assert (mapped - (points.float() @ affine + 0.05)).abs().max() * 480 < 2e-3


def test_the_map_ranks_small_boxes_above_large_ones_and_gives_each_a_cell():
    xyxy = np.array([[300, 150, 350, 200], [0, 0, 480, 270], [959.5, 539.5, 959.6, 539.6]])  # 0.48%, 25% and a speck

    saliency = saliency_map(xyxy, *SIZE, alpha=0.005)

    assert [saliency[41, 43], saliency[10, 10], saliency[127, 127], saliency[100, 100]] == [1, 0.5, 1, 0]
    assert saliency_map(xyxy, *SIZE, alpha=0.004)[41, 43] == 0.5


def test_an_empty_map_and_an_untrained_sampler_give_the_identity(field_for):
    assert field_for(np.zeros((128, 128))).abs().max() < 1e-6
    assert Sampler()(torch.rand(2, 128, 128))[0].abs().max() < 1e-5


def test_no_displacement_is_a_bilinear_resize_and_at_full_size_the_frame_itself(scenes):
    pixels, still = read(scenes).videos[0].frame(0).pixels, torch.zeros(2, 64, 64)
    resized = interpolate(torch.tensor(pixels).permute(2, 0, 1)[None].float(), (360, 640), mode="bilinear")

    assert np.array_equal(Warp(still, SIZE, SIZE).image(pixels), pixels)
    assert np.abs(Warp(still, SIZE, (640, 360)).image(pixels) - resized[0].permute(1, 2, 0).numpy()).max() <= 1
    assert [working_size(SIZE, (512, 288)), working_size((3840, 2160), (512, 288))] == [SIZE, (1024, 576)]


@pytest.mark.parametrize("seed", range(20))
def test_a_warp_does_not_fold_or_crop_and_boxes_go_there_and_back(field_for, seed):
    xyxy = scattered(seed)
    field = field_for(saliency_map(xyxy, *SIZE, 0.005)).double()
    whole = torch.tensor([[-1.0, -1, 1, 1]], dtype=torch.float64)

    there = warped_boxes(field, normalised(xyxy))

    assert jacobian(field[None]).min() > 0
    assert (source_of_boxes(field, whole) - whole).abs().max() < 1e-9
    assert (source_of_boxes(field, there) - normalised(xyxy)).abs().max() * 480 < 0.1
    assert np.median(area(there.numpy()) / area(normalised(xyxy).numpy())) > 1


def test_training_warps_pixels_as_inference_does(scenes, field_for):
    pixels, field = read(scenes).videos[0].frame(0).pixels, field_for(saliency_map(scattered(0), *SIZE, 0.005))
    in_training = warp_pixels(field, torch.tensor(pixels).permute(2, 0, 1).float()).permute(1, 2, 0).numpy()
    assert np.abs(Warp(field, SIZE, SIZE).image(pixels) - in_training).mean() < 0.3


@pytest.mark.parametrize("sampler", ["learned", "attention"])
def test_a_small_moving_object_is_enlarged_and_maps_back_onto_itself(sampler):
    track, light = [(600 + 4 * f, 150, 630 + 4 * f, 180) for f in range(5)], FindsWhite()
    method = Salisa(Scripted(lambda f: boxes(track[f])), light, interval=8, sampler=sampler)

    results = list(method.run(painted(index, box) for index, box in enumerate(track)))

    assert [result.source for result in results] == ["key", *["warped"] * 4]
    assert np.concatenate([result.xyxy for result in results]) == pytest.approx(np.array(track), abs=1.5)
    assert min(area(seen.xyxy)[0] for seen in light.shown) > 4 * 30 * 30


def test_boxes_up_to_tau_steer_nothing():
    box = (600, 150, 630, 180)

    def second(tau):
        method = Salisa(Scripted(lambda _: boxes(box, score=0.4)), FindsWhite(), 8, tau=tau, sampler="attention")
        return list(method.run(painted(index, box) for index in range(2)))[1]

    assert (second(0.5).source, second(0.3).source) == ("light", "warped")


def test_the_sampler_costs_under_5_percent_of_d0():
    field_for = learned_field(Salisa.weights)
    with meter.Stopwatch() as cost:
        field_for(np.ones((128, 128)))
    assert 0 < cost.macs < 0.05 * 2.492e9


def end_to_end(scenes, **settings):
    common = {"train": "salisa", "out": "a.safetensors", "epochs": 1, "detector": "demo", "weights": Salisa.weights}
    return SalisaStep(**common, **settings).build(Material.of([read(scenes, split="train")], 0))


def test_the_detection_loss_reaches_the_sampler(scenes):
    part = end_to_end(scenes, regularisation=0, augment={"scale": (1, 1)})
    batch = {key: tensor[None] for key, tensor in part.sample(1, np.random.default_rng(0)).items()}

    loss = part.module.eval()(batch)
    loss.backward()

    assert loss < 0.5  # the trained detector agrees with the warped labels; unwarped ones would cost several times that
    assert (
        part.module.sampler.free[0].weight.grad.abs().sum() > 0
        and part.module.sampler.density[0].weight.grad.abs().sum() > 0
    )
