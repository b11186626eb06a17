import pytest

from memcli.analysis.sentences import split_sentences
from memcli.pruning.selection.splitting import split_prose


@pytest.mark.parametrize(
    "sentences",
    [
        ["It failed. ", "Why? ", "No idea!"],
        ["fix it. ", "never push"],
        ["Set it to 5.\n", "Then run it."],
        ["Use a cache, e.g. Redis, i.e. not a file, vs. Memcached etc. Here."],
        ["Run `a. B` on v1.2.3. ", "**Done.** ", "Next."],
        ["测试通过。", "继续\uff01", "好"],
        [],
    ],
)
def test_sentences_add_up_to_the_text(sentences):
    assert split_sentences("".join(sentences)) == sentences


def test_a_prune_does_not_cut_where_an_end_is_in_doubt():
    doubtful = ["The report by J. Doe was in approx. three parts of the folder. ", "The second one has the figures."]
    assert split_prose("".join(doubtful))[0] == doubtful
