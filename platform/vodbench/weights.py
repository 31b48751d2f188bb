"""Weights on disk. Ours are safetensors with a card that describes them. Loading never runs a file's code."""

import argparse
import pickle
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from vodbench.digests import file_sha256
from vodbench.errors import BadInput
from vodbench.files import SHIPPED, local_copy, write_atomically
from vodbench.paths import AnyPath
from vodbench.provenance import Provenance, SeenVideo, WeightsRecord
from vodbench.settings import blamed_on

WEIGHTS_FORMAT = 1
_CARD_KEY = "vodbench"

State = dict[str, torch.Tensor]


class Card(BaseModel, frozen=True):
    format_version: int = WEIGHTS_FORMAT
    part: str  # which trainable part these are the weights of
    architecture: dict[str, Any]
    classes: tuple[str, ...]
    recipe: dict[str, Any]
    trained_on: tuple[SeenVideo, ...]  # with those of the weights that training started from
    validation: dict[str, float | None]
    fingerprint: str  # of all that went into the training


def save_weights(path: AnyPath, state: State, card: Card) -> None:
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in state.items()}
    write_atomically(path, save(tensors, {_CARD_KEY: card.model_dump_json()}))


def load_weights(path: AnyPath | str) -> tuple[State, Card | None]:
    """Reads safetensors, or a state dict that torch saved. Only our own files have a card."""
    file, card = local_copy(path), card_in(path)
    with blamed_on(path):
        state = load_file(file) if _is_safetensors(file) else _read_checkpoint(file)
        for name, tensor in state.items():
            if not tensor.isfinite().all():
                raise BadInput(f"{name} holds NaN or infinity")
    return state, card


def load_part(path: AnyPath, part: str) -> tuple[State, Card]:
    """Reads weights that `vodbench train` wrote for that part."""
    state, card = load_weights(path)
    if card is None or card.part != part:
        raise BadInput(f"{path}: holds weights of {card.part if card else 'unknown origin'}, not of {part}")
    return state, card


def card_in(path: AnyPath | str) -> Card | None:
    if not _is_safetensors(file := local_copy(path)):
        return None
    with blamed_on(path):
        try:
            with safe_open(file, "pt") as opened:
                text = (opened.metadata() or {}).get(_CARD_KEY)
        except SafetensorError as error:
            raise BadInput(f"damaged safetensors file: {error}") from error
        card = Card.model_validate_json(text) if text else None
        if card and card.format_version > WEIGHTS_FORMAT:
            raise BadInput(f"has weights format {card.format_version}, which needs a newer vodbench")
    return card


def provenance_of(path: AnyPath | str) -> Provenance:
    file, card = local_copy(path), card_in(path)
    record = WeightsRecord(sha256=file_sha256(file), shipped=file.parent == SHIPPED)
    return Provenance(record, card.trained_on if card else ())


def fill(module: torch.nn.Module, state: State, complaint: str) -> None:
    """Loads every weight of the module, so that none stays random."""
    try:
        module.load_state_dict(state)
    except RuntimeError as error:
        raise BadInput(f"{complaint}: {str(error).splitlines()[1].strip()[:160]}") from error


def under(prefix: str, state: State) -> State:
    """The weights of one submodule, in a file that has several."""
    return {name.removeprefix(prefix): tensor for name, tensor in state.items() if name.startswith(prefix)}


def _is_safetensors(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(9)[8:] == b"{"  # its JSON header follows an 8-byte length


def _read_checkpoint(path: Path) -> State:
    try:
        with torch.serialization.safe_globals([argparse.Namespace]):  # timm's trainers store their arguments
            content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise BadInput("not a plain state dict; files that hold Python objects are never loaded") from error
    except (RuntimeError, EOFError, OSError, LookupError, ValueError) as error:
        raise BadInput("not a safetensors file or a PyTorch state dict, or cut short") from error
    for key in ("state_dict_ema", "state_dict", "model_state_dict", "model"):
        if isinstance(content, dict) and isinstance(content.get(key), dict):
            content = content[key]
    if not isinstance(content, dict) or not all(isinstance(value, torch.Tensor) for value in content.values()):
        raise BadInput("holds no state dict")
    return content
