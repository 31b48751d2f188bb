"""Trains the lattice's networks T and S together, on pairs of frames."""

import copy
from typing import Annotated, Literal

import cv2
import numpy as np
import torch
from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt

from vodbench.arrays import Floats
from vodbench.boxes import area, around, centres, clip, iou, sides
from vodbench.detections import NO_TRACK
from vodbench.errors import BadInput
from vodbench.hardware import Device
from vodbench.methods.lattice import Lattice
from vodbench.methods.lattice.motion import MotionName, frames_used, motion_image
from vodbench.methods.lattice.networks import Architecture, Networks, NetworkSize, UnitDesign, load_networks
from vodbench.methods.lattice.plan import Node
from vodbench.methods.lattice.unit import NetworkRegressors
from vodbench.scaling import size_within
from vodbench.settings import Fraction, PathSetting, Side
from vodbench.training.augment import jittered, recolour
from vodbench.training.camera import Shot, shots
from vodbench.training.key_boxes import UNLABELLED, KeyBoxes, KeyDetector, best_labels
from vodbench.training.lattice_loss import FALSE, GONE, PRESENT, LatticeLoss
from vodbench.training.material import Clip, Material
from vodbench.training.part import Batch, Part, Step, weights_files
from vodbench.training.views import with_padding_row
from vodbench.weights import State, provenance_of

_VALIDATION_PAIRS = 200
_LEAST_VISIBLE = 0.25


def _shipped_by_name(given: object) -> object:
    return Lattice.weights if given == "shipped" else given


class LatticeStep(Step):
    train: Literal["lattice"]
    propagation: NetworkSize | None = None  # these five default to those of `weights`, or else to Architecture's
    refinement: NetworkSize | None = None
    unit: UnitDesign | None = None
    motion: MotionName | None = None
    size: Side | None = None
    weights: Annotated[PathSetting | None, BeforeValidator(_shipped_by_name)] = None
    imagenet: bool = False  # start the ResNets from ImageNet's weights
    detector: KeyDetector = None
    gap: Annotated[tuple[PositiveInt, PositiveInt], AfterValidator(lambda pair: tuple(sorted(pair)))] = (2, 12)
    objects: int = Field(default=16, ge=2)  # boxes from each pair of frames
    refinement_weight: float = Field(default=1.0, ge=0)
    colour: Fraction = 0.3
    shake: Fraction = 0.3
    turn: Fraction = 0.0

    def build(self, material: Material) -> Part:
        return LatticePart(self, material)

    def input_files(self) -> list[str]:
        return weights_files(self.weights) + (self.detector.files() if self.detector else [])


