import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shoalwatch_agent.detection.vibe import ViBe


def as_planes(model, shape):
    height, width = shape
    by_sample = model.samples.transpose(1, 0, 2).reshape(20, -1)
    return by_sample[:, : height * width].reshape(20, height, width).copy()


def reference_step(samples, grey, draws):
    """ViBe as published, on samples laid out as [sample, row, column]."""
    foreground = (abs(samples.astype(int) - grey) < 20).sum(0) < 2
    pixel = -1
    for jump, own, other, dy, dx in draws:
        pixel += jump
        if pixel >= grey.size:
            break
        y, x = divmod(pixel, grey.shape[1])
        if not foreground[y, x]:
            samples[own, y, x] = grey[y, x]
            if 0 <= y + dy < grey.shape[0] and 0 <= x + dx < grey.shape[1]:
                samples[other, y + dy, x + dx] = grey[y, x]
    return np.where(foreground, 255, 0)


@given(st.integers(1, 40), st.integers(1, 70), st.integers(0, 999), st.sampled_from([10, 40, 255]))
def test_kernel_equals_the_plain_reference(height, width, seed, noise):
    random = np.random.default_rng(seed)
    scene = random.choice([0, 15, 128, 240, 255], (height, width))
    model = ViBe(scene.astype(np.uint8), seed)
    samples = as_planes(model, scene.shape)
    for _ in range(6):
        grey = (scene + random.integers(-noise, noise + 1, scene.shape)).clip(0, 255).astype(np.uint8)
        mask = model.apply(grey)
        assert (mask == reference_step(samples, grey, model.last_draws)).all()
        assert (as_planes(model, scene.shape) == samples).all()


def test_one_pixel_in_16_updates_itself_and_a_neighbour():
    model = ViBe(np.full((240, 320), 100, np.uint8))
    model.apply(np.full((240, 320), 105, np.uint8))
    assert (model.samples == 105).sum() == pytest.approx(2 * 240 * 320 / 16, rel=0.05)


def test_the_seed_decides_the_model():
    frames = np.random.default_rng(0).integers(90, 130, (5, 30, 40), np.uint8)
    models = [ViBe(frames[0], seed) for seed in (1, 1, 2)]
    for model in models:
        for frame in frames:
            model.apply(frame)
    assert (models[0].samples == models[1].samples).all()
    assert (models[0].samples != models[2].samples).any()
