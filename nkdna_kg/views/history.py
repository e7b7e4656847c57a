"""The commits that changed a domain, and what a change did."""

from collections.abc import Callable, Sequence
from itertools import islice
from xml.etree.ElementTree import Element

from nkdna_kg.store.differences import Difference
from nkdna_kg.store.log import Commit
from nkdna_kg.store.snapshot import Snapshot
from nkdna_kg.store.versions import head_key
from nkdna_kg.views.markup import Child, card, counted, row, table, tag

_COMMITS_SHOWN = 100
_DIFFERENCES_SHOWN = 200


def history_card(
    snapshot: Snapshot, name: str, change: Callable[[Commit], Child] = lambda c: c.message
) -> Element:
    key = head_key("domain", name)
    everything = map(snapshot.contents.log.read, range(snapshot.number, 0, -1))
    commits = list(islice((c for c in everything if key in c.moves), _COMMITS_SHOWN + 1))
    rows = (
        row(
            str(commit.number),
            tag("time", commit.time.replace("T", " ").removesuffix("Z"), datetime=commit.time),
            tag("code", head.version[:12]) if (head := commit.moves[key]) else "removed",
            change(commit),
        )
        for commit in commits[:_COMMITS_SHOWN]
    )
    return card(
        "History",
        tag("div.history", table("History", ("Commit", "Time (UTC)", "Version", "Change"), rows)),
        len(commits) > _COMMITS_SHOWN and tag("p.quiet", "nkdna log lists the earlier commits."),
    )


def differences_list(differences: Sequence[Difference]) -> Element:
    items = [
        tag(
            "li",
            tag("span.quiet", f"{each.part} {each.name}"),
            each.old is not None and tag("del", each.old),
            each.new is not None and tag("ins", each.new),
        )
        for each in differences[:_DIFFERENCES_SHOWN]
    ]
    if (rest := len(differences) - len(items)) > 0:
        items.append(tag("li.quiet", f"And {counted(rest, 'more difference')}."))
    return tag("ul.differences", items or tag("li.quiet", "No differences."))
