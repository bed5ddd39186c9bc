"""Things that move and are not fish. Labelled footage has too few kinds of them."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.detection.vibe import RADIUS
from shoalwatch_agent.video.frames import Picture
from shoalwatch_training.detector.patches import SIDE, Patch, above

_PIXELS = np.stack(np.meshgrid(np.arange(SIDE), np.arange(SIDE))).astype(np.float32)


def _note_change(patch: Patch, change: Pixels, random: np.random.Generator) -> None:
    """Mark lasting movement in the spread and the mask, as the background would have."""
    usual = cv2.blur(cv2.resize(change, (SIDE // 2, SIDE // 2), interpolation=cv2.INTER_AREA), (3, 3))
    patch.spread = cv2.max(patch.spread, cv2.convertScaleAbs(usual, alpha=random.uniform(0.3, 1.5)))
    patch.mask |= above(change, RADIUS * random.uniform(1, 3))


def sway(patch: Patch, random: np.random.Generator) -> None:
    """Bend parts of the scenery, as a swell bends weed."""
    knots = int(random.integers(4, 12))
    pushes = random.normal(0, (1, 0.5), (knots, knots, 2)) * (random.random((knots, knots, 1)) < random.uniform(0.2, 1))
    field = np.stack(cv2.split(cv2.resize((pushes * random.uniform(1, 8)).astype(np.float32), (SIDE, SIDE))))

    def bent(plane: Pixels, share: float) -> Pixels:
        step = SIDE // len(plane)
        x, y = (_PIXELS[:, ::step, ::step] + field[:, ::step, ::step] * np.float32(share)) / np.float32(step)
        return cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    before = patch.scenery.y
    grey = cv2.addWeighted(bent(before, 1), 0.5, bent(before, random.uniform(0.4, 1)), 0.5, 0)
    patch.scenery = Picture(grey, bent(patch.scenery.u, 0.8), bent(patch.scenery.v, 0.8))
    patch.earlier = bent(patch.earlier, random.uniform(-0.4, 0.4))
    _note_change(patch, cv2.absdiff(before, grey), random)


def _lay(planes: tuple[Pixels, ...], cover: Pixels, colour: Floats, opacity: float) -> None:
    left, top, width, height = cv2.boundingRect(cover)
    for plane, value in zip(planes, colour, strict=False):
        step = SIDE // len(plane)
        rows, columns = slice(top // step, (top + height) // step), slice(left // step, (left + width) // step)
        share = cover[::step, ::step][rows, columns] * np.float32(opacity / 255)
        plane[rows, columns] = plane[rows, columns] * (1 - share) + share * float(value) + 0.5


def _covers_a_fish(patch: Patch, cover: Pixels) -> bool:
    return any(cover[y : y + h + 1, x : x + w + 1].mean() > 50 for x, y, w, h in patch.boxes.astype(int).tolist())


def add_plant(patch: Patch, random: np.random.Generator) -> None:
    """A tuft, a frond or a blade. It is in the scenery too, a little to one side."""
    size = np.exp(random.uniform(np.log(8), np.log(60)))
    root, lean = random.uniform(0, SIDE, 2), random.normal(-np.pi / 2, 0.6)
    points, strokes = [root], []
    for _ in range(random.integers(4, 22)):
        start, angle = points[random.integers(len(points))], lean + random.normal(0, 0.8)
        points.append(start + size * random.uniform(0.15, 0.5) * np.array([np.cos(angle), np.sin(angle)]))
        strokes.append((start, points[-1]))
    thickness, shade = int(1.5 + size * random.uniform(0, 0.14)), random.integers(130, 256, len(strokes)).tolist()

    def drawn(shift: Floats) -> Pixels:
        cover = np.zeros((SIDE, SIDE), np.uint8)
        for (start, end), value in zip(((np.array(strokes) + shift) * 8).astype(int).tolist(), shade, strict=True):
            cv2.line(cover, start, end, (value,), thickness, cv2.LINE_AA, shift=3)
        return cover

    swing = random.normal(0, (0.25, 0.08)) * size**0.85
    if _covers_a_fish(patch, now := drawn(np.zeros(2))):
        return
    row, column = random.integers(SIDE // 2, size=2)
    colour = np.array([patch.scenery.y[2 * row, 2 * column], *(plane[row, column] for plane in patch.scenery[1:])])
    colour, opacity = (colour + random.normal(0, (35, 9, 12))).clip(16, 240), random.uniform(0.3, 1)
    before = cv2.absdiff(patch.picture.y, patch.scenery.y)
    _lay(patch.picture, now, colour, opacity)
    _lay((patch.earlier,), drawn(swing * random.uniform(-0.4, 0.4)), colour, opacity)
    _lay(patch.scenery, cv2.blur(drawn(swing), (3, 3)), colour, opacity * random.uniform(0.5, 1))
    _note_change(patch, cv2.subtract(cv2.absdiff(patch.picture.y, patch.scenery.y), before), random)


def add_weed(patch: Patch, random: np.random.Generator) -> None:
    """A bed of weed whose tips swing into open water. Its scenery and spread come from five moments of the swing."""

    def noise(grain: float) -> Floats:
        knots = max(round(SIDE / grain), 2)
        return cv2.resize(random.standard_normal((knots, knots), np.float32), (SIDE, SIDE))

    x, y = _PIXELS
    tuft = random.uniform(5, 18)
    skyline = random.uniform(40, 130) + ((x - random.uniform(0, SIDE)) / random.uniform(6, 30)) ** 2
    depth = y - skyline + tuft * (0.9 * noise(tuft) + 0.45 * noise(2.5))
    cover = ((depth > 0) * np.float32(random.uniform(0.5, 1))).astype(np.float32)
    if _covers_a_fish(patch, cover * 255):
        return
    level = patch.scenery.y[SIDE // 2, SIDE // 2] + random.normal(0, 30)
    texture = (level + random.uniform(5, 35) * (noise(random.uniform(1.5, 4)) + 0.5 * noise(12))).astype(np.float32)
    reach = (np.exp(-(y - skyline).clip(0) / random.uniform(15, 60)) * (1 + 0.5 * noise(30))).astype(np.float32)
    weed, swing = cv2.merge([cover, texture]), random.uniform(1.5, 9)

    def over(grey: Pixels, push: float) -> tuple[Pixels, Floats]:
        share, shade = cv2.split(cv2.remap(weed, x + reach * np.float32(push), y, cv2.INTER_LINEAR))
        return cv2.convertScaleAbs(grey + (shade - grey) * share), share

    phase = random.uniform(-1.6, 1.6) * swing
    moments = [over(patch.scenery.y, push) for push in np.linspace(-swing, swing, 5)]
    ranked = [grey for grey, _ in moments]
    for step in range(5):
        for k in range(step % 2, 4, 2):
            ranked[k], ranked[k + 1] = cv2.min(ranked[k], ranked[k + 1]), cv2.max(ranked[k], ranked[k + 1])
    tint = 128 + random.normal(0, 9, 2)

    def tinted(picture: Picture, grey: Pixels, share: Floats) -> Picture:
        planes = zip(picture[1:], tint.tolist(), strict=True)
        return Picture(
            grey,
            *(cv2.convertScaleAbs(plane + (np.float32(value) - plane) * share[::2, ::2]) for plane, value in planes),
        )

    patch.picture = tinted(patch.picture, *over(patch.picture.y, phase))
    patch.scenery = tinted(patch.scenery, ranked[2], moments[2][1])
    patch.earlier = over(patch.earlier, phase + random.normal(0, 0.2) * swing)[0]
    patch.spread = cv2.max(patch.spread, cv2.resize(ranked[3] - ranked[1], (SIDE // 2, SIDE // 2)))
    patch.mask |= above(cv2.absdiff(patch.picture.y, ranked[2]), RADIUS * random.uniform(1, 2.5))


def add_particles(patch: Patch, random: np.random.Generator) -> None:
    """Marine snow, and bubbles out of focus."""
    count, drift = int(random.integers(1, 14)), random.normal(0, 4, 2)
    centres, radii = random.uniform(0, SIDE, (count, 2)), np.exp(random.normal(0.3, 0.75, count)).clip(0.5, 16)
    colour, opacity, before = np.array([235, 128, 128]), random.uniform(0.15, 0.7), patch.picture.y.copy()
    for planes, shift in ((patch.picture, 0), ((patch.earlier,), drift)):
        cover = np.zeros((SIDE, SIDE), np.uint8)
        for centre, radius in zip(((centres + shift) * 8).astype(int).tolist(), radii.tolist(), strict=True):
            cv2.circle(
                cover, centre, int(radius * 8), (int(255 / max(radius / 4, 1) ** 0.5),), cv2.FILLED, cv2.LINE_AA, 3
            )
        _lay(planes, cv2.blur(cover, (3, 3)), colour, opacity)
    patch.mask |= above(cv2.absdiff(patch.picture.y, before), RADIUS)
