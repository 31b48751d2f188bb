"""Parses label files."""

from pathlib import Path
from typing import TypeAlias

from lxml import etree

from vodbench.errors import BadInput

Element: TypeAlias = etree._Element

_PARSER = etree.XMLParser(remove_blank_text=True, remove_comments=True, resolve_entities=False, collect_ids=False)


def parse_xml(path: Path | str, root_tag: str) -> Element:
    try:
        with open(path, "rb", buffering=0) as file:
            root = etree.fromstring(file.read(), _PARSER)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    except etree.XMLSyntaxError as error:
        raise BadInput(f"{path}: not valid XML: {error.msg}") from error
    if root.tag != root_tag:
        raise BadInput(f"{path}: expected <{root_tag}> as the top element, found <{root.tag}>")
    return root


def fault(path: Path | str, element: Element, cause: object) -> BadInput:
    return BadInput(f"{path}, line {element.sourceline}: <{element.tag}>: {cause}")
