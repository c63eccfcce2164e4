"""Reading XMP packets, and changing the keywords in one while all else stays."""

from collections.abc import Callable, Sequence
from typing import Any

from rbir_fast.model.errors import ArgumentError, LimitError

LONGEST_PACKET = 4 << 20
KEYWORDS, POSITION = "dc:subject", ("exif:GPSLatitude", "exif:GPSLongitude")
_SPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
}
_PREFIXES = {space: prefix for prefix, space in _SPACES.items()}
_RDF = _SPACES["rdf"]
# Lightroom and digiKam prefer lists of their own, of paths with these separators, to the plain one.
_LISTS = {KEYWORDS: None, "lr:hierarchicalSubject": "|", "digiKam:TagsList": "/"}
EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="{_RDF}"/>
</x:xmpmeta>""".encode()


def read_properties(packet: bytes) -> dict[str, list[str]]:
    """Return the picture's own properties, by names such as "dc:subject", each as a list."""
    from defusedxml import ElementTree

    found: dict[str, list[str]] = {}
    for root in _parsed(ElementTree.fromstring, packet).iter(f"{{{_RDF}}}RDF"):
        for description in root:
            found |= {name: [text] for name, text in description.attrib.items()}
            for one in description:
                texts = (
                    [item.text for item in one.iter(f"{{{_RDF}}}li")] if len(one) else [one.text]
                )
                found[one.tag] = [text for text in texts if text]
    split = ((name[1:].partition("}"), values) for name, values in found.items())
    return {f"{_PREFIXES.get(space)}:{name}": values for (space, _, name), values in split}


def with_keywords(packet: bytes, added: Sequence[str], is_dropped: Callable[[str], bool]) -> bytes:
    from defusedxml import minidom

    document = _parsed(minidom.parseString, packet)
    if not (roots := document.getElementsByTagNameNS(_RDF, "RDF")):
        raise ArgumentError("it is not an XMP file")

    def append(parent: Any, name: str) -> Any:
        prefix = name.partition(":")[0]
        child = parent.appendChild(document.createElementNS(_SPACES[prefix], name))
        if prefix != parent.prefix:
            child.setAttribute(f"xmlns:{prefix}", _SPACES[prefix])
        return child

    for name, separator in _LISTS.items():
        prefix, _, local = name.partition(":")
        lists = document.getElementsByTagNameNS(_SPACES[prefix], local)
        if not lists and name == KEYWORDS:
            description = append(roots[0], "rdf:Description")
            description.setAttribute("rdf:about", "")
            lists = [append(description, name)]
        for one in lists[:1]:
            bags = [node for node in one.childNodes if node.namespaceURI == _RDF]
            bag = bags[0] if bags else append(one, "rdf:Bag")
            for item in list(bag.getElementsByTagNameNS(_RDF, "li")):
                text = "".join(getattr(node, "data", "") for node in item.childNodes)
                if is_dropped(text.rpartition(separator)[2] if separator else text):
                    item.parentNode.removeChild(item)
            for word in added:
                append(bag, "rdf:li").appendChild(document.createTextNode(word))
    return b"\n".join(node.toxml("utf-8") for node in document.childNodes) + b"\n"


def _parsed(parse: Callable[..., Any], packet: bytes) -> Any:
    if len(packet) > LONGEST_PACKET:
        raise LimitError(f"XMP of {len(packet):,} bytes is above the limit of {LONGEST_PACKET:,}")
    try:
        return parse(packet.rstrip(b"\0"), forbid_dtd=True)
    except Exception as error:  # Expat's, ElementTree's and defusedxml's share no other base.
        raise ArgumentError(f"it is not plain, well-formed XML: {error}") from error
