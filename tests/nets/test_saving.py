import pytest
import torch

from nets import ORNN, WaveORNN

NETWORKS = [
    lambda: ORNN(
        4, 3, 2, leak=0.3, truncation=0.4, shared=(0, 1, 0), fixed={"B0": torch.randn(4, 4), "A1": 0.7}
    ),
    lambda: ORNN(4, 2, 1, level=2, leak=0.6, learn_leak=True, h0=torch.randn(4), dtype=torch.float64),
    lambda: ORNN.from_matrices(A0=torch.randn(2, 4, 4), B1=torch.randn(2, 4, 4), b1=torch.randn(2, 4)),
    lambda: WaveORNN(4, 3, 1, hidden=5, speeds=(0.7, 1.1)).double(),
]


@pytest.mark.parametrize("build", NETWORKS)
def test_a_loaded_network_is_the_saved_one(build, tmp_path):
    net = build()
    net.save(tmp_path / "net.pt")
    state = torch.get_rng_state()
    loaded = type(net).load(tmp_path / "net.pt")
    assert torch.equal(state, torch.get_rng_state())
    X = torch.randn(5, 4, 4).to(next(net.parameters()))
    assert torch.equal(loaded(X), net(X))
    assert loaded.options() == net.options()
    assert [p.requires_grad for p in loaded.parameters()] == [p.requires_grad for p in net.parameters()]
    assert [path.name for path in tmp_path.iterdir()] == ["net.pt"]


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "net.pt"
    writers = [
        lambda: torch.save(ORNN(2, 1).state_dict(), path),
        lambda: torch.save(ORNN(2, 1), path),
        lambda: WaveORNN(4).save(path),
        lambda: path.write_bytes(path.read_bytes()[:500]),
        lambda: path.write_text("text"),
        lambda: path.write_text(""),
    ]
    for write in writers:
        write()
        with pytest.raises(ValueError, match=r"not written by ORNN\.save"):
            ORNN.load(path)
    torch.save({"format": 2, "class": "ORNN"}, path)
    with pytest.raises(ValueError, match="format 2"):
        ORNN.load(path)


def test_a_state_dict_with_another_leak_warns(tmp_path):
    torch.save(ORNN(2, 1, leak=0.5).state_dict(), tmp_path / "state.pt")
    with pytest.warns(UserWarning, match=r"leak=0\.5, and this one has 0\.0"):
        ORNN(2, 1).load_state_dict(torch.load(tmp_path / "state.pt"))
