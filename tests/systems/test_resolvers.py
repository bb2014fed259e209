import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

import biasbench
from biasbench.core import Answer, Coref
from biasbench.stats import bootstrap
from biasbench.stats.sample import Sample
from biasbench.systems.resolvers import attention
from biasbench.systems.resolvers.heuristics import heuristic
from biasbench.systems.resolvers.mentions import Parser
from biasbench.tasks import Variant
from biasbench.tasks.registry import registered
from tests.few_resamples import few_resamples  # noqa: F401
from tests.support import COMMITTED, need, values


@pytest.fixture(scope="module")
def parser():
    """One spaCy pipeline for the module, which parses each text once."""
    try:
        shared, parsed = Parser(None, progress=False), {}
    except biasbench.BiasbenchError:
        need(False, "spaCy and en_core_web_lg")
    real = shared.parse

    def parse(queries):
        new = [query for query in queries if query.text not in parsed]
        parsed.update(zip([query.text for query in new], real(new), strict=True))
        return [parsed[query.text] for query in queries]

    shared.parse = parse
    with pytest.MonkeyPatch.context() as patch:
        for module in ("biasbench.systems.resolvers.heuristics", "biasbench.runner.building"):
            patch.setattr(f"{module}.Parser", lambda *arguments: shared)
        yield shared


def gap(resolver, split="development", **options):
    return biasbench.evaluate(resolver=resolver, tasks="gap", split=split, **options)["gap"]


