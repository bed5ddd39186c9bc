"""How certain a fish must be to count. A faint one is likelier to be a fish among plain ones, and weed by itself."""

PLAIN_CERTAINTY = 0.8
ALONE, IN_COMPANY, IN_A_TANK, IN_A_SCHOOL = 1 / 1.8, 1.2, 1.8, 4.0
"""How many times as likely as usual a fish is there."""


def enough_certainty(least_certainty: float, odds: float) -> float:
    return least_certainty / (least_certainty + (1 - least_certainty) * odds)
