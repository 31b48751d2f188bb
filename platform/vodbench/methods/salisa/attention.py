"""The attention sampler, which has no parameters. It is a baseline, and the learned sampler's teacher."""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from vodbench.arrays import Floats
from vodbench.methods.salisa.field import FIELD_CELLS, INNER

# The background's density of samples against the most salient place's. A lower floor zooms further, but an
# object that the detector has missed once is then squeezed too hard to be found again.
Floor = Annotated[float, Field(ge=0.05, le=1)]
DEFAULT_FLOOR = 0.1

_MARGIN_CELLS = 3  # objects move before the next frame
_BLUR_CELLS = 3.0  # a zoom that changes within an object distorts it

_STEPS = np.linspace(-1, 1, FIELD_CELLS)


def attention_field(saliency: Floats, floor: float = DEFAULT_FLOOR) -> torch.Tensor:
    """Spaces the columns, and apart from them the rows, by the most salient cell in each."""
    x, y = (_shifts(saliency.max(axis=axis), floor) for axis in (0, 1))
    return torch.from_numpy(np.stack(np.meshgrid(x, y))).float()


def _shifts(profile: Floats, floor: float) -> Floats:
    widened = maximum_filter1d(profile / max(profile.max(), 1e-9), 2 * _MARGIN_CELLS + 1)
    density = gaussian_filter1d(np.maximum(widened, floor), _BLUR_CELLS)
    warped_edges = 2 * np.concatenate([[0], np.cumsum(density)]) / density.sum() - 1
    return INNER * (np.interp(_STEPS, warped_edges, np.linspace(-1, 1, len(warped_edges))) - _STEPS)
