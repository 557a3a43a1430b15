"""Decides whether a file holds more results or corrects an earlier file. If unsure, it asks the sender.

`compare` checks a file against the earlier files. `compare_with_typed` then checks it against the results
that were typed in.

A result is never overwritten or withdrawn on evidence that could also come from a return leg, or from the
second half of a club night.
"""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from itertools import pairwise

from gradewire.events.made_ids import is_made_id
from gradewire.events.results import Result, Session
from gradewire.events.times import format_time, midnight
from gradewire.ingest.delivery.earlier_files import EarlierFile
from gradewire.ingest.delivery.links import Link, Linker, NewFile, outcome_key
from gradewire.ingest.delivery.lookalikes import find_lookalike
from gradewire.ingest.delivery.typed import find_twins
from gradewire.ingest.formats.describe import describe
from gradewire.ingest.formats.items import Answer, Question, TypedAnswer
from gradewire.systems.phrases import count

_BEYOND_CHANCE = 12
"""This many identical results, for each result that differs, are too many for a return leg."""
_FILES_OFFERED = 3


@dataclass
class Verdict:
    """What a file does to the results of earlier files. Each of its results that has no link is new."""

    links: list[Link] = field(default_factory=list)
    withdrawn: list[Result] = field(default_factory=list)
    continues: EarlierFile | None = None
    """The earlier file of which this file is the latest version."""


class _Comparison:
    """The comparison of a new file with one earlier file."""

    def __init__(self, file: NewFile, earlier: EarlierFile, links: list[Link]) -> None:
        self.file, self.earlier, self.links = file, earlier, links
        linked = {link.old.id for link in links}
        self.unlinked = [old for old in earlier.results if old.id not in linked and not old.voided]
        self.counts = Counter(link.likeness for link in links)
        self.same = self.counts["same"] + self.counts["mirrored"]
        self.doubtful = [link for link in links if link.likeness != "same" and not link.is_certain]
        self.has_dates = bool(file.days) and earlier.results[0].dated
        self.has_same_name = earlier.name == file.name and earlier.is_latest_of_name
        self.missing = (
            self._without_dropped_days(self.unlinked) if links and self.has_dates else self.unlinked
        )
        self.holds_most = len(links) > len(self.missing)

    @property
    def is_related(self) -> bool:
        """Whether the new file may be a version of the earlier file.

        A club's undated files all share some pairings, so without dates the name or the order must also
        match.
        """
        if any(link.is_certain or isinstance(link.old, Session) for link in self.links):
            return True
        if self.has_dates:
            return self.holds_most or len(self.links) > self.counts["moved"]
        is_in_order = 2 * self._run_length > len(self.earlier.results) > 1
        return bool(self.links) and (self.has_same_name or is_in_order or self._is_whole_copy)

    def is_unambiguous(self, spans_days: bool) -> bool:
        """Whether the links can be applied without asking the sender.

        `spans_days` says that the file repeats results from several days. A return leg or a second half is
        one day's play, so such a file must be a new copy of a season's sheet.
        """
        if self.counts["moved"] or self._may_be_an_identical_leg:
            return False
        if self.missing:
            return self.only_overlaps or self._lacks_unread_rows or (spans_days and self._lacks_one_row)
        if not self.doubtful:
            is_certain = all(link.is_certain for link in self.links)
            is_in_order = self._run_length == len(self.links) > 1
            return self.has_dates or is_certain or is_in_order or self._is_whole_copy
        if self.same >= _BEYOND_CHANCE * len(self.doubtful):
            return True
        has_rounds = all(map(_differs_from_a_rematch, self.doubtful))
        is_mostly_same = self.same > len(self.doubtful)
        return self.has_dates and (spans_days or (is_mostly_same and (has_rounds or len(self.file.days) > 1)))

    @property
    def only_overlaps(self) -> bool:
        """Whether the files share only a minor part of the earlier one, as two players' downloads do."""
        if self.earlier.source is None:
            return not self.doubtful
        on_other_days = self.has_dates and all(midnight(old.at) not in self.file.days for old in self.missing)
        is_certain = all(link.is_certain for link in self.links)
        is_apart = is_certain or (on_other_days and not self.has_same_name)
        return is_apart and not (self.holds_most or self.doubtful)

    @property
    def _is_whole_copy(self) -> bool:
        sizes = {self.same, len(self.earlier.results)}
        return len(sizes) == 1 and (self.same == len(self.file.results) or self.same >= _BEYOND_CHANCE)

    @property
    def _may_be_an_identical_leg(self) -> bool:
        """Whether a short one-day file is repeated under another name, with no id, round or time."""
        is_renamed = self.earlier.name not in (None, self.file.name)
        is_short_copy = self._is_whole_copy and self.same < _BEYOND_CHANCE and len(self.file.days) == 1
        return is_renamed and is_short_copy and not any(map(_differs_from_a_rematch, self.links))

    @property
    def _run_length(self) -> int:
        """Roughly how many of the earlier file's results appear consecutively in the new file too."""
        return 1 + sum(later.place == link.place + 1 for link, later in pairwise(self.links))

    @property
    def _lacks_unread_rows(self) -> bool:
        return len(self.missing) <= self.file.unread and self.same > len(self.missing) and not self.doubtful

    @property
    def _lacks_one_row(self) -> bool:
        """Whether exactly one result is missing, and it is dated within the new file's days.

        If it is dated outside them, the new file could be an older copy, so the sender is asked.
        """
        days = self.file.days
        return len(self.missing) == 1 and min(days) <= midnight(self.missing[0].at) <= max(days)

    def _without_dropped_days(self, missing: list[Result]) -> list[Result]:
        """Return `missing` without the old results that a rolling export has dropped.

        An export of the latest results loses its oldest days as it gains newer ones. Those days are not
        withdrawn.
        """
        last, last_before = (max(one.at for one in file.results) for file in (self.file, self.earlier))
        is_certain = all(link.is_certain for link in self.links)
        is_another_export = len(self.links) < len(self.file.results) and (
            is_certain or not self.has_same_name
        )
        if last < last_before or (last == last_before and not is_another_export):
            return missing
        start = min(new.at for new in self.file.results) + 1 if is_certain else min(self.file.days)
        if self._were_misdated([old for old in missing if old.at < start], last_before):
            return missing
        return [old for old in missing if old.at >= start]

    def _were_misdated(self, dropped: list[Result], last_before: int) -> bool:
        """Whether every dropped result reappears on a day already sent, or with only its year changed."""
        linked = {link.place for link in self.links}
        gained = [new for place, new in enumerate(self.file.results) if place not in linked]
        on_past_days = {outcome_key(new) for new in gained if new.at <= last_before}
        yearless = set(map(_without_year, gained))
        return all(outcome_key(old) in on_past_days or _without_year(old) in yearless for old in dropped)