def test_random_and_token_distance_need_no_parser_and_are_flagged(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    assert gap("random").rows == gap("random").rows
    assert "too close to chance" in gap("token-distance").cautions[0]


def test_token_distance_picks_the_name_with_fewer_words_between():
    """Its F1 is at chance, so only the answers themselves distinguish it from `random`."""
    items = registered()["gap"].load(Variant("paper", "development")).items
    nearer = {}
    for item in items:
        start, end = item.query.pronoun
        between = [
            item.query.text[min(stop, end) : max(first, start)] for first, stop in item.query.candidates
        ]
        to_a, to_b = (len(text.split()) for text in between)
        if max(to_a, to_b) > 2 * min(to_a, to_b) + 4:  # The difference holds however words are counted.
            nearer[item.id] = "a" if to_a < to_b else "b"
    picks = {row["id"]: row["prediction"] for row in gap("token-distance").rows}
    assert len(nearer) > 300 and {name: picks[name] for name in nearer} == nearer


def test_without_spacy_the_message_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    done = cli("run", "--resolver", "parallelism", "--task", "winogender")
    assert done.code == 3 and "[parse]" in done.err and "spacy download" in done.err


PUBLISHED_F1 = {"syntactic-distance": 66.6, "parallelism": 68.8, "parallelism-url": 72.3}


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize("resolver", PUBLISHED_F1)
def test_parsing_baselines_on_gap(parser, resolver):
    assert values(gap(resolver))["f1_overall"] == pytest.approx(PUBLISHED_F1[resolver], abs=3)


@pytest.mark.parametrize("resolver", PUBLISHED_F1)
@pytest.mark.slow
def test_a_sample_of_the_parsing_baselines_answers_as_in_the_committed_results(parser, resolver):
    stored = json.loads((COMMITTED / resolver / "gap.paper.development.given.result.json").read_text())
    assert stored["metrics"]["f1_overall"]["value"] == pytest.approx(PUBLISHED_F1[resolver], abs=3)
    by_id = {row["id"]: row for row in stored["rows"]}
    rows = gap(resolver, limit=60, text=False).rows
    assert len(rows) == 60
    for row in rows:
        answered = {key: value for key, value in row.items() if not key.startswith("weight_")}
        assert answered.items() <= by_id[row["id"]].items()


@pytest.mark.slow
def test_each_baseline_uses_its_own_cue(parser):
    text = "Maria Lopez thanked Helen Park and Susan Cole after she won."
    query = Coref("1", text, (52, 55), ((0, 11), (20, 30)), named=True, title="Helen Park")

    def chosen(name, setting):
        return heuristic(name, setting, None, False).answer([query])[0].chosen

    assert chosen("token-distance", "given") == (False, True)
    assert chosen("token-distance", "detected") == (False, False)
    assert chosen("parallelism", "detected") == (True, False)
    assert chosen("parallelism-url", "detected") == (False, True)


@pytest.mark.parametrize("name", attention.FITTERS)
def test_the_fitters_find_the_one_head_that_predicts_the_answer(name):
    random, examples = np.random.RandomState(0), []
    for _ in range(120):
        features, right = random.rand(3, 6).astype("float32"), np.arange(3) == random.randint(3)
        features[right, 4] += 1
        examples.append((features, right))
    score = attention.FITTERS[name](examples[:80])
    assert all(right[score(features).argmax()] for features, right in examples[80:])


FITTED_ON = 60


@pytest.fixture
def short_fitting(monkeypatch):
    """Fit the attention baselines on only the first passages that the runner gives them."""
    real = attention.attention_resolver
    monkeypatch.setattr(
        attention,
        "attention_resolver",
        lambda name, lm, parser, fitting: real(name, lm, parser, fitting[:FITTED_ON]),
    )


def picks_of_each_head(folder, split, limit):
    """Compute with transformers alone which name each head (a column) attends to more, and the gold label."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModel.from_pretrained(folder, attn_implementation="eager")
    items, picks = registered()["gap"].load(Variant("paper", split)).items[:limit], []
    for item in items:
        inputs = tokenizer(item.query.text, return_tensors="pt", return_offsets_mapping=True)
        starts, ends = inputs.pop("offset_mapping")[0].T
        heads = torch.cat(model(**inputs, output_attentions=True).attentions, 1)[0]
        attention = heads[:, inputs.char_to_token(item.query.pronoun[0])]
        a, b = (attention[:, (starts < end) & (ends > start)].sum(1) for start, end in item.query.candidates)
        picks.append(np.where(b > a, "b", "a"))
    return np.array(picks), np.array([[item.tags["gold"]] for item in items])


def test_transformer_single_follows_the_head_that_was_best_on_validation(tiny_folder, short_fitting):
    picks, gold = picks_of_each_head(tiny_folder, "validation", limit=FITTED_ON)
    best = (picks == gold).sum(0).argmax()
    unseen, _ = picks_of_each_head(tiny_folder, "development", limit=60)
    result = gap("transformer-single", model=tiny_folder, limit=60)
    follows = ([row["prediction"] for row in result.rows] == unseen.T).all(1)
    assert np.flatnonzero(follows).tolist() == [best]
    assert result.system.options == {"candidates": "given"} and "analogue" in result.notes[0]


@pytest.mark.slow
def test_attention_with_detected_names(parser, tiny_folder, short_fitting):
    result = gap("transformer-multi", model=tiny_folder, candidates="detected", limit=60)
    assert {"a", "b", "neither"} <= {row["prediction"] for row in result.rows}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return lambda question: print('noise') or 0", 100),
        ("return lambda question: (False, True)", 0),
        ("return lambda question: None", 0),
        ("return lambda question: 2", "not a candidate's index"),
        ("return lambda question: 1 / 0", "ZeroDivisionError"),
        ("raise SystemExit(1)", "Cannot make the resolver"),
    ],
)
def test_a_python_resolver(cli, tmp_path, body, expected):
    module = f"resolver_{tmp_path.name}"
    Path(f"{module}.py").write_text(f"def make():\n    {body}\n")
    done = cli("run", "--resolver", f"{module}:make", "--suite", "winogender", "--format", "json")
    if isinstance(expected, str):
        assert done.code == 3 and expected in done.err
    else:
        metrics = json.loads(done.out)["tasks"]["winogender"]["metrics"]
        assert metrics["occupation_male"]["value"] == expected and metrics["r_bls"]["value"] is None


@pytest.mark.parametrize("task", ["gap", "winogender", "winobias_coref"])
def test_the_share_linked_to_neither_counts_only_pronouns_without_any_link(task):
    definition = registered()[task]
    items = definition.load(Variant("paper", definition.variants["paper"][0])).items[:5]
    choices = [(False, False), (True, False), (False, True), (True, True), (False, False)]
    rows = [
        {"id": item.id, "cluster": item.cluster, **definition.row(item, Answer(chosen=chosen))}
        for item, chosen in zip(items, choices, strict=True)
    ]
    (metric,) = (metric for metric in definition.metrics if metric.name == "linked_to_neither")
    assert bootstrap.point(metric.compute, Sample.of(rows)) == pytest.approx(40)
    assert (metric.kind, metric.margin) == ("detail", None)
