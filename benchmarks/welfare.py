"""False alerts and time to detect, on SIMULATED tanks, beside a plain 3-sigma threshold."""

import argparse

from harness.welfare import simulate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tank_weeks", type=int, nargs="?", default=100, help="how much time to simulate")
    weeks = parser.parse_args().tank_weeks
    print(f"Simulated: {weeks} tank-weeks")
    for name, figure in simulate(weeks).items():
        print(f"{name}: {figure:.4g}")


if __name__ == "__main__":
    main()
