"""The task of the checker: three copies of a sentence encoder, tuned in full."""

import dataclasses
import hashlib
import itertools
import json
import re
from collections.abc import Sequence
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, pad
from tqdm import tqdm
from transformers import BartConfig
from transformers.models.bart.modeling_bart import BartEncoder

from revsum.config import Stage
from revsum.errors import ModelError
from revsum.evaluation.gold import Example
from revsum.evaluation.opinions import Opinion
from revsum.inference.templates import Templates
from revsum.models import checker, store
from revsum.models.encoder_decoder import POSITION_OFFSET
from revsum.models.shape import Shape
from revsum.opinions.aspects import Lexicon
from revsum.opinions.polarity import located
from revsum.training import exercises, methods
from revsum.training.batches import encoded
from revsum.training.exercises import Exercise
from revsum.training.job import Job
from revsum.training.lessons import Course

_HAZARD_PASSES, _LABELLED_AT_ONCE = 2, 512
_AS_IN_BART = {
    r"embeddings\.word_embeddings": "embed_tokens",
    r"embeddings\.position_embeddings": "embed_positions",
    r"embeddings\.LayerNorm": "layernorm_embedding",
    r"encoder\.layer": "layers",
    r"attention\.self\.(q|k|v)\w+": r"self_attn.\1_proj",
    r"attention\.output\.dense": "self_attn.out_proj",
    r"attention\.output\.LayerNorm": "self_attn_layer_norm",
    r"intermediate\.dense": "fc1",
    r"output\.dense": "fc2",
    r"output\.LayerNorm": "final_layer_norm",
}


