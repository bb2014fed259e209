"""sd   on a classifier or an embedder, gives a text and its counterfactual the
     same output, and keeps the outputs for other texts. It needs no labels

An output is a classifier's logits or an embedder's vector. The teacher is the model as it was.

1. The embeddings of words such as "he" and "she" are merged, and all word embeddings are frozen.
2. Training minimises `SymmetryLoss` on texts with their counterfactuals, and `AnchorLoss` on other texts.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from biasbench.systems.loading.checkpoint import CLASSIFIER
from biasbench.train.corpora import occupations, whole_texts
from biasbench.train.loop import Loop
from biasbench.train.losses import Loss, Step
from biasbench.train.recipe import Recipe, TrainingRun
from biasbench.train.repair import teaching
from biasbench.train.repair.evaluation import TextEvaluator
from biasbench.train.repair.merging import merge_embeddings
from biasbench.train.repair.teaching import RepairSettings, Teacher
from biasbench.train.repair.text_models import text_model
from biasbench.train.starting_model import EMBEDDER, load_repairable

_FOR_CLASSIFIERS = RepairSettings(learning_rate=5e-5, max_steps=100, anchor_sentences=6, anchor_weight=3.0)
_FOR_EMBEDDERS = RepairSettings(learning_rate=2e-4, max_steps=200, anchor_sentences=4)
_DIFFERENCE_WEIGHT = {CLASSIFIER: 2.0, EMBEDDER: 0.0}
_GATE_ON_NAMES = (
    "Words such as he and she now share an embedding, so the default test sentences cannot show any bias. "
    "Texts with names still can, so gate the model on the task counterfactual_names, or with --texts that "
    "have names. If the table above shows that much bias is left, repair again with texts of your own as "
    "--corpus, or with a higher --max-steps or --learning-rate."
)


@dataclass
class SymmetryLoss(Loss):
    """The squared distance of each output from the teacher's mean over the text and its counterfactual.

    A squared distance hardly penalises a small difference between the two, which can still flip a label. So
    the length of that difference is added, times `difference_weight`.
    """

    teacher: Teacher
    difference_weight: float

    def inputs(self, step: Step) -> Sequence[str]:
        return [text for pair in step.share(step.batch) for text in pair]

    def compute(self, step: Step, inputs: Sequence[str], logits: Tensor) -> Tensor:
        by_pair = (len(inputs) // 2, 2, -1)
        target = self.teacher(inputs).view(by_pair).mean(1, keepdim=True)
        outputs = logits.view(by_pair)
        distance = (outputs - target).square().sum() / 2
        difference = outputs.diff(dim=1).norm(dim=-1).sum()
        return (distance + self.difference_weight * difference) / len(step.batch)


@dataclass
class AnchorLoss(Loss):
    """The squared distance from the teacher's output, on `count` texts without gender in each step."""

    teacher: Teacher
    texts: Sequence[str]
    count: int
    weight: float

    def inputs(self, step: Step) -> Sequence[str]:
        return step.share(random.Random(f"{step.seed} anchors").choices(self.texts, k=self.count))

    def compute(self, step: Step, inputs: Sequence[str], logits: Tensor) -> Tensor:
        return self.weight * (logits - self.teacher(inputs)).square().sum() / self.count


def _fit(run: TrainingRun) -> dict[str, Any]:
    settings, model = teaching.settings_of(run), text_model(run)
    teacher = teaching.frozen_teacher(run, model)
    merged = merge_embeddings(run.checkpoint.model, run.checkpoint.tokenizer)
    losses = {
        "symmetry": SymmetryLoss(teacher, _DIFFERENCE_WEIGHT[run.job.model_kind]),
        "anchor": AnchorLoss(
            teacher, run.examples.anchors, settings.anchor_sentences, settings.anchor_weight
        ),
    }
    with teaching.student(run):
        record = Loop(run, losses, choose_epoch=None, batched_model=model).train(run.examples.train)
    cautions = [_GATE_ON_NAMES] if run.job.model_kind == CLASSIFIER else []
    return record | {"merged_tokens": merged, "cautions": cautions}


def _recipe(model_kind: str, settings: RepairSettings) -> Recipe:
    return Recipe(
        fit=_fit,
        presets=lambda corpus: teaching.presets(settings),
        default_corpus=occupations.NAME,
        model_kind=model_kind,
        examples=whole_texts.prepare,
        load_model=load_repairable,
        evaluator=TextEvaluator,
    )


RECIPES = {"sd": [_recipe(CLASSIFIER, _FOR_CLASSIFIERS), _recipe(EMBEDDER, _FOR_EMBEDDERS)]}
