"""The headline: whether the stationary distribution is unique and why, and reversibility."""

from engine.analysis.balance import balance
from engine.analysis.classes import classes, periods
from engine.chain import Chain
from engine.explanation.phrases import class_text, quoted
from engine.presentation.blocks import Block, Text


def uniqueness(chain: Chain) -> str:
    found = classes(chain)
    if found.closed_count > 1:
        absorbing = len(found.absorbing) == found.closed_count
        return (
            f"Infinitely many stationary distributions: there are {found.closed_count:,} "
            f"{'absorbing states' if absorbing else 'closed classes'}, so the long run depends on "
            "the start."
        )
    if found.irreducible:
        reason = "every state reaches every other" if chain.size > 1 else "there is only one state"
    elif len(found.absorbing):
        reason = f"every state leads to the absorbing state {quoted(chain, found.absorbing[0])}"
    else:
        reason = f"every state leads to the one closed class, {class_text(chain, 0)}"
    period = periods(chain)[0]
    return f"One stationary distribution: {reason}." + (f" Period {period:,}." * bool(period > 1))


def reversibility(chain: Chain) -> str:
    result, found = balance(chain), classes(chain)
    if not result.holds:
        return "Not reversible."
    if result.trivial:
        return "Detailed balance holds only trivially."
    if found.irreducible:
        return "Reversible."
    which = "the" if found.closed_count == 1 else "each"
    return f"Detailed balance holds within {which} closed class."


def headline(chain: Chain) -> list[Block]:
    return [Text(f"{uniqueness(chain)} {reversibility(chain)}", "answer")]