class LatticePart(Part):
    has_slow_samples = True

    def __init__(self, step: LatticeStep, material: Material) -> None:
        self._step, self._material = step, material
        self._frames = [(clip, frame) for clip, frame in step.frames_of(material) if len(clip.pairs(frame, frame)[0])]
        self._frames = [(clip, frame) for clip, frame in self._frames if clip.stop - clip.start > 1]
        if not self._frames:
            raise BadInput("the lattice learns from tracks, and these labels have none that spans two frames")
        self._networks = _starting_networks(step)
        self.inherited = provenance_of(step.weights).trained_on if step.weights else ()
        self.sample_count, self.architecture = len(self._frames), self._networks.architecture.model_dump()
        self.module = LatticeLoss(self._networks, step.refinement_weight)
        self._longest = self._networks.architecture.size
        shapes = np.array([size_within(c.video.width, c.video.height, self._longest) for c, _ in self._frames])
        width, height = (np.median(shapes, axis=0) // 32 * 32).clip(min=64).astype(int).tolist()
        self._canvas = width, height
        self._key_boxes: KeyBoxes | None = None

    def prepare(self, device: Device) -> None:
        if self._step.detector:
            self._key_boxes = KeyBoxes(self._step.detector, self._frames, device)
            self.inherited = [*self.inherited, *self._key_boxes.inherited]

    def sample(self, index: int, rng: np.random.Generator) -> Batch:
        (source, frame), step, motion = self._frames[index], self._step, self._networks.architecture.motion
        video, target = source.video, self._target_frame(source, frame, rng)
        direction = 1 if target > frame else -1
        way = frames_used(range(frame, target + direction, direction), motion)
        boxes, starts, ends, kinds = self._objects(index, target, rng)

        # Half of the samples are at the first stage's scale, and half at the second's.
        zoom = min(1, self._longest / max(video.width, video.height)) * rng.choice([0.5, 1]) * rng.lognormal(0, 0.2)
        size = video.width, video.height
        camera = shots(len(way), size, self._canvas, zoom, centres(boxes[0]), step.shake, step.turn, rng)
        decoded = {number: video.frame(number).pixels for number in sorted(way)}  # a video file is read forwards
        pixels = [decoded[number] for number in way]
        images = self._images(pixels, camera, rng)

        def seen(xyxy: Floats, shot: Shot) -> tuple[Floats, np.ndarray]:
            whole = shot.boxes(xyxy)
            part = clip(whole, *self._canvas)
            return part, (area(part) >= _LEAST_VISIBLE * area(whole)) & (sides(part).min(axis=1) >= 2)

        boxes, usable = seen(boxes, camera[0])
        starts, start_seen = seen(starts, camera[0])
        ends, stays = seen(ends, camera[-1])
        usable &= start_seen
        kinds = np.where((kinds == PRESENT) & ~stays, GONE, kinds)
        rows = np.resize(np.flatnonzero(usable) if usable.any() else 0, step.objects)
        filler = np.array([0.0, 0.0, 8.0, 8.0])
        boxes, starts = (np.where(usable[:, None], xyxy, filler)[rows] for xyxy in (boxes, starts))
        kinds = np.where(usable, kinds, FALSE)[rows]
        ends = np.where((kinds == PRESENT)[:, None], ends[rows], starts)
        arrays = {"boxes": boxes, "starts": starts, "ends": ends, "guesses": _guesses(boxes, starts, ends, rng)}
        everything = with_padding_row(seen(video.labels.in_frame(target).xyxy, camera[-1])[0])
        tensors = {key: torch.from_numpy(xyxy).float() for key, xyxy in arrays.items()}
        return images | tensors | {"kinds": torch.from_numpy(kinds), "labels": everything}

    def _target_frame(self, source: Clip, frame: int, rng: np.random.Generator) -> int:
        """Earlier or later, and nearer than `gap` only where the clip is short."""
        gap = int(rng.integers(self._step.gap[0], self._step.gap[1] + 1))
        ends = [max(source.start, frame - gap), min(source.stop - 1, frame + gap)]
        return max(rng.permutation(ends).tolist(), key=lambda end: abs(end - frame))

    def _objects(self, index: int, target: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats, np.ndarray]:
        """The boxes to move, their labels in both frames, and what became of each."""
        (source, frame), count = self._frames[index], self._step.objects
        before, after = source.video.labels.in_frame(frame), source.video.labels.in_frame(target)
        if self._key_boxes and len(self._key_boxes.boxes[index]):
            found = self._key_boxes.boxes[index]
            boxes = jittered(found.xyxy[rng.choice(len(found), count, p=found.scores / found.scores.sum())], 0.02, rng)
        else:
            boxes = jittered(before.xyxy[np.resize(rng.permutation(len(before)), count)], rng.uniform(0.02, 0.08), rng)
            false = slice(count - max(1, count // 8), None)
            boxes[false] = jittered(boxes[false], 0.3, rng) + np.tile(rng.normal(0, 2, 2) * sides(boxes[false]), 2)
        rows = best_labels(boxes, before.xyxy)
        tracks = np.append(before.tracks, NO_TRACK)[rows]
        same = (tracks[:, None] == after.tracks) & (tracks[:, None] != NO_TRACK)
        later = np.column_stack([same, np.ones(count, bool)]).argmax(axis=1)
        kinds = np.where(tracks == NO_TRACK, FALSE, np.where(later < len(after), PRESENT, GONE))
        starts = np.where((rows == UNLABELLED)[:, None], boxes, before.xyxy[rows])
        return boxes, starts, np.concatenate([after.xyxy, boxes[:1]])[later], kinds

    def _images(self, pixels: list[np.ndarray], camera: list[Shot], rng: np.random.Generator) -> Batch:
        """T's at half the scale of S's. All get the same change of colour."""
        seed, half = rng.integers(2**32), (self._canvas[0] // 2, self._canvas[1] // 2)

        def restyled(image: np.ndarray) -> np.ndarray:
            same = np.random.default_rng(seed)
            image = recolour(image, self._step.colour, same)
            if same.random() < self._step.turn:
                image = cv2.transform(image, np.eye(3)[same.permutation(3)])
                image = cv2.bitwise_not(image) if same.random() < 0.5 else image
            return image

        small = [restyled(shot.halved().picture(image, half)) for shot, image in zip(camera, pixels, strict=True)]
        greys = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in small]
        motion = motion_image(greys, [small[0], small[-1]], self._networks.architecture.motion)
        target = restyled(camera[-1].picture(pixels[-1], self._canvas))
        return {
            "motion": torch.from_numpy(motion).permute(2, 0, 1),
            "target": torch.from_numpy(target).permute(2, 0, 1),
        }

    def validate(self, device: Device) -> dict[str, float | None]:
        """Carries jittered labels over the middle of `gap`, with no guess of where they go."""
        clips = [held_out for held_out in self._material.validation if held_out.stop - held_out.start > 1]
        gap, rng = sum(self._step.gap) // 2, np.random.default_rng(0)
        regressors, node = NetworkRegressors(copy.deepcopy(self._networks), self._longest, True), Node(0, 0, 0, 1, 1.0)
        overlaps: dict[str, list[float]] = {"at the start": [], "after T": [], "after S": []}
        for held_out in clips:
            for frame in held_out.frames(most=max(1, _VALIDATION_PAIRS // len(clips))).tolist():
                way = [held_out.video.frame(k) for k in range(frame, min(frame + gap + 1, held_out.stop))]
                starts, ends = held_out.pairs(frame, way[-1].index)
                if len(way) > 1 and len(starts):
                    boxes = jittered(starts, 0.04, rng)
                    moved = regressors.propagate(node, way, boxes, boxes)[0]
                    steps = boxes, moved, regressors.refine(node, way[-1], moved)[0]
                    for found, xyxy in zip(overlaps.values(), steps, strict=True):
                        found += iou(xyxy, ends).tolist()
        return {f"mean IoU {when}": float(np.mean(found)) if found else None for when, found in overlaps.items()}

    def state(self) -> State:
        return self._networks.state_dict()


def _starting_networks(step: LatticeStep) -> Networks:
    given = step.model_dump(include=set(Architecture.model_fields), exclude_none=True)
    if step.weights is None:
        return Networks(Architecture(**given), step.imagenet)
    networks = load_networks(step.weights)
    for key, value in given.items():
        if key != "size" and value != (own := getattr(networks.architecture, key)):
            raise BadInput(f"{step.weights}: its {key} is {own}, not {value}")
    networks.architecture = networks.architecture.model_copy(update=given)
    return networks


def _guesses(boxes: Floats, starts: Floats, ends: Floats, rng: np.random.Generator) -> Floats:
    """What interpolation might expect: mostly near the truth, at times far off, and at times standing still."""
    size = sides(ends) * sides(boxes) / sides(starts)
    centre = centres(ends) + (centres(boxes) - centres(starts)) / sides(starts) * sides(ends)
    reach = np.sqrt(size * np.sqrt(size.prod(axis=1, keepdims=True))) * 10 ** rng.uniform(-1.4, 0, (len(size), 1))
    near = around(centre + reach * rng.normal(0, 1, size.shape), size * rng.lognormal(0, 0.06, size.shape))
    return np.where(rng.random((len(size), 1)) < 0.2, boxes, near)
