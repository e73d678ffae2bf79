"""What the samples of one group of URLs gave, and when that is enough to skip the rest."""

from dataclasses import dataclass, field

from sitecrawler.content.addresses import Address

_ANY = 3  # a slot in which the samples had this many values may have any
_EXAMPLES = 3
_FIRST_RECHECK, _FIRST_RECHECK_IF_DISOWNED = 16, 128
_PATIENCE_AFTER_FINDS = 1.8
_ENOUGH = 0.999  # weights are fractions that add up to one


@dataclass(slots=True)
class Evidence:
    """A sample that brings nothing new adds a weight, and one find wipes the weights out. It is kept in the job."""

    samples: int = 0
    finds: int = 0
    rich_finds: int = 0  # those with prose or images, or that led to other content
    fruitless: int = 0  # samples since the last find
    as_variant: float = 0  # their weight towards "another view of what the job has"
    as_trap: float = 0  # and towards "an endless set"
    disowned: int = 0  # how many of them had `noindex` or another page's canonical URL
    refused: int = 0  # URLs that were due to be skipped since the last find
    values: dict[str, list[str]] = field(default_factory=dict)  # the first few that the samples had, by slot
    sources: list[int] = field(default_factory=list)  # the pages that the last samples were copies of
    examples: list[str] = field(default_factory=list)
    label: str = ""  # for users

    @property
    def is_variant(self) -> bool:
        return self.as_variant >= _ENOUGH

    @property
    def is_trap(self) -> bool:
        return self.as_trap >= (_PATIENCE_AFTER_FINDS if self.rich_finds > 1 else _ENOUGH)

    @property
    def is_spent(self) -> bool:
        return self.is_variant or self.is_trap

    @property
    def is_promising(self) -> bool:
        return self.as_variant < -0.5 and self.as_trap < 0.5

    def add_find(self, credit: float, *, wipes: bool, is_rich: bool) -> None:
        """Finds build up credit, though not the first, which is often only the wording of a form."""
        if wipes:
            self.as_variant = min(self.as_variant, 0)
            self.fruitless = self.disowned = 0
        self.as_variant = min(self.as_variant, 2) - credit * (self.finds > 0)
        self.as_trap = 0
        self.finds += 1
        self.rich_finds += is_rich

    def add_fruitless(self, url: str, address: Address, as_variant: float, as_trap: float, *, disowned: bool) -> None:
        self.samples += 1
        self.fruitless += 1
        self.disowned += disowned
        self.as_variant += as_variant
        self.as_trap += as_trap
        self.examples = [*self.examples[1 - _EXAMPLES :], url]
        for slot, value in address.slots.items():
            values = self.values.setdefault(_name(slot), [])
            if len(values) < _ANY and value not in values:
                values.append(value)

    def is_new_source(self, source: int) -> bool:
        """Many copies of one page, such as an apology, show less than copies of as many pages."""
        if source in self.sources:
            return False
        self.sources = [*self.sources[-7:], source]
        return True

    def speaks_for(self, address: Address) -> bool:
        """Whether the address differs from the fruitless samples only where they differed from each other."""
        for slot, value in address.slots.items():
            values = self.values.get(_name(slot), ())
            if len(values) < _ANY and value not in values and value != "#":
                return False
        return True

    def is_constant(self, slot: int | str) -> bool:
        return len(self.values.get(_name(slot), ())) == 1

    def describe(self) -> str:
        gave = "showed nothing that the job lacked" if self.is_variant else "had no content and led to none"
        marked = f" {self.disowned:,} of them had noindex, another canonical URL or a wall." if self.disowned else ""
        before = f" {self.finds:,} earlier ones had something new." if self.finds > 1 else ""
        return f"{self.fruitless:,} samples {gave}.{marked}{before}"

    def refuses(self, *, is_form: bool) -> bool:
        """Count a URL that is due to be skipped. Now and then one goes through as a further sample."""
        self.refused += 1
        first = _FIRST_RECHECK_IF_DISOWNED if is_form or 2 * self.disowned > self.fruitless else _FIRST_RECHECK
        return self.refused < first or self.refused.bit_count() != 1


def _name(slot: int | str) -> str:
    return f"/{slot}" if isinstance(slot, int) else f"?{slot}"
