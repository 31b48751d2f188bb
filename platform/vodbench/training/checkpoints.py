"""The state of an unfinished step, kept beside its weights' file."""

import io
from dataclasses import dataclass
from typing import Any

import torch

from vodbench.files import write_atomically
from vodbench.paths import AnyPath


@dataclass(frozen=True)
class CheckpointFile:
    weights: AnyPath
    fingerprint: str

    @property
    def path(self) -> AnyPath:
        """The name holds the fingerprint, so a changed recipe neither resumes from it nor overwrites it."""
        return self.weights.with_name(f"{self.weights.stem}.{self.fingerprint[:12]}.checkpoint")

    def save(self, position: int, holders: dict[str, Any]) -> None:
        """`holders` are the things with a state dict."""
        content = io.BytesIO()
        torch.save({"position": position} | {name: held.state_dict() for name, held in holders.items()}, content)
        write_atomically(self.path, content.getvalue())

    def restore(self, holders: dict[str, Any]) -> int:
        """Returns how many samples had been trained on."""
        if not self.path.exists():
            return 0
        content = torch.load(io.BytesIO(self.path.read_bytes()), map_location="cpu", weights_only=True)
        for name, held in holders.items():
            if content[name]:  # the loss scaler has no state unless it ran in fp16
                held.load_state_dict(content[name])
        return content["position"]
