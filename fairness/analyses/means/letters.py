"""Post-hoc letters: two groups share a letter exactly when they do not differ."""

from collections.abc import Iterable, Sequence
from string import ascii_letters


def assign_letters(groups: Sequence[str], differing: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Map each of `groups` to its letters, assigned in that order, such that no `differing` pair shares one."""
    cliques = {frozenset(groups)}
    for pair in differing:
        split = {members - {name} if members.issuperset(pair) else members for members in cliques for name in pair}
        cliques = {members for members in split if not any(members < other for other in split)}
    ordered = sorted(cliques, key=lambda members: sorted(map(groups.index, members)))
    letters = [ascii_letters[k % 52] + "′" * (k // 52) for k in range(len(ordered))]
    return {name: "".join(m for m, members in zip(letters, ordered, strict=True) if name in members) for name in groups}
