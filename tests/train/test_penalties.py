"""Stereotype neutralisation and elastic weight consolidation, on cases small enough to work out by hand."""

import pytest
import torch

from biasbench.train.neutralisation import StereotypeNeutralisation
from biasbench.train.recipes.bert_ase import ElasticWeightConsolidation, squared_gradients


class Words:
    unk_token_id = 99
    ids = {
        "the": [9],
        "he": [0],
        "she": [1],
        "king": [2],
        "queen": [3],
        "nurse": [4],
        "pilot": [5],
        "long": [4, 5],
    }

    def __call__(self, text, add_special_tokens):
        return {"input_ids": [token for word in text.split() for token in self.ids.get(word, [99])]}


@pytest.fixture
def sn():
    rows = [[3.0, 2], [1, 0], [4, 7], [0, 1], [-5, 0], [5, 10]]
    pairs = [("he", "she"), ("king", "queen"), ("long", "she")]
    return StereotypeNeutralisation(
        torch.tensor(rows, requires_grad=True), Words(), pairs, ["nurse", "pilot", "long", "odd"]
    )


def test_sn_gives_the_penalty_and_the_gradient_of_equation_6(sn):
    # The differences (2, 2) and (4, 6) average to (3, 4), of length 5. The projections are -3 and 3 + 8.
    assert sn.direction.tolist() == pytest.approx([0.6, 0.8])
    assert sn.add_gradient() == pytest.approx(14)
    assert sn.embeddings.grad.flatten().tolist() == pytest.approx([0] * 8 + [-0.6, -0.8, 0.6, 0.8])


def test_the_direction_stays_fixed_and_only_stereotyped_rows_get_the_higher_rate(sn):
    sn.rate_factor = 10
    with sn.around_update():
        sn.embeddings.data[[0, 4]] += 1
    assert sn.embeddings[[0, 4]].tolist() == [[4, 3], [5, 10]]
    assert sn.penalty() == pytest.approx(22)


def test_equalising_moves_the_words_to_their_own_mean_along_the_direction_alone(sn):
    sn.equalise_projections()  # from -3 and 11 to 4
    assert sn.embeddings[4:].flatten().tolist() == pytest.approx([-0.8, 5.6, 0.8, 4.4], abs=1e-5)


def test_fisher_squares_each_examples_gradient_before_adding():
    # At even logits the cross-entropy's gradient is -/+ x/2. These two would nearly cancel in one batch.
    weights = torch.zeros(2, requires_grad=True)
    examples = [(2.0, 0), (4.0, 1)]
    losses = [torch.nn.functional.cross_entropy(weights * x, torch.tensor(y)) for x, y in examples]
    assert squared_gradients([weights], losses)[0].tolist() == pytest.approx([1 + 4, 1 + 4])


def test_ewc_gives_the_penalty_and_the_gradient_of_equation_8():
    vector, matrix = torch.tensor([1.0, 1], requires_grad=True), torch.tensor([[2.0]], requires_grad=True)
    ewc = ElasticWeightConsolidation(
        [vector, matrix], [torch.tensor([2.0, 0]), torch.tensor([[3.0]])], strength=0.5
    )
    vector.data += torch.tensor([3.0, 7])
    matrix.data -= 1
    vector.grad = torch.ones(2)
    assert ewc.add_gradient() == pytest.approx(0.5 * (2 * 9 + 0 + 3 * 1))
    assert (vector.grad.tolist(), matrix.grad.tolist()) == ([1 + 6, 1], [[-3]])
