"""A language model that writes synthetic references: behind an OpenAI-compatible endpoint, or in this process."""

import os
from typing import Protocol

from revsum.config import References
from revsum.errors import ModelError

_TOKENS_PER_WORD = 3


class Teacher(Protocol):
    concurrency: int

    def answer(self, prompt: str, seed: int) -> str | None:
        """None if the answer was cut off."""


class Endpoint:
    def __init__(self, url: str, name: str, settings: References) -> None:
        import openai

        self._client = openai.OpenAI(base_url=url, api_key=os.environ.get("OPENAI_API_KEY") or "none", max_retries=4)
        self._name, self._settings, self.concurrency = name, settings, settings.concurrency

    def answer(self, prompt: str, seed: int) -> str | None:
        import openai

        try:
            reply = self._client.chat.completions.create(
                model=self._name,
                messages=[{"role": "user", "content": prompt}],
                temperature=self._settings.temperature,
                max_tokens=_TOKENS_PER_WORD * self._settings.max_words,
                seed=seed,
            )
        except openai.APIError as error:  # its own message can quote the key
            cause = f"answered {error.status_code}" if isinstance(error, openai.APIStatusError) else "does not answer"
            raise ModelError(
                f"The endpoint at {self._client.base_url.host} {cause} for the model {self._name}."
            ) from None
        if not getattr(reply, "choices", None):
            raise ModelError(f"The endpoint at {self._client.base_url.host} does not answer as OpenAI's API does.")
        return None if reply.choices[0].finish_reason == "length" else reply.choices[0].message.content


class Local:
    concurrency = 1

    def __init__(self, name: str, device: str, settings: References) -> None:
        from transformers import AutoModelForCausalLM, AutoTokenizer

        from revsum.engine.devices import choose_device

        try:
            self._tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model = AutoModelForCausalLM.from_pretrained(name, use_safetensors=True, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise ModelError(
                f"Cannot load {name} from a folder or the hub; for a server, add --endpoint URL."
            ) from error
        if not self._tokenizer.chat_template:
            raise ModelError(f"{name} is not a chat model: its tokenizer has no chat template.")
        self._model, self._settings = model.to(choose_device(device)), settings

    def answer(self, prompt: str, seed: int) -> str | None:
        from transformers import set_seed

        set_seed(seed)
        chat, limit = [{"role": "user", "content": prompt}], _TOKENS_PER_WORD * self._settings.max_words
        given = self._tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        sampling = {"do_sample": True, "temperature": self._settings.temperature, "max_new_tokens": limit}
        written = self._model.generate(**given.to(self._model.device), **sampling)[0, given["input_ids"].shape[1] :]
        return str(self._tokenizer.decode(written, skip_special_tokens=True)) if len(written) < limit else None
