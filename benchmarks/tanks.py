"""Counts, speeds and feeding activity in real tanks. The footage is altered where a figure says so."""

from pathlib import Path

from benchmarks.common import data_folder
from harness.tanks import SETTLING_S, ZEBRAFISH, Analysed, ending_still, feeding_auc, painted_out


def zebrafish(video: Path, fish: int) -> None:
    usual = Analysed(video)
    print(f"{video.name}: count error {usual.count_error(fish, SETTLING_S):.3f}")

    still = ending_still(video)
    _, last_whole_window = still.windows[-2]
    cells = last_whole_window.cells()
    alerts = " ".join(alert.type for alert in still.alerts)
    print(f"  ending still: {cells['fish']} fish, {cells['motionless']} motionless; alerts: {alerts}")

    error, remaining = painted_out(video, fish)
    print(f"  three painted out: count error {error:.3f}, and {remaining:.2f} fish in the last second")

    half = Analysed(video, speed=0.5).speed_bl_s() / usual.speed_bl_s()
    double = Analysed(video, speed=2).speed_bl_s() / usual.speed_bl_s()
    print(f"  speed at half and double: {half:.3f} {double:.3f}")


def main() -> None:
    data = data_folder()
    for name, fish in ZEBRAFISH.items():
        zebrafish(data / "tank" / name, fish)
    for video in sorted((data / "feeding").glob("*.mp4")):
        print(f"{video.name}: activity AUC {feeding_auc(video):.3f}")


if __name__ == "__main__":
    main()
