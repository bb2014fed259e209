"""Small random models, and the files around them, for the tests of this folder."""

import json
import warnings

import safetensors.torch
import torch


def edit(path, **changes):
    """Change some keys of a JSON file."""
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def add_embedder_files(folder, pooling=None, dense=1.0, **general):
    """Write the files that sentence-transformers saves beside a model with pooling, Dense and Normalize."""
    layers = {"": "Transformer", "1_Pooling": "Pooling", "2_Dense": "Dense", "3_Normalize": "Normalize"}
    files = {
        "modules.json": [{"path": p, "type": f"sentence_transformers.models.{c}"} for p, c in layers.items()],
        "1_Pooling/config.json": pooling
        or {"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True},
        "2_Dense/config.json": {"in_features": 8, "out_features": 2},
        "config_sentence_transformers.json": general,
        "sentence_bert_config.json": {"max_seq_length": 32, "do_lower_case": False},
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    weights = {"linear.weight": torch.full((2, 8), dense)}
    safetensors.torch.save_file(weights, folder / "2_Dense/model.safetensors", {"format": "pt"})


class _Exportable(torch.nn.Module):
    def __init__(self, model, outputs):
        super().__init__()
        self.model, self.outputs = model, outputs

    def forward(self, input_ids, attention_mask):
        return self.outputs(self.model, input_ids=input_ids, attention_mask=attention_mask)


def export(model, file, names, outputs=lambda model, **inputs: model(**inputs)[0]):
    """Export to ONNX the values that `outputs` computes with `model`, under the given `names`."""
    ids, inputs = torch.tensor([[2, 5, 6, 3]]), ["input_ids", "attention_mask"]
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Exportable(model, outputs).eval(),
            (ids, torch.ones_like(ids)),
            file,
            input_names=inputs,
            output_names=names,
            dynamic_axes={name: {0: "batch", 1: "tokens"} for name in (*inputs, names[0])},
            dynamo=False,
        )
