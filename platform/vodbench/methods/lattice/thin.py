"""The thin T and S. They see a crop around each box, so their cost follows the boxes and not the frame."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, conv2d

from vodbench.arrays import Floats, Image
from vodbench.boxes import centres, sides
from vodbench.crops import Cropper
from vodbench.methods.lattice.deltas import centre_and_size, corners, decode
from vodbench.network.backbones import conv, crop_features

CELLS = 24  # along each side of T's map of likely places
_SEARCH, _TEMPLATE = 2 * CELLS, 18  # pixels
_SEARCH_SIDES = 4.5
_NEAR_CELLS = 2.0  # around the peak, whose weighted mean is the place
_CROP, _CROP_SIDES = 48, 1.8


class _Crops:
    """Cuts on the CPU, in bytes. Turning whole frames into floats would take longer than the networks do."""

    def __init__(self, images: Tensor, owners: Tensor) -> None:
        pictures, self._owners = images.permute(0, 2, 3, 1).cpu().contiguous().numpy(), owners.cpu().numpy()
        self._croppers = [_cropper(picture) for picture in pictures]

    def __call__(self, centre: Tensor, size: Tensor, pixels: int) -> Tensor:
        """The boxes of one image must be together."""
        middles, sizes = (tensor.detach().cpu().double().numpy() for tensor in (centre, size))
        owned = [self._owners == image for image in range(len(self._croppers))]
        cut = np.concatenate(
            [c.crops(middles[rows], sizes[rows], pixels) for c, rows in zip(self._croppers, owned, strict=True)]
        )
        return centred(torch.from_numpy(cut).to(centre.device).float())


def _cropper(image: Image) -> Cropper:
    return Cropper(image, padding=128, sharpness=-0.3)


def refiner_crop(image: Image, xyxy: Floats) -> Image:
    """What S sees of one box, as a batch of one. The rest of the image is not touched."""
    centre, size = centres(xyxy), sides(xyxy) * _CROP_SIDES
    low, high = (np.maximum(centre + reach * (0.55 * size + 2), 0).astype(np.int64) for reach in (-1, 1))
    return _cropper(image[low[1] : high[1], low[0] : high[0]]).crops((centre - low)[None], size[None], _CROP)


def centred(crops: Tensor) -> Tensor:
    """From (N, H, W, C) in 0 to 255, to (N, C, H, W) in -2 to 2."""
    return (crops.permute(0, 3, 1, 2) - 128).div_(64)


def _standardised(crops: Tensor, like: Tensor) -> Tensor:
    mean = like.mean(dim=(1, 2, 3), keepdim=True)
    spread = (like - mean).square().mean(dim=(1, 2, 3), keepdim=True).sqrt()
    return (crops - mean).div_(spread + 0.1)


def search_window(xyxy: Tensor) -> tuple[Tensor, Tensor]:
    """Its centre and size. It is squarer than the box, since a narrow object moves as far as a wide one."""
    centre, size = centre_and_size(xyxy)
    return centre, _SEARCH_SIDES * (size * size.prod(dim=1, keepdim=True).sqrt()).sqrt()


def squared_cells_from(place: Tensor) -> Tensor:
    """(N, CELLS * CELLS): each cell's squared distance in cells from a place, given as a share of the window."""
    x, y = (_cell_centres(CELLS, place) - place[:, :, None]).mul(CELLS).square().unbind(dim=1)
    return (x[:, None, :] + y[:, :, None]).flatten(1)


def _cell_centres(count: int, like: Tensor) -> Tensor:
    return (torch.arange(count, device=like.device) + 0.5) / count - 0.5


def _painted(xyxy: Tensor, centre: Tensor, size: Tensor, cells: int) -> Tensor:
    """(N, 1, cells, cells): how much of each of a window's cells the box covers."""
    middle, extent = centre_and_size(xyxy)
    offsets = (_cell_centres(cells, xyxy) - ((middle - centre) / size)[:, :, None]).abs()
    x, y = (((extent / size / 2)[:, :, None] - offsets) * cells + 0.5).clamp(0, 1).unbind(dim=1)
    return (x[:, None, :] * y[:, :, None])[:, None]


