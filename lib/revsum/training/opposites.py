"""A clause turned into its opposite, from which the checker learns that shared words are not agreement."""

import random
import re

_PAIRS = """
    good:bad great:terrible excellent:poor amazing:awful wonderful:horrible best:worst easy:hard simple:complicated
    fast:slow quick:slow quickly:slowly friendly:rude helpful:unhelpful attentive:inattentive clean:dirty fresh:stale
    delicious:bland tasty:tasteless comfortable:uncomfortable soft:scratchy sturdy:flimsy durable:fragile quiet:noisy
    reliable:unreliable sharp:blurry bright:dim lightweight:heavy large:small big:tiny long:short thick:thin loose:tight
    affordable:expensive reasonable:outrageous generous:skimpy beautiful:ugly flattering:unflattering well:poorly
    love:hate loved:hated happy:unhappy pleased:disappointed impressive:disappointing accurate:inaccurate high:low
    better:worse strong:weak spacious:cramped hot:cold easily:barely nice:unpleasant useful:useless perfect:useless
"""
_ANTONYMS = {a: b for pair in _PAIRS.split() for a, b in (pair.split(":"), pair.split(":")[::-1])}
_VERBS = """
    last|work|fit|hold|keep|look|feel|taste|sound|smell|take|stay|run|come|make|leak|offer|serve|break|stick|drain|
    charge|help|provide|produce|deliver|fade|shrink|arrive|need|connect|clean|heat|pour|seal
""".replace(" ", "").replace("\n", "")
_WITHOUT_NEGATION = [
    (r"\bdoes(?: not|n't) have\b", "has"),
    (r"\bdoes(?: not|n't) (\w+)", r"\1s"),
    (rf"\bdid(?: not|n't) ((?!fit|hold|keep|feel|run|stick|shrink)(?:{_VERBS})(?<!e))\b", r"\1ed"),
    (r"\bdo(?: not|n't) ", ""),
    (r"\bcan(?:not|'t)\b", "can"),
    (r"\bwon't\b", "will"),
    (r"n't\b| not\b(?! only)| never\b", ""),
]
_WITH_NEGATION = [
    (r"\b(is|are|was|were|would)\b(?= )", r"\1{}"),
    (rf"(?<!the)(?<!The)(?<!and) ({_VERBS})s\b", r" does{} \1"),
    (rf" ({_VERBS})ed\b", r" did{} \1"),
    (r"\b(I|[Ww]e|[Tt]hey) (?=like|love|recommend|work|fit|last|look)", r"\1 do{} "),
    (r"\bhas(?= an? )", "does{} have"),
]


def opposite(clause: str, chance: random.Random) -> str | None:
    for pattern, replacement in _WITHOUT_NEGATION:
        if re.search(pattern, clause):
            return re.sub(pattern, replacement, clause, count=1)
    swapped = re.sub(r"[a-z]+", lambda word: _ANTONYMS.get(word[0], word[0]), clause)
    negation = chance.choice([" not", " not", "n't"])
    negated = (re.sub(pattern, new.format(negation), clause, count=1) for pattern, new in _WITH_NEGATION)
    options = [text for text in (swapped, next((text for text in negated if text != clause), clause)) if text != clause]
    return chance.choice(options) if options else None
