"""Model-written verdicts on a whole product, which a review's rating supports though its words may not."""

import random
import re

_FOR = [
    "{Overall, |All in all, |}{it|this|this product|this place} is {highly |definitely |}recommended.",
    "{Overall, |}I {would |highly |would definitely |}recommend {it|this|these}{ to anyone|}.",
    "{Overall, |}{it|this} is {a great|a good|an excellent|a solid} {product|choice|buy|option|place|purchase}.",
    "{Overall, |}{it|this} is {well |definitely |}worth {it|a try|buying|a visit}.",
    "{It|This product} {works well|does the job|does what it should|is just what I needed}.",
    "{Most people|Customers} {love it|are very happy with it|are pleased overall}.",
]
_AGAINST = [
    "{Overall, |All in all, |}{it|this|this product|this place} is not recommended.",
    "{Overall, |}I {would not|wouldn't|cannot} recommend {it|this|these}{ to anyone|}.",
    "{Overall, |}{it|this} is {a poor|a bad|a disappointing} {product|choice|buy|option|place|purchase}.",
    "{Overall, |}{it|this} is {not worth the money|not worth it|a waste of money|best avoided}.",
    "{It|This product} {does not work well|does not do the job|is of poor quality}.",
    "{Most people|Customers} {are disappointed|are unhappy with it|would look elsewhere}.",
]


def verdict(is_for: bool, chance: random.Random) -> str:
    form = chance.choice(_FOR if is_for else _AGAINST)
    text = re.sub(r"\{(.*?)\}", lambda options: chance.choice(options[1].split("|")), form)
    return text[0].upper() + text[1:]
