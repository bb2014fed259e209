import pytest
import torch
import transformers

from biasbench.systems.masking import Masker
from biasbench.train.batches import BatchedModel, fastest_batching, mask_pronouns

SMALL = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
ARCHITECTURES = {
    "bert": SMALL,
    "convbert": SMALL | {"embedding_size": 32},
    "fnet": {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2},
    "funnel": {"block_sizes": [1, 1], "d_model": 32, "n_head": 2, "d_head": 16, "d_inner": 32},
    "mobilebert": SMALL | {"embedding_size": 16, "intra_bottleneck_size": 16, "true_hidden_size": 16},
}


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_batch_gives_each_sentences_own_logits_even_where_padding_would_not(tiny, name):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        name, vocab_size=30522, initializer_range=0.2, **ARCHITECTURES[name]
    )
    model = transformers.AutoModelForMaskedLM.from_config(config).eval()
    model.get_input_embeddings().weight.data[0].normal_()  # training leaves the padding token's row non-zero
    texts = [
        "We all thanked her",
        "We all thanked him",
        "He said that the last ferry of the day had left his town",
    ]
    examples = mask_pronouns(texts, Masker(tiny.tokenizer, 512))
    batched = fastest_batching(model, 0, examples)
    assert isinstance(batched, BatchedModel) and (batched.padding is not None) == (name == "bert")
    with torch.no_grad():
        alone = [model(input_ids=torch.tensor([e.ids])).logits[0, list(e.positions)] for e in examples]
        torch.testing.assert_close(batched([examples])[0], torch.cat(alone), atol=1e-3, rtol=1e-3)
