"""The command line. Its modules import the library inside their commands, so that --help is quick."""

import atexit
import gc
import inspect
import io
import sys
from collections.abc import Callable, Collection, Sequence
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from exactml.cli.terminal import Exit, complain
from exactml.errors import InputError

COMMANDS = {  # each is the function of that name, in the module of that name
    "solve": "Prove the optimum of each file.",
    "verify": "Check a proof that solve --proof wrote.",
    "fit": "Find a community, its size and its parameters, and test it against noise.",
    "posterior": "Say how likely each vertex is to be a member.",
    "generate": "Sample a planted model and save the instance.",
    "convert": "Write a graph, a matrix or an instance in another format.",
    "thresholds": "Say whether a model's planted set can be recovered.",
    "sweep": "Measure rates of exact recovery over sizes and signals.",
    "freeze": "Save a graph with its optimum, or its best answer and a bound.",
    "check": "Score a heuristic against proven optima.",
    "serve": "Solve over HTTP.",
}


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        typed = list(ctx.args)
        try:
            return super().invoke(ctx)
        except InputError as error:
            complain(error, keep=typed)
            raise typer.Exit(Exit.BAD_INPUT) from None
        except MemoryError:
            complain("there is not enough memory for this problem")
            raise typer.Exit(Exit.BAD_INPUT) from None
        except KeyboardInterrupt:
            raise typer.Exit(Exit.INTERRUPTED) from None


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"exactml {version('exactml')}")
        raise typer.Exit


def _exactml(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Prove a planted community's maximum-likelihood estimate, the heaviest subgraph or the lightest cut.

    Exit status: 0 done and proven, 1 a check failed, 2 bad input, 3 stopped at a limit, 130 interrupted.
    """


def command(name: str) -> Callable[..., None]:
    return getattr(import_module(f"exactml.cli.{name}"), name)


def program(runnable: Collection[str] = COMMANDS) -> typer.Typer:
    """The other commands are only listed, since importing them and building their flags takes time."""
    app = typer.Typer(
        cls=_Commands,
        callback=_exactml,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,  # loading rich would double the time that --help takes
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name, summary in COMMANDS.items():
        if name in runnable:
            from exactml.cli.flags import Panelled

            function = command(name)
            parser = getattr(sys.modules[function.__module__], "ManyValues", Panelled)
            app.command(cls=parser, help=f"{summary}\n\n{inspect.getdoc(function) or ''}")(function)
        else:
            app.command(name, help=summary)(lambda: None)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the terminal's encoding
    atexit.register(gc.freeze)  # collecting numba's objects on the way out takes a fifth of a second
    words = sys.argv[1:] if arguments is None else arguments
    program([word for word in words if word in COMMANDS][:1])(arguments, prog_name="exactml")
