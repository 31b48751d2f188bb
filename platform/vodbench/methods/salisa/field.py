"""A warp as a field of displacements, and the geometry of boxes under it.

Coordinates run from -1 to 1 across an image. A field is (2, 64, 64): for the centre of each cell of the
warped image, the x and y to add to reach its source. Between centres it is bilinear. So a box found in the
warped image returns to the frame by reading the field, and only training labels need its inverse.
"""

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate

FIELD_CELLS = 64
INNER = 1 - 1 / FIELD_CELLS  # the outermost centres. They stay on the border, so that no warp crops an object away
_NEWTON_STEPS = 12


def cell_centres(count: int) -> Tensor:
    return (2 * torch.arange(count, dtype=torch.float64) + 1) / count - 1


def identity_grid(width: int, height: int) -> Tensor:
    """(height, width, 2): the x and y of each pixel's centre."""
    return torch.stack(torch.meshgrid(cell_centres(width), cell_centres(height), indexing="xy"), dim=-1)


def source_of_points(field: Tensor, points: Tensor) -> Tensor:
    """(..., 2) points of the warped image, to where they came from."""
    shifts = grid_sample(field[None], points.reshape(1, 1, -1, 2), padding_mode="border", align_corners=False)
    return points + shifts[0, :, 0].T.reshape(points.shape)


def source_of_boxes(field: Tensor, xyxy: Tensor) -> Tensor:
    """Edges curve under a warp. Each goes where its midpoint does, which inflates boxes less than a hull."""
    x1, y1, x2, y2 = xyxy.unbind(1)
    x, y = (x1 + x2) / 2, (y1 + y2) / 2
    midpoints = source_of_points(field, torch.stack([x1, y, x, y1, x2, y, x, y2], dim=1).view(-1, 4, 2))
    return midpoints.flatten(1)[:, [0, 3, 4, 7]]


def warped_boxes(field: Tensor, xyxy: Tensor) -> Tensor:
    """The inverse of `source_of_boxes`, by Newton's method. The last step carries the field's gradient."""
    guess, nudge = xyxy, 1 / FIELD_CELLS
    for step in range(_NEWTON_STEPS):
        guess = guess.detach()
        with torch.no_grad():
            along_x, along_y = (nudge * guess.new_tensor(axis) for axis in ((1, 0, 1, 0), (0, 1, 0, 1)))
            shifted = [source_of_boxes(field, guess + shift) for shift in (along_x, -along_x, along_y, -along_y)]
            slope = torch.where(along_x > 0, shifted[0] - shifted[1], shifted[2] - shifted[3]) / (2 * nudge)
        reach = 0.3 * 0.7**step  # shrinking, or a step could jump to and fro over a zoomed stretch
        guess = guess - ((source_of_boxes(field, guess) - xyxy) / slope.clamp(min=0.1)).clamp(-reach, reach)
    return guess


def jacobian(fields: Tensor) -> Tensor:
    """(B, 64, 64): the area of frame in a unit of the warped image. Where it is not positive, the warp folds."""
    along_y, along_x = torch.gradient(fields, spacing=2 / FIELD_CELLS, dim=(2, 3))
    return (1 + along_x[:, 0]) * (1 + along_y[:, 1]) - along_y[:, 0] * along_x[:, 1]


def warp_pixels(field: Tensor, pixels: Tensor) -> Tensor:
    """(3, H, W) floats, with gradients. `Warp.image` is its faster twin for inference."""
    height, width = pixels.shape[1:]
    shifts = interpolate(field[None], (height, width), mode="bilinear").permute(0, 2, 3, 1)
    grid = identity_grid(width, height).to(shifts) + shifts
    return grid_sample(pixels[None], grid, padding_mode="border", align_corners=False)[0]
