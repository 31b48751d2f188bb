"""Parses label files. libxml2 refuses elements nested more than 256 deep."""

import threading
from collections.abc import Iterable
from functools import cache
from math import isfinite
from typing import TypeAlias

from lxml import etree

from vodbench.errors import BadInput
from vodbench.paths import AnyPath, RemotePath, cause_of

Element: TypeAlias = etree._Element


@cache
def _parser(_thread: int) -> etree.XMLParser:
    return etree.XMLParser(remove_blank_text=True, remove_comments=True, resolve_entities=False, collect_ids=False)


def parse_xml(path: AnyPath | str, root_tag: str) -> Element:
    """Text is a local path, which saves making a Path for each of ImageNet's files."""
    try:
        if isinstance(path, RemotePath):
            content = path.read_bytes()
        else:
            with open(path, "rb", buffering=0) as file:
                content = file.read()
        root = etree.fromstring(content.lstrip(), _parser(threading.get_ident()))
    except OSError as error:
        raise BadInput(f"{path}: {cause_of(error)}") from error
    except etree.XMLSyntaxError as error:
        raise BadInput(f"{path}: not valid XML: {error.msg}") from error
    if root.tag != root_tag:
        raise BadInput(f"{path}: expected <{root_tag}> as the top element, found <{root.tag}>")
    return root


def head_of(path: AnyPath) -> bytes:
    """Enough to tell its format, with the zeros of UTF-16 left out."""
    with path.open("rb") as file:
        return file.read(1024).replace(b"\0", b"")


def number_in(path: AnyPath, element: Element, key: str) -> float:
    text = element.get(key)
    try:
        if isfinite(value := float(text)):
            return value
    except (TypeError, ValueError):
        pass
    raise fault(path, element, f"has no {key}" if text is None else f"{key} is '{text}', not a number")


def numbers_in(path: AnyPath, element: Element, keys: Iterable[str]) -> list[float]:
    return [number_in(path, element, key) for key in keys]


def fault(path: AnyPath | str, element: Element, cause: object) -> BadInput:
    return BadInput(f"{path}, line {element.sourceline}: <{element.tag}>: {cause}")