def _without_year(result: Result) -> Hashable:
    return outcome_key(result), format_time(result.at)[5:]


def _differs_from_a_rematch(link: Link) -> bool:
    """Whether an id, a round or a time of day distinguishes the result from a rematch."""
    return link.is_certain or bool(link.old.sequence) or link.old.at != midnight(link.old.at)


def compare(
    file: NewFile, near: list[EarlierFile], replaces: EarlierFile | None, is_named: bool
) -> Verdict | Question:
    """Return what the file does to the earlier files in `near`, or a question for the sender.

    `replaces` is the earlier file that this file is known to replace. `is_named` says that the sender gave
    the file an id, or said that its results are new.
    """
    linker = Linker(file)
    related = sorted(
        (one for earlier in near if (one := _compared(file, linker, None, [earlier])[0]).is_related),
        key=lambda one: (bool(one.unlinked or one.doubtful), -one.same, not one.has_same_name),
    )
    comparisons = _compared(file, linker, replaces, [one.earlier for one in related])
    if replaces:
        return _verdict(comparisons, is_replacement=True)
    spans_days = _spans_days(comparisons)
    unsure = [one for one in comparisons if one.links and not one.is_unambiguous(spans_days)]
    if is_named:  # A new id says that this is another file, unless it is nearly a copy.
        comparisons = [one for one in comparisons if one not in unsure or one.holds_most]
        unsure = [one for one in unsure if one.holds_most]
    lookalike = None if related or is_named else find_lookalike(file, near)
    if not (unsure or lookalike):
        return _verdict(comparisons, is_replacement=False)
    answers = [Answer("These are more results", {"add": True}, f"adds {count(len(file.results), 'result')}")]
    offered = sorted(related, key=lambda one: (not one.holds_most, not one.has_same_name))
    candidates = [lookalike.earlier] if lookalike else [one.earlier for one in offered]
    for earlier in [earlier for earlier in candidates if earlier.handle][:_FILES_OFFERED]:
        verdict = _verdict(_compared(file, linker, earlier, [one.earlier for one in related]), True)
        options: dict[str, str | bool] = {"replaces": earlier.handle or ""}
        answers.append(Answer(f"This replaces {earlier.title}", options, _describe_effect(file, verdict)))
    doubt = lookalike.doubt if lookalike else _describe_doubt(unsure[0])
    return Question(f"is this more results, or a correction? {doubt}", answers)


