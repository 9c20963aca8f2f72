"""The zipped XML parts that DOCX and XLSX files are made of."""

import posixpath
from functools import cache
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile


@cache
def local(name: str) -> str:
    """Without its namespace, in which alone the strict and the usual form of Office differ."""
    return name.rpartition("}")[2]


def part(archive: ZipFile, name: str) -> Element:
    """With local names throughout. A part that is not there is empty."""
    if name not in archive.NameToInfo:
        return Element("missing")
    root = fromstring(archive.read(name))
    for element in root.iter():
        element.tag = local(element.tag)
        if attributes := element.items():
            element.attrib = {local(key): value for key, value in attributes}
    return root


def links(archive: ZipFile, name: str) -> dict[str, tuple[str, str]]:
    """What a part refers to, by id: its kind, such as "header", and a part's name or a URL."""
    folder, file = posixpath.split(name)
    found = {}
    for link in part(archive, posixpath.join(folder, "_rels", f"{file}.rels")):
        target = link.attrib["Target"]
        if link.get("TargetMode") != "External":
            target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
        found[link.attrib["Id"]] = (posixpath.basename(link.attrib["Type"]), target)
    return found


def setting(element: Element | None, path: str) -> str | None:
    found = None if element is None else element.find(path)
    return None if found is None else found.get("val", "1")


def is_on(value: str | None) -> bool:
    return value in ("1", "true", "on")