class ThinPropagator(nn.Module):
    """Correlates the box's look with the target frame around the guess, and weighs that against the motion image."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(conv(1, 12), conv(12, 24, 2), nn.Conv2d(24, 16, 3, padding=1))
        self.gate = nn.Conv2d(16 + 1, 1, 3, padding=1)  # which cells of the template are the object
        self.norm = nn.BatchNorm2d(4)
        self.head = nn.Sequential(conv(4 + channels + 1, 12), conv(12, 12, dilation=2), conv(12, 12, dilation=4))
        self.place = nn.Conv2d(12 + 4, 1, 1)
        self.rest = nn.Sequential(nn.Linear(12 + 3, 32), nn.ReLU(), nn.Linear(32, 3))  # growth and confidence
        nn.init.zeros_(self.rest[2].weight)  # type: ignore[arg-type]

    def forward(self, images: Tensor, owners: Tensor, boxes: Tensor, guesses: Tensor) -> tuple[Tensor, ...]:
        """The boxes in the target frame, the logit of each being right, and the logits of the places."""
        cut, (centre, size), (origin, extent) = _Crops(images, owners), *map(search_window, (guesses, boxes))
        extent = extent * _TEMPLATE / _SEARCH
        search = cut(centre, size, _SEARCH)
        template = cut(origin, extent, _TEMPLATE)[:, -2:-1]
        responses = self._correlate(template, search[:, -1:], _painted(boxes, origin, extent, _TEMPLATE // 2))

        motion = avg_pool2d(torch.cat([search[:, :-2], (search[:, -1:] - search[:, -2:-1]).abs()], dim=1), 2)
        distance = squared_cells_from(torch.zeros_like(centre)).sqrt().view(-1, 1, CELLS, CELLS) / CELLS
        maps = torch.cat([responses, motion, _painted(boxes, centre, size, CELLS), 4 * distance], dim=1)
        features = self.head(maps.contiguous(memory_format=torch.channels_last))
        logits = 2 * self.place(torch.cat([features, responses], dim=1)).flatten(1).float()

        axis = _cell_centres(CELLS, centre)
        cells = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), dim=2).flatten(0, 1)
        near = squared_cells_from(cells[logits.argmax(dim=1)]) <= _NEAR_CELLS**2 + 1.5
        weights = logits.masked_fill(~near, -torch.inf).softmax(dim=1)
        place = (weights[:, :, None] * cells).sum(dim=1)
        mass = (logits.softmax(dim=1) * near).sum(dim=1, keepdim=True).detach()
        pooled = (features.flatten(2) * weights.detach()[:, None]).sum(dim=2)
        rest = self.rest(torch.cat([pooled, 4 * mass, 4 * place.detach().abs()], dim=1)).float()
        moved = corners(centre + place * size, centre_and_size(guesses)[1] * (0.1 * rest[:, :2]).clamp(-1, 1).exp())
        return moved, rest[:, 2], logits

    def _correlate(self, template: Tensor, search: Tensor, inside: Tensor) -> Tensor:
        kernel, features = (self.embed(_standardised(crop, template)) for crop in (template, search))
        kernel = kernel * (self.gate(torch.cat([kernel, inside], dim=1)) + 4 * inside - 2).sigmoid() / _TEMPLATE
        count, channels, side, _ = kernel.shape
        maps = features.reshape(1, -1, CELLS, CELLS).contiguous(memory_format=torch.channels_last)
        products = conv2d(maps, kernel.reshape(-1, 1, side, side), padding=side // 2, groups=count * channels)
        return self.norm(products.reshape(count, 4, -1, CELLS, CELLS).sum(dim=2))


class ThinRefiner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features, self.outputs = crop_features(_CROP), nn.Linear(128, 5)
        nn.init.zeros_(self.outputs.weight)

    def forward(self, images: Tensor, owners: Tensor, boxes: Tensor) -> tuple[Tensor, ...]:
        """The corrected boxes, and the logit of how well each then fits an object."""
        centre, size = centre_and_size(boxes)
        return self.regress(_Crops(images, owners)(centre, size * _CROP_SIDES, _CROP), boxes)

    def regress(self, crops: Tensor, boxes: Tensor) -> tuple[Tensor, ...]:
        outputs = self.outputs(self.features(_standardised(crops, crops))).float()
        return decode(outputs[:, :4], boxes), outputs[:, 4]
