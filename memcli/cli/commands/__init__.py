"""One module per command, each with a Typer named `app`."""
