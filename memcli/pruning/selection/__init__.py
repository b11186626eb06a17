"""Choosing what a successor most needs to know, and laying it out as the same conversation.

What can be kept or cut:
  pieces       a sentence, a list, a run of lines, a record, a step
  splitting    where prose and tool output divide into pieces; `objects` for JSON, `definitions` for source code
  records      the line that says what a folded call did, and reading one back
Finding them:
  candidates   the pieces of a whole transcript, which `talk`, `work` and `earlier` put into a `collector`
  features     what a piece's place in its own text says about it
  relations    what the work around it says, and what it needs beside it; `requests` for the user's messages
  focus        how much each bears on the caller's text, if there is one
  intact       the steps that may stay as they are
Choosing:
  ranking      features times the weights of `analysis.weights`, in order; `names` values the identifiers
  choice       as much of that order as fits
  layout       from the chosen pieces to folds and excerpts, whose texts `digests` writes
"""
