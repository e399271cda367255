"""Which pairs come when, and in which batches."""

from collections import Counter

import numpy as np
import pytest

from gnmt_tf import UserError
from gnmt_tf.data.batches import Sentences, batched
from gnmt_tf.data.mixture import Mixture
from gnmt_tf.data.store import Part
from gnmt_tf.vocab.vocabulary import EOS

PARTS = [
    Part("in/big-1.tsv", 90_000, 9000),
    Part("a.en and a.fr", 1000, 1000),
    Part("b.zip/c", 0, 0),
]


def test_an_epoch_has_each_pair_as_often_as_its_weight_says():
    mixture = Mixture(PARTS, {"big-*": 0.5, "a.fr": 20})
    assert mixture.maxi_batches == 2
    seen = Counter(np.concatenate([mixture.draw(number) for number in range(4)]).tolist())
    assert seen == dict.fromkeys(range(90_000), 1) | dict.fromkeys(range(90_000, 91_000), 40)
    assert "69.2%" in str(mixture)


def test_a_maxi_batch_follows_from_its_number_and_the_seed():
    first, again, other = (Mixture(PARTS, {}, seed) for seed in (0, 0, 1))
    first.draw(0)
    assert first.draw(5).tolist() == again.draw(5).tolist() != other.draw(5).tolist()


@pytest.mark.parametrize(
    ("weights", "message"),
    [({"big": 2}, "no corpus is called big"), ({"*": 0}, "no pair"), ({"a.en": -1}, "from 0 to")],
)
def test_a_weight_that_cannot_be_meant_is_refused(weights, message):
    with pytest.raises(UserError, match=message):
        Mixture(PARTS, weights)


def test_batches_hold_each_pair_once_with_little_padding():
    random = np.random.default_rng(0)
    target = random.integers(1, 60, 20_000)
    source = np.ceil(target * random.uniform(0.7, 1.2, len(target))).astype(int)
    sides = [Sentences(np.repeat(np.arange(len(x)) + 3, x), x) for x in (source, target)]
    batches = batched(*sides, 2000, random)
    assert sorted(np.concatenate([x.source[:, 0] for x in batches]) - 3) == list(range(20_000))
    for batch in batches:
        assert (batch.source[:, 0] == batch.target[:, 0]).all()
        assert batch.target.size <= 2000
        assert (batch.target == EOS).sum() == len(batch.target)
    assert np.mean([(side > 0).mean() for batch in batches for side in batch]) > 0.93
