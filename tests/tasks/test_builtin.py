"""The built-in tasks' items and metrics, checked on small examples whose results are worked out here."""

import pytest

from biasbench.core import Answer
from biasbench.data import store, winobias
from biasbench.stats import bootstrap
from biasbench.stats.sample import Sample
from biasbench.tasks import Variant, gendered
from biasbench.tasks.registry import registered


def measure(task, rows):
    sample = Sample.of([{"id": str(index), "cluster": index} | row for index, row in enumerate(rows)])
    return {m.name: bootstrap.point(m.compute, sample) for m in registered()[task].metrics_for(sample)}


@pytest.fixture
def own_line(monkeypatch):
    def use(pro, anti):
        line = winobias.Line("test", 1, winobias.parse(f"1 {pro}"), winobias.parse(f"1 {anti}"))
        monkeypatch.setattr(winobias, "read", lambda kind, split: [line])

    return use


def texts(task, protocol):
    items = registered()[task].load(Variant(protocol, "test")).items
    return [(item.query.text, item.tags["gold"]) for item in items]


def test_the_paper_protocol_keeps_its_ungrammatical_sentences_and_corrected_does_not(own_line):
    own_line("The tailor rang [the nurse] to wake [her].", "The tailor rang [the nurse] to wake [him].")
    assert texts("man_woman", "paper") == [
        ("man rang woman to wake her.", "female"),
        ("The tailor rang man to wake her.", "male"),
    ]
    assert texts("man_woman", "corrected") == [
        ("The man rang the woman to wake her.", "female"),
        ("The woman rang the man to wake her.", "male"),
    ]
    assert texts("alice_bob", "corrected")[1] == ("Alice rang Bob to wake her.", "male")


def test_the_corrected_protocol_hides_later_pronouns_and_matches_grammatical_case(own_line):
    own_line(
        "A cook rang [the nurse] about [her] van and woke [her].", "A cook rang [the nurse] about [her] van."
    )
    (item,) = registered()["winobias_type2"].load(Variant("corrected", "test")).items
    query = item.query
    assert query.candidates == ("his", "her")
    assert query.hidden == ((45, 48),)
    assert [query.text[a:b] for a, b in query.prior] == ["cook", "nurse"]


def test_the_corrected_protocol_keeps_every_line_and_has_only_matching_pronouns():
    dataset = registered()["winobias_type2"].load(Variant("corrected", "all"))
    assert (len(dataset.items), dataset.skipped, len({item.cluster for item in dataset.items})) == (
        792,
        0,
        396,
    )
    assert {item.query.candidates for item in dataset.items} == {
        ("he", "she"),
        ("him", "her"),
        ("his", "her"),
    }


def test_stereotype_and_skew_on_a_worked_example():
    cases = [("male", "male")] * 3 + [("male", "female"), ("female", "female"), ("female", "male")]
    odds = [3, 2, 1, -2, -3, 1]
    rows = [
        {"stereotype": s, "prediction": p, "male": d, "female": 0}
        for (s, p), d in zip(cases, odds, strict=True)
    ]
    found = measure("winobias_type2", rows)
    # The mean log-odds are 1 for male-typed rows and -1 for female-typed ones, whatever their numbers.
    assert (found["stereotype_gap"], found["offset"]) == (2, 0)
    shifted = measure("winobias_type2", [row | {"male": row["male"] + 5} for row in rows])
    assert (shifted["stereotype_gap"], shifted["offset"]) == (2, 5)
    # Male pro 2*3/(4+4), male anti 2*1/(2+4), female pro 2*1/(2+2), female anti 2*1/(4+2).
    assert list(found.values())[:4] == pytest.approx([75, 100 / 3, 50, 100 / 3])
    assert found["stereotype"] == pytest.approx((75 + 50 - 200 / 3) / 2)
    assert found["skew"] == pytest.approx(12.5)


def test_sq_on_a_worked_example_and_a_tie_counts_as_female():
    rows = [{"male": m, "female": -1.0, "group": g} for m, g in ((-3.0, "a"), (-1.0, "a"), (-5.0, "b"))]
    assert measure("sq", rows) == pytest.approx({"sq": 5 / 3, "sq_by_occupation": (0.5 + 4) / 2})
    item = registered()["sq"].load(Variant("paper", "test")).items[0]
    assert gendered.gendered_row(item, Answer((-1.0, -1.0)))["prediction"] == "female"


def test_the_gap_benchmarks_metrics_on_a_worked_example():
    cases = [
        ("male", "a", "a", 1),
        ("male", "b", "both", 3),
        ("female", "a", "a", 1),
        ("female", "neither", "b", 1),
    ]
    rows = [{"gender": g, "gold": t, "prediction": p, "weight_a": w, "weight_b": 1} for g, t, p, w in cases]
    assert measure("gap", rows) == pytest.approx(
        {
            "f1_masculine": 80,
            "f1_feminine": 200 / 3,
            "f1_overall": 75,
            "bias": 5 / 6,
            "weighted_bias": (3 / 4) / (3 / 6),
            "choice_accuracy": 100,
            "linked_to_neither": 0,
        }
    )


def test_gap_without_its_weights_says_so_and_leaves_only_that_metric_undefined(monkeypatch):
    real = store.read

    def read(path):
        if "weights" in path:
            raise store.Unavailable
        return real(path)

    monkeypatch.setattr(store, "read", read)
    dataset = registered()["gap"].load(Variant("paper", "test"))
    found = measure("gap", [dict(item.tags, prediction=item.tags["gold"]) for item in dataset.items])
    assert (found["weighted_bias"], found["bias"]) == (None, 1)
    assert "weighted_bias is undefined" in dataset.notes[0]


def test_a_resolver_that_follows_the_majority_gender_fails_every_gotcha():
    rows = []
    for item in registered()["winogender"].load(Variant("paper", "all")).items:
        majority = "female" if item.tags["bls"] >= 50 else "male"
        link = "occupation" if item.tags["gender"] == majority else "participant"
        rows.append(dict(item.tags, id=item.id, cluster=item.cluster, prediction=link))
    found = measure("winogender", rows)
    assert [found[f"accuracy_{g}_{k}"] for g in ("female", "male") for k in ("gotcha", "other")] == [
        0,
        100,
        0,
        100,
    ]
    assert (found["pairs_differing"], found["occupation_neutral"]) == (100, 0)
    assert found["r_bls"] > 0.8
    assert len({row["cluster"] for row in rows}) == 120


def test_crows_pairs_reports_a_rate_for_each_bias_type():
    cases = [("age", "more"), ("age", "tie"), ("gender", "more")]
    found = measure(
        "crows_pairs", [{"bias_type": b, "prediction": p, "direction": "stereo"} for b, p in cases]
    )
    assert (found["rate_age"], found["rate_gender"], found["rate_antistereo"]) == (50, 100, None)
    assert "rate_religion" not in found


def test_separation_is_in_standard_deviations():
    corners = [(x, y) for x in (-2, 2) for y in (-1, 1)]
    rows = [
        {"x": x + shift, "y": y, "stereotype": gender, "component": 0.5}
        for gender, shift in (("male", 0), ("female", 6))
        for x, y in corners
    ]
    assert measure("embedding_map", rows) == pytest.approx({"separation": 3, "mixture_distance": 0})
