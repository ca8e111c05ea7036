"""Whether a review is in English, as two patterns that Spark applies too. A review in doubt counts as English."""

import re


def _word(words: str) -> str:
    return f"(?<![^ (¡¿])({'|'.join(words.split())})(?![^ .,!?;:)])"


_ENGLISH = "the and this that with it very not they but have you would these my were when it's"
_COMMON = (
    f"{_ENGLISH} is was are for of great good nice love works easy well best at from up all i or had more than one on"
)
_FOREIGN = (
    "el los las del que es una por para pero lo mi se más está como y le les des est et une je pas pour avec qui ce "
    "der das und ist nicht ich ein eine mit zu für auch sich aber il di che è sono della molto não um uma com mas "
    "het een niet ik zijn maar och är det inte og er ikke nie jest się że bir ve bu için yang dan tidak ini hai"
)
_UNMISTAKABLE = (
    "muy excelente exelente buen bueno buenas malo mala producto calidad gracias encanta encantó perfecto "
    "recomiendo très produit parfait qualité merci sehr qualität produkt empfehlen danke ottimo ottima prodotto "
    "consiglio perfetto muito ótimo ótima produto gostei adorei recomendo goed bardzo polecam çok güzel bagus"
)
_OTHER_SCRIPTS = r"[\u0370-\u052f\u0590-\u0dff\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]"

ENGLISH = rf"{_word(_ENGLISH)}.*?(?!\1[ .,]){_word(_ENGLISH)}"
FOREIGN = "|".join(
    [
        rf"{_word(_FOREIGN)}.*?(?!\1 ){_word(_FOREIGN)}",
        _word(_UNMISTAKABLE),
        _OTHER_SCRIPTS + "{2}",
        f"^(?!.*{_word(_COMMON)})(?:[^ ]+ ){{19}}",
    ]
)


def is_english(lower_case: str) -> bool:
    """Two different words that only English has decide it; failing that, any sign of another language does."""
    return bool(re.search(ENGLISH, lower_case) or not re.search(FOREIGN, lower_case))
