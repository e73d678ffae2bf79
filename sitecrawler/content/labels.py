"""Naming a group of URLs for the user."""

from sitecrawler.content.addresses import Slot
from sitecrawler.content.evidence import Evidence
from sitecrawler.content.groups import Sample

_LONGEST = 120


def label_of(name: str, sample: Sample, evidence: Evidence) -> str:
    """The sample's address, with `*` wherever the group's samples differed."""
    if "\t" in name:
        return name.partition("\t")[2].replace("0", "N")[:_LONGEST]
    address = sample.address
    trait = next((group.trait for group in sample.groups if group.name == name), None)
    if trait and isinstance(trait[0], str) and not trait[1].endswith(":"):
        return f"{trait[0]}={trait[1]}"[:_LONGEST]

    def shown(slot: Slot, value: str) -> str:
        if trait and slot == trait[0] and trait[1].endswith(":"):
            return trait[1] + "*"
        return value if evidence.is_constant(slot) and address.slots.get(slot) == value else "*"

    path = "/" + "/".join(shown(*pair) for pair in enumerate(address.segments))
    query = "&".join(f"{name}={shown(name, value)}" for name, value in address.parameters.items())
    return (f"{path}?{query}" if query else path)[:_LONGEST]
