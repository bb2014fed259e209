"""Recipes and presets. docs/training.md gives the reasons for each departure from the paper."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Recipe:
    augment: bool
    sn: bool = False
    ewc: bool = False


RECIPES = {
    "u": Recipe(augment=False),
    "a": Recipe(augment=True),
    "sn": Recipe(augment=True, sn=True),
    "ewc": Recipe(augment=True, ewc=True),
    "ase": Recipe(augment=True, sn=True, ewc=True),
}


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's."""

    learning_rate: float = 2e-5
    epochs: int = 8
    batch_size: int = 16
    """Examples per step, over all processes together."""
    dropout: float = 0.1
    validation_share: float = 0.2
    ewc_lambda: float = 0.5
    sn_rate_factor: float = 1.0
    """How many times the learning rate the stereotyped words' embeddings get."""
    max_words: int | None = None
    fisher_examples: int | None = None
    max_steps: int | None = None


PRESETS = {
    "paper": Settings(),
    "cpu": Settings(epochs=2, max_words=30, ewc_lambda=100.0, sn_rate_factor=10.0, fisher_examples=200),
}


@dataclass(frozen=True, kw_only=True)
class Job:
    recipe: str
    model: str
    output: Path
    corpus: str = "litbank"
    preset: str = "paper"
    settings: Settings = PRESETS["paper"]
    seed: int = 0
    revision: str | None = None
    trust_remote_code: bool = False
    device: str | None = None
    gender_pairs: Path | None = None
    stereotype_words: Path | None = None
    swap_words: Path | None = None
    checkpoint_every: int = 200
    resume: bool = False
