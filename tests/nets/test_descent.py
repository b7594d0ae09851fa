import pickle

import pytest
import torch

from nets.descent import LossNotFinite, cosine, descend


@pytest.fixture
def weight():
    return torch.zeros((), dtype=torch.float64, requires_grad=True)


def test_the_cosine_is_torchs(weight):
    optimiser = torch.optim.SGD([weight], 1.0)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 7)
    for step in range(7):
        assert cosine(7)(step) == pytest.approx(schedule.get_last_lr()[0])
        optimiser.step()
        schedule.step()


def test_every_hook_acts_in_its_place(weight):
    seen = []
    descend(
        torch.optim.SGD([weight], 0.5),
        lambda slope: (slope * weight, weight + 100),
        start=1,
        steps=4,
        draw=lambda step: (10.0 * step,),
        rate=float,
        clip=2.0,
        project=lambda: weight.data.clamp_(min=-5),
        after_step=lambda step, loss: seen.extend([step, loss.item(), weight.item()]),
    )
    assert seen == pytest.approx([1, 100, -1, 2, 99, -3, 3, 97, -5])


def test_a_loss_that_is_not_finite_changes_no_weight(weight):
    with pytest.raises(LossNotFinite) as caught:
        descend(torch.optim.SGD([weight], 1.0), lambda step: weight / (1 - step), steps=3)
    assert weight.item() == -1
    assert "-inf at step 1" in str(pickle.loads(pickle.dumps(caught.value)))