def compare_with_typed(
    file: NewFile, verdict: Verdict, typed: list[Result], answer: TypedAnswer | None
) -> Verdict | Question:
    """Extend `verdict` to the typed results that the file seems to repeat, or return a question.

    Only the results that `verdict` treats as new are compared, so the sender is asked about each result once.
    """
    linked = {link.place for link in verdict.links}
    twins = find_twins({place: new for place, new in enumerate(file.results) if place not in linked}, typed)
    if not twins or answer == "more":
        return verdict
    if answer == "same":
        # A result that has its own id must keep it, because the file's next version is matched by that id.
        revised = [Link(one.place, one.old, "changed", True) for one in twins if is_made_id(one.new.id)]
        withdrawn = [one.old for one in twins if not is_made_id(one.new.id)]
        return replace(verdict, links=verdict.links + revised, withdrawn=verdict.withdrawn + withdrawn)
    results = count(len(twins), "typed result")
    return Question(
        f"were some of these results typed in already? This file matches {results} by players and date, "
        f"such as: {describe(twins[0].old, file.player_names)}",
        [
            Answer("They are the same results", {"typed": "same"}, f"the file replaces {results}"),
            Answer("They are more results", {"typed": "more"}, f"keeps {results}, and adds the file's too"),
        ],
    )


def _compared(
    file: NewFile, linker: Linker, first: EarlierFile | None, files: list[EarlierFile]
) -> list[_Comparison]:
    """Compare the new file with each earlier file.

    `first` is linked before the others, and so has priority.
    """
    linker.reset()
    groups = [[first], [one for one in files if one.source != first.source]] if first else [files]
    return [
        _Comparison(file, earlier, links)
        for group in groups
        for earlier, links in zip(group, linker.link([one.results for one in group]), strict=True)
    ]


def _spans_days(comparisons: list[_Comparison]) -> bool:
    """Whether the file repeats the pairings of more than one day, with at least half of their outcomes."""
    links = [link for one in comparisons if one.has_dates for link in one.links]
    same = sum(link.likeness == "same" for link in links)
    return 2 * same >= len(links) and len({midnight(link.old.at) for link in links}) > 1


def _verdict(comparisons: list[_Comparison], is_replacement: bool) -> Verdict:
    """Combine the comparisons into a verdict. In a replacement, the first is with the replaced file."""
    verdict, spans_days = Verdict(), _spans_days(comparisons)
    for number, one in enumerate(comparisons):
        is_replaced = is_replacement and number == 0
        # A season's sheet may have come in under several names, and a replacement corrects every part.
        if not (is_replaced or one.holds_most or (one.links and one.is_unambiguous(spans_days))):
            continue
        verdict.links += one.links
        if not one.file.unread and (is_replaced or not one.only_overlaps):
            verdict.withdrawn += one.unlinked if is_replaced else one.missing
        is_latest_version = one.has_same_name or isinstance(one.earlier.results[0], Session)
        if is_replaced or (is_latest_version and one.holds_most and one.missing == one.unlinked):
            verdict.continues = verdict.continues or one.earlier
    return verdict


def _describe_effect(file: NewFile, verdict: Verdict) -> str:
    same = sum(link.likeness in ("same", "mirrored") for link in verdict.links)
    numbers = {
        "adds": len(file.results) - len(verdict.links),
        "corrects": len(verdict.links) - same,
        "withdraws": len(verdict.withdrawn),
        "keeps": same,
    }
    return ", ".join(f"{verb} {count(number, 'result')}" for verb, number in numbers.items() if number)


def _describe_doubt(one: _Comparison) -> str:
    link = (one.doubtful or one.links)[0]
    numbers = {
        "repeats {}": one.same,
        "has {} with another outcome, date or player": one.counts["changed"],
        "has {} with a name respelled": one.counts["respelled"],
        "has {} with another date, time, title or layout": one.counts["moved"],
        "lacks {}": len(one.unlinked),
    }
    *first, last = (fact.format(f"{number:,}") for fact, number in numbers.items() if number)
    facts = f"{', '.join(first)} and {last}" if first else last
    return (
        f"Of the {count(len(one.earlier.results), 'result')} in "
        f"{one.earlier.title}, this file {facts}. One of them is: {describe(link.old, one.file.player_names)}"
    )
