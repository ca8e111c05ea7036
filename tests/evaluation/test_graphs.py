import json
import random

import pytest

from revsum.errors import InputError
from revsum.evaluation.graphs import edge_scores, from_penman, read_graphs
from revsum.evaluation.opinions import Opinion, read_opinions
from revsum.opinions.graphs import Node, projected
from revsum.training.augmenting import contrasted, corrupted
from tests.reviews import json_lines

SOUP = "(t / taste-02~e.4 :polarity -~e.3 :ARG1 (s / soup~e.1 :wiki - :ARG1-of (w / warm-07)))"
SAID = "The soup does n't taste"


def test_penman_gives_concepts_alignments_and_edges_one_way_round(tmp_path):
    (tmp_path / "a.txt").write_text(f"# A title\r\n\r\n# ::tok {SAID}\r\n{SOUP}\r\n \r\n# ::snt Soups!\r\n(s / soups)")
    first, second = read_graphs(tmp_path / "a.txt")
    assert first.nodes == (Node("taste", (4,)), Node("soup", (1,)), Node("warm", ()), Node("not", (3,)))
    assert set(first.edges) == {(0, "ARG1", 1), (2, "ARG1", 1), (0, "polarity", 3)}
    assert first.word_edges() == {(4, "ARG1", 1), (4, "polarity", 3)}
    assert second.nodes == (Node("soups", (0,)),)


def test_nodes_find_their_tokens_however_the_sentence_is_split():
    graph, tokens = from_penman(SOUP, "", SAID), [(0, 0), (0, 3), (4, 6), (6, 8), (9, 14), (14, 16), (17, 22)]
    found = graph.aligned("The soup doesn't taste", tokens)
    assert [[at for at, is_own in enumerate(row) if is_own] for row in found] == [[6], [2, 3], [], [4, 5]]


def test_edges_between_words_are_scored_with_and_without_their_labels(tmp_path):
    edges = [[2, ":domain", 0], [2, ":domain", 0], [1, ":degree-of", 2], [1, ":mod", 1]]
    (tmp_path / "a.json").write_text(json.dumps([{"amr_tokens": ["Soup", "very", "hot"], "amr_edges": edges}]))
    gold = read_graphs(tmp_path / "a.json")
    guess = projected(gold[0].words, [(2, "degree", 1), (0, "mod", 2), (0, "mod", 1)])
    assert edge_scores([guess], gold) == {"labelled_f1": 40.0, "unlabelled_f1": 80.0}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"graph": SOUP[:-1]}, "is malformed"),
        ({"graph": SOUP.replace(":polarity", ") :polarity")}, "is malformed"),
        ({"graph": "(t / taste :ARG1)"}, "is malformed"),
        ({"graph": "soup"}, "is malformed"),
        ({"graph": SOUP.replace("e.4", "e.5")}, "alignment 5, out of range"),
        ({"graph": f"# ::snt Other words\n{SOUP}"}, "another sentence"),
        ({"graph": f"(a / and {':mod 1 ' * 9}{''.join(f':op{n} {n} ' for n in range(300))})"}, "limit is 256"),
        ({"polarity": "meh"}, "unknown polarity 'meh'"),
        ({"aspect": None}, "needs a `text` and an `aspect`"),
    ],
)
def test_a_bad_record_is_named_with_the_cause(tmp_path, change, cause):
    good = {"text": SAID, "aspect": "soup", "polarity": "Negative", "graph": SOUP}
    (tmp_path / "a.jsonl").write_text(json_lines([good, good | change]))
    with pytest.raises(InputError, match=f"Line 2 of .*{cause}"):
        read_opinions(tmp_path / "a.jsonl")


def test_noise_masks_and_deletes_and_keeps_the_order_and_the_ends():
    whole = list(range(1, 21))
    noisy = [corrupted(whole, 0, random.Random(seed)) for seed in range(200)]
    for segment in noisy:
        kept = [token for token in segment if token]
        assert (kept, segment[0], segment[-1]) == (sorted(set(kept)), 1, 20)
    assert {(0 in segment, len(segment) < 20) for segment in noisy} >= {(True, True), (True, False), (False, True)}


def test_sentences_that_differ_are_joined_with_their_graphs():
    said = [
        ("Food rocks.", "food", "positive"),
        ("Staff sulk.", "staff", "negative"),
        ("Hi all.", "miscellaneous", "neutral"),
    ]
    opinions = [Opinion(*one, projected(one[0][:-1].split(), [(1, "ARG0", 0)])) for one in said]
    for seed in range(20):
        food, alone, staff = sorted(contrasted(opinions, random.Random(seed)), key=lambda one: one.aspect)
        assert (alone, food.text, food.polarity, staff.polarity) == (opinions[2], staff.text, "positive", "negative")
        assert (food.graph.key, food.graph.word_edges()) == (food.key, {(1, "ARG0", 0), (4, "ARG0", 3)})
