"""Words that give a line away as an error, a decision or a rule. They are English; other lines rank on their names."""

import re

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
