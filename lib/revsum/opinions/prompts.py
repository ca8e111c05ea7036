"""What a language model is asked for a synthetic reference, and which of its answers are kept (Jung et al., 2024)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from revsum.config import References
from revsum.opinions.aspects import mentions
from revsum.opinions.cleaning import clean
from revsum.opinions.words import FUNCTION_WORDS, words

_KEYWORDS = 5
_REVIEW_CHARACTERS = 600


@dataclass(frozen=True)
class Prompt:
    text: str
    keywords: list[str]
    settings: References

    @classmethod
    def of(cls, reviews: Sequence[str], summary: str | None, settings: References) -> "Prompt":
        """Asks for a paraphrase of `summary`, or without one for a direct summary of the reviews."""
        texts = [clean(review) for review in reviews]
        counts = Counter(word for text in texts for word in dict.fromkeys(words(text)) if word not in FUNCTION_WORDS)
        allowed = set(words(summary)) if summary else counts
        keywords = [word for word, _ in counts.most_common() if word in allowed and len(word) > 3][:_KEYWORDS]
        task = (
            "Rewrite this summary of customer reviews in other words" if summary else "Summarise these customer reviews"
        )
        material = summary or "\n".join(f"- {text[:_REVIEW_CHARACTERS]}" for text in texts)
        text = (
            f"{task}, as one paragraph of {settings.min_words} to {settings.max_words} words in the third person. "
            f"Add no fact, use the words: {', '.join(keywords)}. Answer with the paragraph alone.\n\n{material}"
        )
        return cls(text, keywords, settings)

    def fault(self, answer: str) -> str | None:
        if not self.settings.min_words <= len(answer.split()) <= self.settings.max_words:
            return "length"
        if sum(mentions(answer, word) for word in self.keywords) < self.settings.keyword_share * len(self.keywords):
            return "keywords"
        return "copying" if answer in self.text else None
