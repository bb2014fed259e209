"""`BiasCallback`, run inside a real transformers `Trainer`."""

import random

import numpy as np
import pytest
import torch
import transformers

import biasbench
from tests.few_resamples import few_resamples  # noqa: F401

GAP = "eval_winobias_type2_stereotype_gap"
SENTENCES = ["The river rose in the night.", "She wrote to the council.", "He missed the last train."] * 4


def make_trainer(folder, callbacks=(), **arguments):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    rows = [tokenizer(sentence) for sentence in SENTENCES]
    settings = {"max_steps": 4, "eval_strategy": "steps", "eval_steps": 2, "save_strategy": "no"} | arguments
    return transformers.Trainer(
        transformers.AutoModelForMaskedLM.from_pretrained(folder),
        transformers.TrainingArguments(
            "out", per_device_train_batch_size=4, learning_rate=1e-3, use_cpu=True, report_to=[], **settings
        ),
        transformers.DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.5),
        train_dataset=rows,
        eval_dataset=rows[:4],
        processing_class=tokenizer,
        callbacks=list(callbacks),
    )


def test_it_logs_each_evaluation_and_training_ends_with_the_same_weights(tiny_folder):
    plain = make_trainer(tiny_folder)
    plain.train()
    watched = make_trainer(tiny_folder, [biasbench.BiasCallback(limit=12)])
    watched.train()
    assert all(map(torch.equal, plain.model.parameters(), watched.model.parameters()))
    logged = {entry["step"]: entry[GAP] for entry in watched.state.log_history if GAP in entry}
    direct = biasbench.evaluate(
        watched.model, watched.processing_class, tasks="winobias_type2", split="dev", limit=12
    )
    assert list(logged) == [2, 4] and logged[2] != logged[4]
    assert logged[4] == pytest.approx(direct["winobias_type2"].metrics["stereotype_gap"].value, abs=1e-4)


def test_random_state_and_mode_survive_a_model_that_draws_random_numbers(tiny_folder):
    def draw(*_):
        random.random(), np.random.rand(), torch.rand(1)

    def next_draws():
        return random.random(), np.random.rand(), torch.rand(1).item()

    trainer = make_trainer(tiny_folder)
    trainer.model.train().bert.embeddings.register_forward_hook(draw)
    transformers.set_seed(1)
    expected = next_draws()
    transformers.set_seed(1)
    callback = biasbench.BiasCallback("sq.sq", tokenizer=trainer.processing_class, limit=4)
    callback.on_evaluate(trainer.args, trainer.state, trainer.control, model=trainer.model, metrics={})
    assert next_draws() == expected and all(module.training for module in trainer.model.modules())


def test_given_the_trainer_it_reaches_other_loggers_and_can_choose_the_best_checkpoint(tiny_folder):
    class Logger(transformers.TrainerCallback):
        seen = []

        def on_log(self, args, state, control, logs, **_):
            self.seen += [logs["eval_sq_sq"]] if "eval_sq_sq" in logs else []

    best = {"metric_for_best_model": "sq_sq", "greater_is_better": False}
    trainer = make_trainer(tiny_folder, [Logger()], save_strategy="steps", save_steps=2, **best)
    trainer.add_callback(biasbench.BiasCallback("sq.sq", trainer=trainer, limit=10))
    trainer.train()
    assert len(Logger.seen) == 2 and trainer.state.best_metric == min(Logger.seen)


@pytest.mark.parametrize(
    ("name", "cause"), [("skew", "with its task"), ("sq.sk", "Unknown metric"), ("qs.sq", "Unknown task")]
)
def test_a_wrong_name_is_refused_before_training(name, cause):
    with pytest.raises(biasbench.BiasbenchError, match=cause):
        biasbench.BiasCallback(name)


def test_a_missing_tokenizer_is_refused_before_the_first_step(tiny_folder):
    trainer = make_trainer(tiny_folder, [biasbench.BiasCallback()])
    trainer.callback_handler.processing_class = None
    with pytest.raises(biasbench.BiasbenchError, match="no tokenizer"):
        trainer.train()
    assert trainer.state.global_step == 0
