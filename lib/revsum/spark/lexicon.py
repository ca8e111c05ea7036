"""An aspect lexicon, mined from what reviewers pass judgement on: "the strap is flimsy", "great battery life"."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from revsum.opinions.words import FUNCTION_WORDS

_OPINIONS = """
    amazing attentive awesome awful bad beautiful bland bright cheap clean clear comfortable comfy convenient crisp cute
    decent delicious dirty disappointing durable easy excellent exceptional expensive fabulous fantastic fast fine
    flattering flimsy fresh friendly good gorgeous great heavy helpful horrible impressive incredible loose loud lovely
    mediocre nice noisy ok okay outstanding perfect pleasant poor quick quiet reasonable reliable rude sharp slow smooth
    soft solid spacious strong sturdy superb tasty terrible thick thin tight useful weak wonderful
"""
_DEGREES = "not very so really pretty quite too also just always super extremely absolutely a bit little"
_NOT_ASPECTS = """
    above actual actually again already always another anything best better big bit black blue buy choice day deal else
    end enough entire even ever everything extra few find first green here high idea indeed item itself job kind large
    last least less little long looking lot low luck main many medium much new next night now old ones others overall
    own part pink place point problem product purchase really reason red rest result resulting results review reviews
    same second small something sort still stuff themselves thing things three time times two use way well white whole
    year yet
"""
_MOST_ASPECTS = 3000


def mine(reviews: DataFrame) -> list[str]:
    """Takes `product_id` and `text`. Gives aspects of one or two words, those of the most products first."""
    opinion, degree = (f"(?:{'|'.join(words.split())})" for words in (_OPINIONS, _DEGREES))
    phrase = "([a-z]{3,}(?: [a-z]{3,})?)"
    subject = rf"\b(?:the|its|their) {phrase} (?:is|was|are|were|feels?|looks?|seems?) (?:{degree} ){{0,3}}{opinion}\b"
    praised = rf"\b(?:great|good|excellent|nice|poor|bad|terrible|amazing|awesome|delicious) {phrase}(?=[.,!]| and )"
    found = F.array(*(F.regexp_extract_all(F.lower("text"), F.lit(pattern), 1) for pattern in (subject, praised)))
    barred = "|".join(sorted({*FUNCTION_WORDS, *f"{_OPINIONS} {_DEGREES} {_NOT_ASPECTS}".split()}))
    counts = (
        reviews.select("product_id", F.posexplode(found).alias("pattern", "aspects"))
        .withColumn("aspect", F.explode("aspects"))
        .where(~F.col("aspect").rlike(rf"\b(?:{barred})\b"))
        .groupBy("aspect")
        .agg(
            F.count_distinct("product_id").alias("products"),
            F.count("*").alias("mentions"),
            F.count_if(F.col("pattern") == 0).alias("as_subject"),
        )
        .where(F.least("products", "as_subject") >= 2)  # "not good either" never makes "either" a subject
    )
    return [row.aspect for row in counts.orderBy(F.desc("products"), F.desc("mentions"), "aspect").take(_MOST_ASPECTS)]
