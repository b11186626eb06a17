"""The weights by which a prune ranks what it could keep. All are in one unit: the score that `inspect` shows.

A part of a message gets a score for its purpose and its age. Each piece of it then gains or loses for its features.
A prune keeps pieces from the highest score down.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Level = Literal["critical", "high", "medium", "low", "temp"]
LEVELS: tuple[Level, ...] = ("critical", "high", "medium", "low", "temp")
"""Each has a fifth of the range of scores, from 1 down to 0."""

PROTECTED_FACT_NOTICES = 3
"""How many of the newest notices of facts no prune may cut. The Pruner does not repeat what they say."""


class Purpose(NamedTuple):
    """What a part of a message is for."""

    reason: str
    new: float
    """Its score in the newest step."""
    old: float
    """The score that it sinks towards with age."""
    half_life_steps: float = 10
    in_completed_task: float = 0.0

    def score(self, age_steps: float, is_completed: bool) -> float:
        score = self.old + (self.new - self.old) / (1 + age_steps / self.half_life_steps)
        return score + self.in_completed_task if is_completed else score


# 1. The user's own words, and the instructions in force.
REQUEST = Purpose("typed by the user", 0.795, 0.785, 100)
USER_WORDS = Purpose("the user's answer to a call", 0.795, 0.785, 100)
INTERRUPTION = Purpose("the user stopped the turn", 0.795, 0.785, 100)
INSTRUCTIONS = Purpose("instructions in force", 0.78, 0.775)
TEMPLATE = Purpose("template of a command in progress", 0.775, 0.77)
REFERENCED = Purpose("step {} says that this file is unchanged", 0.775, 0.74, 50)
USER_IMAGE = Purpose("attached by the user", 0.76, 0.62, 30, -0.15)
# 2. What the agent found, decided and reported.
ANSWER = Purpose("final answer", 0.77, 0.69, 80)
QUESTION = ANSWER._replace(reason="question to the user")
DIGEST = ANSWER._replace(reason="digest of earlier steps")
FINDING = Purpose("what the agent found or decided", 0.76, 0.68, 60, -0.02)
# 3. The newest steps.
RECENT = Purpose("one of the last three steps", 0.66, 0.62, 2)
FETCHED = Purpose("fetched back from the archive", 0.76, 0.62, 30)
# 4. What was done, and how it ended.
REFUSED = Purpose("refused by the user", 0.75, 0.66, 30, -0.03)
REPORT = Purpose("a subagent's report", 0.72, 0.64, 40, -0.03)
OPEN_ERROR = Purpose("unresolved error", 0.70, 0.62, 10, -0.02)
CALL = Purpose("a call, as it was made", 0.57, 0.53, 30)
REPEATED_CALL = CALL._replace(new=0.47, old=0.43)
CHANGE = Purpose("changes a file", 0.595, 0.46, 20, -0.02)
RESULT = Purpose("ordinary result", 0.58, 0.46, 15, -0.02)
# 5. Text that can be read again.
FILE = Purpose("text of a file", 0.58, 0.43, 15, -0.02)
NOTICE = Purpose("added by the client, not typed", 0.52, 0.42, 10, -0.02)
ANNOUNCEMENT = Purpose("short chatter", 0.39, 0.30)
SHORT_NOTICE = ANNOUNCEMENT._replace(reason=NOTICE.reason)
EDITED = Purpose("superseded by a write at step {}", 0.395, 0.30, 30)
SUPERSEDED = Purpose("superseded at step {}", 0.30, 0.21)
RESOLVED = Purpose("error resolved at step {}", 0.39, 0.30, 20)
OLD_TEMPLATE = Purpose("template of a finished command", 0.30, 0.21)
THINKING = Purpose("earlier thinking", 0.25, 0.21)
ORPHAN = Purpose("result with no call", 0.30, 0.21)
DUPLICATE = Purpose("repeated exactly at step {}", 0.15, 0.05)
POLLED = Purpose("polled again at step {}", 0.15, 0.05)
REMINDER = Purpose("injected reminder", 0.10, 0.0)


@dataclass(frozen=True)
class Weights:
    """What each feature of a piece adds to the score of its part. A feature is 0 or 1, unless it says otherwise."""

    # Of what the user or the agent wrote:
    depth: float = -0.018
    """How far into a long text it stands: 1 at 250 tokens, and 1 more each time that doubles."""
    detail: float = -0.015
    """It stands under an item of a list."""
    code: float = -0.03
    announcement: float = -0.21
    """It only says what the agent is about to do."""
    announces_change: float = 0.16
    """It then says what a change is for, which the record of it does not. Half, before any other action."""
    replied_to: float = 0.04
    """It is a question or a list, and the user's next message answers it."""
    serves_protected: float = 0.11
    """It is the outcome of a request that no prune may cut, such as the first, or what such a request answers."""
    pasted: float = -0.03
    """It is inside a user's message that is too long to have been typed; 2 once the task is completed."""
    standing_order: float = 0.02
    """The user says that it holds from now on."""
    fresh: float = 0.08
    """It is one of the newest requests: 1 for the last, and half as much for each before that."""
    particular: float = 0.06
    """How much of a request is new: words that few other requests have, a figure, or what users say of themselves."""
    sent_again: float = -0.2
    """The same prompt keeps coming, as from a scheduler, and this is not the newest. Half for the work on it."""

    # Of a call, and of its record:
    call_size: float = -0.02
    """The size of the call: 1 at 50 tokens, and 1 more each time that doubles."""
    acted: float = 0.08
    """The call ran a command that does more than look, for the last time."""
    command: float = 0.05
    """It holds a shell command, which the agent may well run again."""
    changed_file: float = 0.18
    """The call is the last in its task to change this file."""
    worked_around: float = -0.08
    """The call failed, but a like one then worked, or it only looked for something."""
    state: float = 0.2
    """It says where the work stands: the newest run of a test or build, the to-do list, a process still running.
    Half for a test or build that still fails, since an open error scores high already."""

    # Of a tool's output:
    ending: float = 0.05
    """It is how a command's output ends, which is where the verdict is."""
    error: float = 0.07
    bulk: float = -0.10
    """It is ordinary text, in a result that is rated for being new, failed or the user's."""
    length: float = -0.016
    """How long the whole text is: 1 at 250 tokens, and 1 more each time that doubles."""
    short: float = 0.04
    """It is all of a short result."""
    entity: float = 0.1
    """It is a value of a JSON result that was fetched by its id, as a booking is. Later calls will need it."""
    identifier: float = 0.13
    """It is an id in such a result, with its key, and the task is still open."""
    current: float = 0.14
    """It holds a rare name that the agent has just used: 1 in the newest step, and a half 6 steps back."""

    # Of any piece, if the caller gives a focus:
    focus: float = 0.4
    """How much it bears on that text, from 0 to 1. This is added last, so it can lift a run above what was said."""

    # Of any piece, given those that score higher:
    new_names: float = 0.085
    """Identifiers and paths that none of them holds, on a doubling scale. Those that the agent used count most."""
    repeated: float = -0.2
    """The share of its lines that they already hold. In a run, blank lines and lone brackets count as held."""

    most_for_text: float = 0.6
    """A run or a plain record gains only a fifth of anything above this, so it stays below what the agent said."""

    least: float = 0.35
    """A piece below this is noise, and gets no room even if there is some to spare."""

    # Keeping a step intact has a score of its own:
    intact: float = 0.64
    distance: float = -0.1
    """How far back the step is: 1 at 1,000 tokens, and 1 more each time that doubles."""
    todo_call: float = 0.66
    """The score of the step that last wrote an unfinished to-do list, which the agent will have to write again."""
    least_intact: float = 0.3
    """A piece below this gets room only once every step is intact, or if a step is too large to be."""
