"""What one sample counts for. The less its URL looks like a variant or a trap, the more samples it takes."""

from typing import NamedTuple

from sitecrawler.content.addresses import Address, address_of
from sitecrawler.content.groups import Sample
from sitecrawler.content.novelty import SUBSTANTIAL, News
from sitecrawler.extract.marks import IMAGE_SIZE
from sitecrawler.policy.hints import Hint

_NOFOLLOW, _FEED, _DISOWNED = Hint.NOFOLLOW.value, Hint.FEED.value, Hint.DISOWNED.value
_NOTHING_NEW = Hint.NOTHING_NEW.value
_TRACE = 0.05
_EMPTY_STRETCH = 250  # pages with nothing on them that an archive may have in a row
_FILTER_COMBINATIONS = 60


class Weight(NamedTuple):
    """Each is the share of the evidence that a cut takes."""

    as_variant: float
    as_trap: float


def worth(sample: Sample, news: News) -> float:
    """Zero if the page has no content of its own. Else the weight of fruitless samples that it makes up for."""
    if sample.is_form or (news.disowned and not _is_reached_as_content(sample)):
        return 0.1 if news.prose >= SUBSTANTIAL and 2 * news.prose >= news.size else 0
    repeats_a_subject = sample.is_view or not sample.is_fresh
    full = 0.1 if news.disowned else 0.4 if repeats_a_subject else 1
    # Another view of a text is bound to have a few lines that the text lacks, such as its markup.
    is_mostly_known = repeats_a_subject and 3 * max(news.prose, news.rehomed) < news.size
    if news.prose >= IMAGE_SIZE:
        return _TRACE if is_mostly_known else full
    if news.rehomed >= SUBSTANTIAL:
        return _TRACE if is_mostly_known and sample.has_new_token else min(full, 0.2)
    if news.copy_of is not None and (repeats_a_subject or sample.address.opaque):
        return 0
    if repeats_a_subject:
        return _TRACE if news.prose > 0 or news.wordings + news.figures > 2 else 0
    return full if news.wordings + news.figures > 0 else min(full, 0.2) * news.is_new_mix


def _is_reached_as_content(sample: Sample) -> bool:
    """Whether content links to it as to any page, or it follows its predecessor in a series."""
    if sample.is_suspect:
        return False
    if not sample.hints & _NOTHING_NEW or sample.referrer is None:
        return True
    address, before = sample.address, address_of(sample.referrer)
    is_next = address.pattern == before.pattern and (address.slots == before.slots or len(address.parameters) == 1)
    return is_next or (address.is_pager and address.segments[:1] == before.segments[:1] and len(address.parameters) < 3)


def weight(sample: Sample, news: News, *, is_copy: bool) -> Weight:
    """Of a fruitless sample, in the groups of its own pattern."""
    return Weight(_as_variant(sample, news, is_copy or news.is_twin), _as_trap(sample, news))


def _as_variant(sample: Sample, news: News, is_copy: bool) -> float:
    address, is_suspect = sample.address, sample.is_suspect
    if sample.hints & _FEED:
        return 1 / 3
    if sample.is_form:  # on an open wiki, each edit form locks its page for a while
        return 1 / 2
    if address.is_static_file or (address.names_an_edition and not news.disowned and not sample.has_new_token):
        return 0
    if news.disowned:
        return 1 / (3 if is_suspect or (is_copy and address.parameters) else 6 if address.parameters else 12)
    if is_copy and is_suspect:
        return 1 / (3 if news.is_twin else 5)
    if sample.is_view or (is_suspect and not sample.is_fresh):
        return 1 / (6 if sample.hints & _NOFOLLOW else 12)
    if not sample.is_fresh and (address.has_command or not address.parameters):
        return 1 / 12
    return 1 / 12 if is_copy and (address.parameters or address.opaque) else 0


def _as_trap(sample: Sample, news: News) -> float:
    if sample.address.is_file_of_an_edition:  # untranslated pages are copies, and only their whole section is judged
        return 0
    filters = not sample.is_fresh and sum(not value.isdecimal() for value in sample.address.parameters.values()) > 1
    return (0.2 if news.figures else 1) / (_FILTER_COMBINATIONS if filters else _EMPTY_STRETCH)


def wide_groups(sample: Sample) -> list[str]:
    """Groups that mix many patterns. They cut only URLs that no page with content links to.

    Each name is a site and a label for users.
    """
    address = sample.address
    segments = [address.slots.get(position, "") for position in range(len(address.segments))]
    names = [f"/{'/'.join(segments)}{'?...' * bool(address.parameters)}", f"/{''.join(segments[:-1][:1])}/..."]
    if address.parameters:
        names.append("?" + "&".join(f"{name}=*" for name in address.parameters))
    if sample.hints & _DISOWNED:
        names.append("links that only noindex or non-canonical pages have")
    elif _is_view_of_a_view(sample):
        names.append("views that only other views link to")
    return [f"{address.site}\t{name}" for name in names]


def wide_weights(sample: Sample, news: News) -> list[Weight]:
    """Of a fruitless sample, in each of its `wide_groups`."""
    weights = [Weight(0, _as_trap(sample, news)), Weight(0, 1 / _section_run(sample.address))]
    if sample.address.parameters:
        weights.append(Weight(news.is_twin / 10, 0))
    if sample.hints & _DISOWNED:
        weights.append(Weight(1 / 12, 0))
    elif _is_view_of_a_view(sample):
        weights.append(Weight(1 / 24, 0))
    return weights


def _is_view_of_a_view(sample: Sample) -> bool:
    is_generated = bool(sample.address.parameters or sample.address.opaque)
    return is_generated and bool(sample.hints & _NOTHING_NEW) and (sample.is_view or not sample.is_fresh)


def _section_run(address: Address) -> int:
    """A finite copy of a section, such as an untranslated language, gives nothing new either. So the less a
    path looks generated, the longer its section must have given nothing."""
    segments = address.segments
    if len(set(segments)) < len(segments) and not any(map(str.isdecimal, segments)):
        return 60
    return 600 if len(segments) > 3 and "." not in segments[-1] else 6000
