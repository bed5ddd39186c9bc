import pytest

from harness.support import needs_training


@pytest.fixture(autouse=True)
def torch_is_there():
    needs_training()


def test_an_interrupted_run_carries_on_to_the_same_weights(tmp_path):
    import torch

    from shoalwatch_training.fitting import Schedule, fit

    def trained(name, stop_after=None):
        torch.manual_seed(0)
        model = torch.nn.Linear(3, 1)
        calls = []

        def loss(random, _):
            calls.append(1)
            if len(calls) == stop_after:
                raise KeyboardInterrupt
            return (model(torch.from_numpy(random.normal(size=(4, 3))).float()) - 1).square().mean()

        fit(model, Schedule(700, 0.01, 0, tmp_path / name), loss, lambda _: [1.0])
        return model.weight.tolist(), len(calls)

    with pytest.raises(KeyboardInterrupt):
        trained("a", stop_after=600)
    resumed_weights, resumed_steps = trained("a")
    uninterrupted_weights, _ = trained("b")
    assert resumed_weights == uninterrupted_weights
    assert resumed_steps == 200
