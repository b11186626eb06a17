"""Choosing what a successor most needs to know, and laying it out as the same conversation.

pieces      what can be kept or cut: a sentence, a list, a run of lines, a record, a whole step
splitting   where prose and tool output divide into pieces
records     the line that says what a call did
candidates  the pieces of a whole transcript
features    what a piece's place in its own text says about it
relations   what the work around it says, and what it needs beside it
ranking     features times the weights of `analysis.weights`, in order
choice      as much of that order as fits
layout      from the chosen pieces to folds and excerpts
digests     writing a digest, and reading an earlier one
"""