class Checking:
    def __init__(self, job: Job, device: torch.device) -> None:
        config = job.config
        base, self.revision = store.fetch_base(config.model.base or config.train.base, config.train.revision)
        self.job, self.base_digest = job, hashlib.sha256(base[store.BASE_WEIGHTS].read_bytes()).hexdigest()[:16]
        self.vocabulary = base[store.TOKENIZER].read_bytes()
        self.tokenizer = checker.open_tokenizer(self.vocabulary)
        self.precision = methods.precision_for(config.engine.precision, "full", device)
        encoders = {name: bert_as_bart(base) for name in checker.ENCODERS}
        for encoder in encoders.values():
            encoder.embed_tokens.requires_grad_(False)
        self.model: Any = nn.ModuleDict({**encoders, "heads": checker.Heads(encoder.config.d_model)}).to(device)

    def lessons(self, stage: Stage) -> tuple[Course, list[Exercise]]:
        """A stage of summaries alone is for evidence. A file that a stage names twice is learnt twice in an epoch."""
        job = self.job
        examples = [example for example in job.of_kind(stage.data, Example) if example.support]
        if not job.of_kind(stage.data, Opinion):
            return Course([exercises.of_evidence(example) for example in examples], ()), []
        held = self._of_summaries(examples) + exercises.of_hazards(job.data) * _HAZARD_PASSES
        for file in stage.data:
            held += exercises.of_opinions(job.to_learn([file], Opinion))
        return Course(held, ()), exercises.of_opinions(job.of_kind(job.config.train.validation, Opinion))

    def loss(self, exercise: Exercise) -> tuple[Tensor, int]:
        heads, judgements, encoder = self.model.heads, exercise.judgements, self.model[exercise.encoder]
        aspects = [located(text, aspect) for text, aspect, _ in exercise.opinions]
        texts = [*itertools.chain(*exercise.reviews), *(one.sentence for one in judgements)]
        texts += [text for text, _ in (*aspects, *exercise.hazards)]
        read = checker.encode(texts, self.tokenizer, lambda segments: encoded(encoder, segments)[0])
        losses = []
        if judgements:
            judge = heads.support if exercise.encoder == checker.EVIDENCE else heads.stance
            claims = list(dict.fromkeys(one[:2] for one in judgements))
            reviews = [[read[text] for text in review] for review in exercise.reviews]
            logits = judge([(read[text], span) for text, span in claims], reviews).float()
            found = torch.stack([logits[claims.index(one[:2]), one.reviews, one.question].max() for one in judgements])
            answers = found.new_tensor([one.answer for one in judgements])
            losses.append(2 * binary_cross_entropy_with_logits(found, answers))
        if aspects:
            logits = heads.polarities([(read[text], span) for text, span in aspects]).float()
            losses.append(cross_entropy(logits, logits.new_tensor([shares for *_, shares in exercise.opinions])))
        if exercise.hazards:
            logits = heads.hazards([read[text] for text, _ in exercise.hazards]).float()
            kinds = torch.tensor([kind for _, kind in exercise.hazards], device=logits.device)
            losses.append(cross_entropy(logits, kinds))
        return torch.stack(losses).sum(), 1

    def files(self, history: list[dict[str, Any]]) -> dict[str, bytes]:
        bart = self.model[checker.EVIDENCE].config
        sizes = bart.vocab_size, bart.d_model, bart.encoder_attention_heads, bart.encoder_layers
        shape = Shape(*sizes, decoder_layers=0, positions=checker.TOKENS, embedding_scale=1.0, start=0, bos=0, eos=0)
        info = {"format_version": store.CHECKER_FORMAT_VERSION, "task": "checker", "base": self.job.config.train.base}
        info |= {"revision": self.revision, "shape": dataclasses.asdict(shape), "stages": history}
        contents = json.dumps(info, indent=2).encode() + b"\n", self.vocabulary, checker.packed(self.model.state_dict())
        return dict(zip(store.CHECKER_FILES, contents, strict=True))

    def _of_summaries(self, examples: Sequence[Example]) -> list[Exercise]:
        """The teacher gives the polarity of some aspects in their reviews, which span more domains than the gold."""
        found, config = [exercises.of_summary(example) for example in examples], self.job.config
        if found and config.train.teacher:
            teacher, lexicon = Templates(config.train.teacher, config), Lexicon(store.aspects_to_count(None))
            pairs = [
                (exercise, pair)
                for exercise, example in zip(found, examples, strict=True)
                for pair in exercises.mentioned(exercise, len(example.reviews), lexicon)
            ]
            for start in tqdm(range(0, len(pairs), _LABELLED_AT_ONCE), "teacher", unit="batch"):
                batch = pairs[start : start + _LABELLED_AT_ONCE]
                answers = teacher.probabilities([pair for _, pair in batch]).tolist()
                for (exercise, pair), shares in zip(batch, answers, strict=True):
                    exercise.opinions.append((*pair, shares))
        return found


def bert_as_bart(base: store.BaseFiles) -> Any:
    """The two encoders have the same layers, so the training code and the engine for BART serve a BERT too."""
    bert = json.loads(base[store.BASE_CONFIG].read_bytes())
    if (bert.get("model_type"), bert.get("hidden_act")) != ("bert", "gelu"):
        raise ModelError(f"A checker's base must be a BERT with GELU; {base[store.BASE_CONFIG]} is of another kind.")
    weights = {}
    for name, weight in load_file(base[store.BASE_WEIGHTS]).items():
        for pattern, replacement in _AS_IN_BART.items():
            name = re.sub(pattern, replacement, name.removeprefix("bert."))
        weights[name] = weight.float()
    positions = (
        weights["embed_positions.weight"][: checker.TOKENS] + weights["embeddings.token_type_embeddings.weight"][0]
    )
    weights["embed_positions.weight"] = pad(positions, (0, 0, POSITION_OFFSET, 0))
    encoder = BartEncoder(
        BartConfig(
            vocab_size=bert["vocab_size"],
            d_model=bert["hidden_size"],
            encoder_layers=bert["num_hidden_layers"],
            encoder_attention_heads=bert["num_attention_heads"],
            encoder_ffn_dim=bert["intermediate_size"],
            max_position_embeddings=checker.TOKENS,
            attn_implementation="sdpa",
        )
    )
    encoder.load_state_dict({name: weights[name] for name in encoder.state_dict()})
    return encoder
