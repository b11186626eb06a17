"""Redraws the pictures in this folder from memcli's real output on the sample session. Needs Chromium."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

HERE = Path(__file__).parent
INSPECT = ["inspect", "sample_transcripts/session.jsonl"]
COLUMNS = 90
COLOURS = ["14161a", "ff8178", "5fc78f", "e3b341", "6f9fe0", "e08af0", "56c7d9", "e4e7eb"]
FRAME = """<pre style="width: {columns}ch; padding: 20px; background: {{background}}; color: {{foreground}};
font: 14px/16px 'DejaVu Sans Mono', monospace">{{code}}</pre>"""


def memcli(*arguments):
    environment = {**os.environ, "COLUMNS": str(COLUMNS), "FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": ""}
    command = [sys.executable, "-m", "memcli", *arguments]
    return subprocess.check_output(command, cwd=HERE.parent.parent, env=environment, encoding="utf-8")


def terminal(*arguments):
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    console.print(Text.from_ansi(f"$ memcli {' '.join(arguments)}\n{memcli(*arguments).rstrip()}"))
    colours = [tuple(bytes.fromhex(colour)) for colour in COLOURS]
    theme = TerminalTheme(colours[0], colours[-1], colours)
    return console.export_html(theme=theme, inline_styles=True, code_format=FRAME.format(columns=COLUMNS))


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    tab = browser.new_page(viewport={"width": 1100, "height": 1250})
    tab.set_content(terminal(*INSPECT, "--top", "0"))
    tab.locator("pre").screenshot(path=HERE / "inspect.png")
    tab.set_content(memcli(*INSPECT, "--html", "-"))
    tab.screenshot(path=HERE / "page.png")
