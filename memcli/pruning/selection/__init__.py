"""Choosing, line by line, what the agent is most likely to need next.

passages   cut each text into lines
names      weigh the identifiers, paths and ids that lines hold
worth      weigh each line for what it is: a request, an error, the text of a file in hand
ranking    order the lines by what they add per token
layout     turn a set of kept lines into excerpts and digests
fitting    keep as many lines as the budget allows
"""
