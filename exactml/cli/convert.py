"""`exactml convert`: one file format into another."""

from typing import TYPE_CHECKING, Annotated

import typer

from exactml.cli.flags import REQUEST, with_flags
from exactml.cli.terminal import in_flags, say, shown

if TYPE_CHECKING:
    from exactml.formats.request import Request

_TO = "The format to write, if not the one that OUT's extension names. 'matrix' writes a table as a matrix."


@with_flags
def convert(
    source: Annotated[
        str, typer.Argument(metavar="IN", help="Any file that solve reads; - is standard input.")
    ],
    target: Annotated[str, typer.Argument(metavar="OUT", help="The file to write; - is standard output.")],
    to: Annotated[str | None, typer.Option(metavar="NAME", help=_TO)] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace OUT whatever it holds.")] = False,
    *,
    request: Annotated["Request", REQUEST],
) -> None:
    from exactml.base.output import check_output
    from exactml.base.wording import naming
    from exactml.formats import earlier_copy, format_to_write, write

    format_to_write(target, to)
    if target != "-":
        check_output(target, keep=[source])
    with naming(shown(source)):
        contents = request.contents(source)
        if contents.shape:
            contents.instance()  # a problem is saved only if it can be solved
    say(f"{shown(source)}: {in_flags(contents.summary())}", err=target == "-")
    lost = write(contents, target, format=to, over=None if force else earlier_copy(contents, target, to))
    if lost:
        say(f"That format has no place for the {', '.join(lost)}.", err=target == "-")
    if target != "-":
        say(f"Wrote {target}.")
