"""Choosing what a successor most needs to know, and laying it out as the same conversation.

pieces      what can be kept or cut: a sentence, a list, a run of lines, a record, a step
splitting   where prose and tool output divide into pieces
objects     where JSON does
records     the line that says what a folded call did, and reading one back
digests     the text of a note, and reading an earlier note or digest
candidates  the pieces of a whole transcript
features    what a piece's place in its own text says about it
relations   what the work around it says, and what it needs beside it
requests    the same for the user's messages
names       which identifiers are likely to be needed again
ranking     features times the weights of `analysis.weights`, in order
intact      the steps that may stay as they are
choice      as much of that order as fits
layout      from the chosen pieces to folds and excerpts
"""
