"""A second pass over a finished video's boxes, which any method can take. It moves no box."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal, Protocol

from pydantic import BeforeValidator

from vodbench.detections import Detections
from vodbench.files import SHIPPED
from vodbench.frame import Frame
from vodbench.paths import AnyPath
from vodbench.settings import PathSetting, Settings

FrameAt = Callable[[int], Frame]


class Rescorer(Protocol):
    def rescore(self, results: Sequence[Detections], frame_at: FrameAt) -> list[Detections]: ...


def _none_for_off(given: object) -> object:
    return "none" if str(given).lower() in ("none", "off", "no", "false") else given


class Rescoring(Settings):
    """The settings that every method has."""

    rescore: Annotated[Literal["none", "seq_nms", "seq_nms_max", "tubes"], BeforeValidator(_none_for_off)] = "none"
    classifier: PathSetting = SHIPPED / "tube_classifier.safetensors"

    @property
    def weights_file(self) -> AnyPath | None:
        return self.classifier if self.rescore == "tubes" else None

    def rescorer(self, classes: Sequence[str]) -> Rescorer | None:
        """Raises `BadInput` if the classifier does not suit those classes."""
        if self.rescore == "tubes":
            from vodbench.methods.rescoring.tubes import TubeRescorer  # imports torch

            return TubeRescorer(self.classifier, classes)
        from vodbench.methods.rescoring.seq_nms import SeqNms

        return None if self.rescore == "none" else SeqNms(use_max=self.rescore == "seq_nms_max")
