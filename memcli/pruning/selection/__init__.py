"""Choosing, line by line, what the agent is most likely to need next.

lines      split a text into lines
passages   gather the lines of every text that can be cut
names      weigh the identifiers, paths and ids that lines hold
worth      weigh each line for what it is: a request, an error, the text of a file in hand
ranking    order the lines by what they add per token
layout     turn a set of kept lines into excerpts, and decide which steps fold
digest     write what stands in for folded steps
fitting    keep as many lines as the budget allows
"""
