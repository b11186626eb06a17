"""Words that give a line away. They are English; lines in other languages rank on their names and source."""

import re

ANSWERED = "- Answered: "
"""Opens the entry of a digest that says how a request ended."""
HEADINGS = ("Goal", "Constraints", "Decisions", "Files touched", "Done", "What failed", "Open")
"""The sections of a summary."""

ERROR_LINE = re.compile(
    r"\b(?:[Ee]rror|ERROR|FAIL(?:ED|URE)?|[Ff]ailed|[Ff]atal|FATAL|CRITICAL|panic|denied|refused|not found|No such"
    r"|undefined|[Cc]annot|timed out)\b|\w(?:Error|Exception)\b"
)
DECISION = re.compile(
    r"\b(?:decided?|decision|chose|instead|because|root cause|the (?:issue|problem|bug|fix|cause) (?:is|was)"
    r"|turns out|going with|agreed|switch(?:ed|ing) to|changed to|let's use|we'll use)\b",
    re.IGNORECASE,
)
CONSTRAINT = re.compile(
    r"\b(?:must|never|always|don'?t|do not|should(?:n'?t| not)|avoid|prefer|make sure|only use|at most|at least"
    r"|no more than|without)\b",
    re.IGNORECASE,
)
