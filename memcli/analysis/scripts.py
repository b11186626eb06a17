"""Reading a shell script: the shell that it is handed to, and the files that it starts by writing."""

import re
import shlex
from itertools import pairwise, takewhile

from memcli.model.markers import GAP

MOST_COMMAND_CHARS, _MOST_SPLIT_CHARS = 1000, 50_000
_IN_A_SHELL = re.compile(r"(?:\S*/)?(?:ba|z|da)?sh -l?c ")
FILE = r"""['"]?([\w~./@+-]*[./][\w./@+-]+|(?<=['"])[\w~./@+ -]*\.\w+(?=['"]))['"]?"""
_CAT_WRITE = re.compile(rf"cat (?:<<\s?\S+ )?>(>?) ?{FILE}")
_HERE_DOCUMENT = re.compile(r"""<<(-?)\s?['"]?([^\s'";&|<>]+)""")
_SED_WRITE = re.compile(r"""sed -i(?:'[^']*+'|"(?:[^"\\]|\\.)*+"|\\.|[^;&|\n'"])++""", re.DOTALL)
_SED_SCRIPT = ("-e", "--expression", "-f", "--file")
_NO_OPERAND = re.compile(r"-|\d?[<>]")
_STILL_THE_WRITE = re.compile(r"(?:&\d)?\s*(?:\|\| (?:true|:))?")


def without_shell(command: str) -> str:
    """The script in `/bin/zsh -lc 'SCRIPT'`."""
    argv = _split(command) if _IN_A_SHELL.match(command) else []
    return argv[2] if len(argv) == 3 else command


def leading_writes(script: str) -> tuple[tuple[str, ...], str, bool]:
    """The files that `cat >` and `sed -i` write at its start, and whether they are written whole.

    If the script goes on after those, also all of it, without its here-documents.
    """
    files: list[str] = []
    commands, whole = [], True
    while script:
        if cat := _CAT_WRITE.match(script, 0, MOST_COMMAND_CHARS):
            files.append(cat[2])
            commands.append(f"cat >{cat[1]} {cat[2]} {GAP}")
            end, whole = _end_of_document(script), whole and not cat[1]
        elif (sed := _SED_WRITE.match(script)) and (named := _files_of_sed(sed[0])):
            files += named
            commands.append(sed[0].rstrip())
            end, whole = sed.end(), False
        else:
            break
        script = script[end:].lstrip("&; \n") if not _STILL_THE_WRITE.fullmatch(script, end) else ""
    return tuple(dict.fromkeys(files)), script and "; ".join([*commands, script]), whole


def _end_of_document(script: str) -> int:
    opening = _HERE_DOCUMENT.search(script[:MOST_COMMAND_CHARS].partition("\n")[0])
    indent = "\t*" if opening and opening[1] else ""
    closing = opening and re.search(f"\n{indent}{re.escape(opening[2])}$", script, re.MULTILINE)
    return closing.end() if closing else len(script)


def _files_of_sed(command: str) -> list[str]:
    """All its operands but the script. On macOS, `-i` takes the suffix of a backup."""
    words = list(takewhile(lambda word: word != "#", map(str.strip, _split(command)[1:])))
    operands = [
        word
        for before, word in pairwise(words)
        if word and not _NO_OPERAND.match(word) and before not in _SED_SCRIPT and (before, word[0]) != ("-i", ".")
    ]
    return operands if any(word.startswith(_SED_SCRIPT) for word in words) else operands[1:]


def _split(command: str) -> list[str]:
    """Empty if a quote is left open, or if it is so long that `shlex` would take seconds."""
    try:
        return shlex.split(command) if len(command) <= _MOST_SPLIT_CHARS else []
    except ValueError:
        return []
