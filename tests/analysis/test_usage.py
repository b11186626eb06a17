import memcli
from memcli.analysis.context import Context
from tests.pruning.support import work
from tests.support import write


def billed_at(slope, offset):
    """A transcript whose provider counts `slope` times as many tokens, plus a prompt that is not in the file."""
    messages = work()
    sizes = list(Context(memcli.load(write(messages))).sizes.values())
    for index, message in enumerate(messages):
        if message["role"] == "assistant":
            message["usage"] = {"prompt_tokens": round(offset + slope * sum(sizes[:index])), "completion_tokens": 9}
    return memcli.load(write(messages))


def test_calibration_recovers_the_providers_count():
    context = Context(billed_at(1.3, 15_000))
    assert abs(context.calibration.provider_tokens(context.total) - (15_000 + 1.3 * context.total)) < 5


def test_usage_recorded_before_a_prune_does_not_mislead_afterwards():
    pruned = Context(memcli.prune(billed_at(1.3, 15_000), "mask-observations:keep_last_n=0").transcript)
    assert abs(pruned.calibration.provider_tokens(pruned.total) - (15_000 + 1.3 * pruned.total)) < 200


def test_there_is_no_estimate_without_usage():
    assert Context(memcli.load(write(work()))).calibration is None
