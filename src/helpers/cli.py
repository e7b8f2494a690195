"""The `genbook` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import os
import shlex
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from helpers.errors import UserError
from helpers.publish import ChapterFailed, skip_iri_grammar

if TYPE_CHECKING:
    from helpers.publish.chapters import Chapter

app = typer.Typer(
    help="Build the book, re-run its experiments, and analyse your own scores.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


class ChapterCommand(TyperCommand):
    """Gives `-p` its two values, which typer cannot declare, and adds the chapter's parameters to `--help`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        next(option for option in self.params if option.name == "parameter").nargs = 2
        ctx.meta["words"] = list(args)
        return super().parse_args(ctx, args)

    def get_help(self, ctx: Any) -> str:
        from helpers.publish.chapters import chapter_names, load

        named = self.make_parser(ctx).parse_args(ctx.meta["words"])[0].get("chapter")
        listing = f"Chapters: {', '.join(chapter_names())}.\nPut one before --help to see its parameters."
        return f"{super().get_help(ctx)}\n\n{load(named).describe() if isinstance(named, str) else listing}"


ChapterName = Annotated[str, typer.Argument(metavar="CHAPTER", help="A notebook's name, such as nli_finetuning.")]
Pairs = Annotated[
    list[str] | None,
    typer.Option("--parameter", "-p", parser=tuple, metavar="NAME VALUE", help="Set a parameter. May be repeated."),
]
Files = Annotated[
    list[Path] | None, typer.Option("--file", "-f", metavar="FILE", help="A YAML file of parameters. May be repeated.")
]
Profile = Annotated[
    str, typer.Option(metavar="P", help="smoke (about a minute), laptop (the published study) or paper (for GPUs).")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before more than 15 minutes of new work.")]
Format = Annotated[Literal["table", "csv"], typer.Option(help="How to print the result.")]


def _chapter(name: str, profile: str, files: list[Path] | None, pairs: Any) -> Chapter:
    from helpers.publish.chapters import configure

    return configure([name], profile, files or [], pairs or [])[0]


@app.command()
def build(profile: Profile = "laptop", file: Files = None) -> None:
    """Execute every chapter from stored runs, and build _build/html."""
    from helpers.publish.book import build_book

    print(build_book(profile, file or []))


@app.command(cls=ChapterCommand)
def run(
    chapter: ChapterName,
    parameter: Pairs = None,
    file: Files = None,
    profile: Profile = "laptop",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write. Default: a new folder under outputs/.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the missing runs and their cost, and stop.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Recompute stored runs too, and compare.")] = False,
    slurm: Annotated[bool, typer.Option("--slurm", help="Send missing runs to Slurm, and wait for them.")] = False,
    yes: Yes = False,
) -> None:
    """Execute one chapter, computing the runs that it lacks, and write its notebook and page."""
    if fresh and slurm:
        raise UserError("--fresh recomputes on this machine, so it cannot be combined with --slurm.")
    chosen = _chapter(chapter, profile, file, parameter)

    from helpers.publish import commands

    if dry_run:
        commands.dry_run(chosen, fresh=fresh, slurm=slurm)
    else:
        commands.run(chosen, out, fresh=fresh, slurm=slurm, yes=yes)


@app.command()
def analyse(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Score files, or folders of them.")],
    in_domain: Annotated[str, typer.Option(metavar="SET", help="The test set that is in-domain.")],
    sets: Annotated[str | None, typer.Option(metavar="A,B", help="The other sets. Default: all of them.")] = None,
    metric: Annotated[str | None, typer.Option(metavar="M", help="Which metric, where there are several.")] = None,
    regressor: Annotated[Literal["gam", "linear", "mlp"], typer.Option(help="The fit to the in-domain score.")] = "gam",
    group: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="Column that names families of related models, or 'prefix' for the first letters of their names.",
        ),
    ] = None,
    repeated: Annotated[
        Literal["refuse", "last", "mean"], typer.Option(help="What to do when one checkpoint has two different scores.")
    ] = "refuse",
    format: Format = "table",
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page of charts.")] = None,
) -> None:
    """Partial correlations between the test sets in your own scores."""
    from helpers.analyse import analyse as analyse_files

    analyse_files(
        paths,
        in_domain,
        sets=None if sets is None else [name.strip() for name in sets.split(",") if name.strip()],
        metric=metric,
        regressor=regressor,
        group=group,
        repeated=repeated,
        format=format,
        report=report,
    )


@app.command()
def runs(format: Format = "table") -> None:
    """List the stored runs with their parameters."""
    from helpers.publish.listing import list_runs

    list_runs(as_csv=format == "csv")


@app.command(cls=ChapterCommand)
def export(
    chapter: ChapterName, parameter: Pairs = None, file: Files = None, profile: Profile = "laptop", yes: Yes = False
) -> None:
    """Print a chapter's score table as CSV."""
    chosen = _chapter(chapter, profile, file, parameter)

    from helpers.publish import commands

    commands.export(chosen, yes)


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Put the book's sources and published runs in a folder."""
    from helpers.publish.init import init as copy_book

    count = copy_book(folder)
    print(f"Copied {count} files. Next: cd {shlex.quote(str(folder))} && genbook build", file=sys.stderr)


def _stop(number: int, _: object) -> None:
    """Unwind, so that kernels and workers are stopped and temporary files removed."""
    print("\nStopped. Nothing stored is lost, and the same command takes up any unfinished run.", file=sys.stderr)
    sys.exit(128 + number)


def main() -> None:
    skip_iri_grammar()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    try:
        app(prog_name="genbook")
    except (UserError, ChapterFailed) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
    except OSError as error:
        if error.errno is None:
            raise
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        print(f"{where}{error.strerror}.", file=sys.stderr)
        sys.exit(2)
