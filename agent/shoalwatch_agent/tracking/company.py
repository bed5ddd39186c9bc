"""How certain a fish must be to count. A faint one is likelier to be a fish among plain ones, and weed by itself."""

PLAIN_CERTAINTY = 0.8

# How many times as likely as usual a fish is there.
ALONE = 1 / 1.8
IN_COMPANY = 1.2
IN_A_TANK = 1.8
IN_A_SCHOOL = 4.0


def enough_certainty(least_certainty: float, odds: float) -> float:
    """The certainty that rises to `least_certainty` when its odds are multiplied by `odds`."""
    return least_certainty / (least_certainty + (1 - least_certainty) * odds)
