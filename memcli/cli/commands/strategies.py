from memcli.cli import options
from memcli.cli.output import print_json

app = options.new_app()


@app.command()
def strategies(json: options.Json = False) -> None:
    """List the pruning strategies and their options.

    Options are written NAME:key=value,key=value. Repeat --strategy to chain strategies.

    \b
    Examples:
      memcli strategies
      memcli prune session.jsonl --strategy keep-last-n-steps:n=10 --strategy mask-observations
    """
    import textwrap

    from memcli.pruning.strategies.table import STRATEGIES, options_of

    listing = []
    for name, strategy in STRATEGIES.items():
        known = {key: (field.default, field.metadata["help"]) for key, field in options_of(strategy).items()}
        described = [{"name": key, "default": default, "description": help} for key, (default, help) in known.items()]
        listing.append({"name": name, "description": strategy.__doc__, "options": described})
        if not json:
            print(name, textwrap.indent(textwrap.fill(strategy.__doc__ or "", 76), "    "), sep="\n")
            for key, (default, help) in known.items():
                print(f"    {f'{key}={default}':16} {help}")
    if json:
        print_json({"strategies": listing})
