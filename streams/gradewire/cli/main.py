"""The entry point. A command's module is imported only when it runs, so that each starts quickly."""

from importlib import import_module

import click

from gradewire.queries.errors import BadQuery

COMMANDS = {
    "demo": "demo",
    "up": "up",
    "worker": "worker",
    "relay": "relay",
    "send": "send",
    "rate": "rate",
    "export": "export",
    "verify": "verify",
    "history": "lookup",
    "result": "lookup",
    "void": "corrections",
    "exclude": "corrections",
    "merge": "corrections",
    "adjust": "corrections",
    "undo": "corrections",
    "log": "corrections",
    "event": "corrections",
    "pool": "setup",
    "player": "setup",
    "publish": "setup",
    "withdraw": "setup",
    "tick": "setup",
    "season": "setup",
    "erase": "deleting",
    "delete": "deleting",
    "token": "token",
    "needed": "needed",
    "what-if": "what_if",
    "convert": "convert",
    "systems": "systems",
    "report": "report",
    "backtest": "backtest",
    "shadow": "shadow",
    "compare": "shadow",
    "regrade": "regrade",
    "api": "api",
    "status": "status",
    "end-transactions": "transactions",
    "rejected": "rejected",
    "rebuild": "rebuild",
    "backup": "backup",
    "restore": "backup",
    "copy": "backup",
}
"""Maps each command to its module in this package, in the order of the help page.

The module has a function with the command's name.
"""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"gradewire.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # Click exits quietly on a broken pipe.
            raise
        except (OSError, BadQuery) as error:  # An OSError may be a full disk under standard output.
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gradewire")
def main() -> None:
    """Live game and bridge ratings that stay exact under corrections."""
