"""Takes one config's answers on one video, rescores them if it asks for that, and encodes them."""

from collections.abc import Callable, Sequence

from vodbench import meter
from vodbench.engine.streams import Answer
from vodbench.experiment import Config
from vodbench.methods.base import ReadsPixels
from vodbench.methods.rescoring import FrameAt
from vodbench.store.tables import EncodedResult, ResultEncoder


class Recorder:
    def __init__(self, config: Config, classes: Sequence[str], constants: dict[str, str | None], lead_in: int) -> None:
        self._encoder, self._rescorer = ResultEncoder(classes, constants), config.rescoring.rescorer(classes)
        self._lead_in = self._to_drop = lead_in
        self._held: list[Answer] = []
        # A user's method may do anything with the pixels, so its MACs are whole only if it says so.
        build = config.type.build
        self._uncounted = bool(config.plugin) and issubclass(build, ReadsPixels) and not build.counts_all_macs

    def add(self, answer: Answer) -> None:
        answer.cost.macs_complete &= not self._uncounted
        if self._to_drop:
            self._to_drop -= 1
        elif self._rescorer:
            self._held.append(answer)
        else:
            self._encoder.add(answer.boxes, answer.cost, answer.newest_frame_read - self._lead_in)

    def finish(self, frame_at: FrameAt, synchronise: Callable[[], None] | None) -> EncodedResult:
        """Rescoring waits for the whole video, and its cost is spread over the frames."""
        if self._rescorer:
            with meter.Stopwatch(synchronise) as cost:
                results = self._rescorer.rescore(
                    [answer.boxes for answer in self._held], lambda k: frame_at(k + self._lead_in)
                )
            cost.settle(payer=self)
            for answer, boxes, share in zip(self._held, results, cost.shares(len(results)), strict=True):
                answer.cost.add(share)
                self._encoder.add(boxes, answer.cost, len(results) - 1)
        return self._encoder.finish()
