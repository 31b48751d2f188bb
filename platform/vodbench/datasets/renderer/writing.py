"""Writes a scene in UA-DETRAC's layout."""

import os
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from vodbench.datasets.renderer.camera import Array
from vodbench.datasets.renderer.labels import Label
from vodbench.datasets.renderer.scene import Scene, Split


def render_scene(root: Path, split: Split, number: int, frames: int) -> str:
    """Writes one 960x540 scene under `root`, replacing any earlier render of it, and returns its name.

    The scene depends only on `split` and `number`, and a shorter render is a prefix of a longer one.
    The XML file appears last and atomically, so a scene that has one is whole.
    """
    if frames < 1:
        raise ValueError(f"expected at least 1 frame; got {frames}")
    scene = Scene(split, number)
    name = f"MVI_rendered_{split}_{number:04d}"
    image_dir = root / f"Insight-MVT_Annotation_{split.title()}" / name
    xml_path = root / f"DETRAC-{split.title()}-Annotations-XML" / f"{name}.xml"
    for directory in (image_dir, xml_path.parent):
        directory.mkdir(parents=True, exist_ok=True)
    # Readers take the length from the images, so those of a longer render must not stay behind.
    for stale in (xml_path, *image_dir.glob("img*.jpg")):
        stale.unlink(missing_ok=True)

    sequence = Element("sequence", name=name)
    SubElement(
        sequence,
        "sequence_attribute",
        camera_state="unstable" if scene.sensor.is_unstable else "stable",
        sence_weather=scene.weather.name,  # UA-DETRAC's spelling
        origin="rendered",
    )
    ignored = SubElement(sequence, "ignored_region")
    for region in scene.ignored:
        _add_box(ignored, region)
    for frame_number, (jpeg, labels) in enumerate(islice(scene.play(), frames), start=1):
        (image_dir / f"img{frame_number:05d}.jpg").write_bytes(jpeg)
        if labels:
            _add_frame(sequence, frame_number, labels)

    indent(sequence)
    partial_path = xml_path.with_suffix(f".{os.getpid()}.tmp")
    ElementTree(sequence).write(partial_path, encoding="utf-8", xml_declaration=True)
    partial_path.replace(xml_path)
    return name


def _add_frame(sequence: Element, number: int, labels: list[Label]) -> None:
    frame = SubElement(sequence, "frame", density=str(len(labels)), num=str(number))
    targets = SubElement(frame, "target_list")
    for label in labels:
        target = SubElement(targets, "target", id=str(label.track))
        _add_box(target, label.xyxy)
        SubElement(
            target,
            "attribute",
            truncation_ratio=f"{label.truncation:.3f}",
            occlusion_ratio=f"{label.occlusion:.3f}",
            vehicle_type=label.kind,
        )


def _add_box(parent: Element, xyxy: Array) -> None:
    left, top, right, bottom = xyxy.round(2).tolist()
    sides = {"left": left, "top": top, "width": right - left, "height": bottom - top}
    SubElement(parent, "box", {key: f"{value:.2f}" for key, value in sides.items()})
