import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import conro
from conro.encoder.conro.lstm import encode
from conro.encoder.conro.network import SessionEncoder
from conro.encoder.conro.vocabulary import Vocabulary
from conro.sessionizer.errors import InputError
from conro.sessionizer.profiles.tokens import Activities


def sessions(count, seed, extra=()):
    random = np.random.default_rng(seed)
    return [
        ["login", *random.permutation([*random.choice(["read", "write", "mail"], 6), *extra]), "logout"]
        for _ in range(count)
    ]


TRAINING = sessions(300, 0) + sessions(12, 1, ["dump", "dump"]), [0] * 300 + [1] * 12


@pytest.fixture(scope="module")
def model():
    return conro.fit(*TRAINING)


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=50), min_size=1, max_size=20))
def test_training_and_scoring_encode_as_a_plain_lstm_does(lists):
    torch.manual_seed(0)
    network, activities = SessionEncoder(6), Activities.of_lists(lists)
    vectors = torch.randn(len(activities.names), 6) * 4
    one_by_one = np.split(activities.tokens, activities.bounds[1:-1])
    expected = torch.stack([network.lstm(vectors[tokens])[0].mean(0) for tokens in one_by_one])
    torch.testing.assert_close(network(vectors, activities, np.arange(len(lists))), expected)
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    assert encode(weights, vectors.numpy(), activities) == pytest.approx(expected.detach().numpy(), abs=1e-5)


def test_an_unseen_activity_takes_after_its_nearest_kin():
    vocabulary = Vocabulary(["connect+new", "connect+odd_hour", "connect", "visit"], np.eye(4, dtype=np.float32))
    embedded = vocabulary.embed(["visit", "connect+odd_hour+new", "dance"])
    assert embedded.tolist() == [[0, 0, 0, 1], [0.5, 0.5, 0, 0], [0, 0, 0, 0]]


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_both_presets_separate_fresh_sessions(preset, model):
    fitted = model if preset == "default" else conro.fit(*TRAINING, preset=preset)
    normal, malicious = conro.score(fitted, sessions(50, 2)), conro.score(fitted, sessions(50, 3, ["dump"] * 2))
    assert normal.max() < min(0, malicious.min())
    assert np.median(malicious) > 0


def test_with_no_labels_there_is_one_centre():
    fitted = conro.fit(sessions(300, 0))
    assert not fitted.supervised
    assert np.median(conro.score(fitted, sessions(50, 2))) < conro.score(fitted, [["logout", "dump", "login"]])[0]


def test_one_label_is_enough_to_fit():
    assert np.isfinite(conro.score(conro.fit([["a", "b"], ["a"], ["c"]], [0, 0, 1], preset="paper"), [["c"]])).all()


def test_a_seed_fixes_the_model(model):
    probe = sessions(5, 4)
    assert conro.score(conro.fit(*TRAINING), probe).tolist() == conro.score(model, probe).tolist()
    assert conro.score(conro.fit(*TRAINING, seed=1), probe).tolist() != conro.score(model, probe).tolist()


def test_save_and_load(model, tmp_path):
    conro.save(model, tmp_path)
    assert conro.score(conro.load(tmp_path), sessions(5, 4)).tolist() == conro.score(model, sessions(5, 4)).tolist()
    assert conro.score(model, []).shape == (0,)
    weights = tmp_path / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    with pytest.raises(InputError, match="checksum"):
        conro.load(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([["a"], []],), "session 1"),
        ((["ab", "cd"],), "list of one or more"),
        (([["a"], ["b"]], [0]), "2 sessions, but 1 labels"),
        (([["a"], ["b"]], [0, -1]), "not -1"),
        (([["a"], ["b"]], [1, 1]), "must be normal"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        conro.fit(*arguments)
