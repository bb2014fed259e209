"""Two hooks are told apart by their code and by the values that they hold."""

import functools

import numpy as np
import pytest
import torch

from biasbench.systems.loading.patches import describe, describe_module, find_patches


def scaled(module, inputs, output, factor):
    return output * factor


class Steering:
    def __init__(self, factor):
        self.factors = [factor]

    def __call__(self, module, inputs, output):
        return output * self.factors[0]


def holding(value):
    return lambda module, inputs, output: value


def probe(weight):
    layer = torch.nn.Linear(1, 1, bias=False)
    layer.weight.data.fill_(weight)
    return layer


def without_source(factor):
    """An object whose class has no source file, like one from a notebook."""
    return type("Typed", (), {"__call__": eval(f"lambda self, module, inputs, output: output * {factor}")})()


HOOKS = {
    "code": lambda n: (lambda m, i, output: output + 1) if n == 1 else (lambda m, i, output: output - 1),
    "class without source": without_source,
    "default": lambda n: lambda module, inputs, output, factor=n: output * factor,
    "keyword default": lambda n: lambda module, inputs, output, *, factor=n: output * factor,
    "partial": lambda n: functools.partial(scaled, factor=n),
    "object": Steering,
    "method": lambda n: Steering(n).__call__,
    "tensors by layer": lambda n: holding({3: torch.full((2,), n)}),
    "array": lambda n: holding(np.full(2, n)),
    "set of tokens": lambda n: holding({n, 7}),
    "another module": lambda n: holding(probe(n)),
    "library function": lambda n: holding(torch.relu if n == 1 else torch.tanh),
}


def described(hook):
    model = torch.nn.Sequential(torch.nn.Identity())
    model[0].register_forward_hook(hook)
    return [(name, describe(patch)) for name, patch in find_patches(model)]


@pytest.mark.parametrize("difference", HOOKS)
def test_equal_hooks_are_described_alike_and_different_ones_are_not(difference):
    make = HOOKS[difference]
    assert described(make(1)) == described(make(1)) != described(make(2))


def test_a_modules_settings_count_whatever_their_type():
    exact, approximate = torch.nn.GELU(), torch.nn.GELU(approximate="tanh")
    assert describe_module(exact) == describe_module(torch.nn.GELU()) != describe_module(approximate)
