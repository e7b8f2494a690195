"""The analysis of anyone's scores, from the names that they type to a table and a report."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from helpers.errors import UserError, did_you_mean
from helpers.scores import describe, read_scores, select, to_csv
from helpers.scores.identify import Repeated
from helpers.scores.names import listing
from helpers.stats import Analysis, analyse_scores
from helpers.stats.regressors import check_regressor

FORMATS = ("table", "csv")


def partial_correlations(
    scores: pd.DataFrame,
    in_domain: str,
    *,
    sets: Sequence[str] | None = None,
    metric: str | None = None,
    regressor: str = "gam",
) -> pd.DataFrame:
    """What `genbook analyse --format csv` prints: `run, set_a, set_b, r, low, high`, then more.

    Names and the metric are chosen as the command chooses them, and `attrs["notes"]` says what was read.
    """
    table, in_domain = select(scores, in_domain, sets, metric)
    pairs = analyse_scores(table, in_domain, regressor=regressor).pairs
    pairs.attrs = {"notes": describe(table, in_domain)}
    return pairs


def analyse(
    paths: Sequence[Path],
    in_domain: str,
    *,
    sets: Sequence[str] | None = None,
    metric: str | None = None,
    regressor: str = "gam",
    format: str = "table",
    report: Path | None = None,
    group: str | None = None,
    repeated: Repeated = "refuse",
) -> None:
    """`genbook analyse`: results go to standard output, and what was read to standard error."""
    check_regressor(regressor)
    if format not in FORMATS:
        raise UserError(f'There is no format called "{format}". {did_you_mean(format, FORMATS)}')
    if report and (report.suffix.lower() not in (".html", ".htm") or report.is_dir()):
        raise UserError(f"--report writes a web page, so give it a file name that ends in .html, not {report}.")
    scores = read_scores(paths, metric=metric, sets=[in_domain, *(sets or ())], group=group, repeated=repeated)
    scores, name = select(scores, in_domain, sets, metric)
    notes = describe(scores, name)
    print(*notes, sep="\n", file=sys.stderr)
    analysis = analyse_scores(scores, name, regressor=regressor)
    results = findings(analysis, regressor)
    print(*results, sep="\n", file=sys.stderr)

    if report:
        from helpers.charts.report import report as page  # Altair is slow to import

        options = {"in-domain": in_domain, "sets": ",".join(sets or ()), "metric": metric, "group": group}
        options |= {"regressor": regressor, "repeated": repeated if repeated != "refuse" else None}
        words = [word for option, value in options.items() if value for word in (f"--{option}", value)]
        command = shlex.join(["genbook", "analyse", *map(str, paths), *words, "--report", report.name])
        html = page(scores, analysis, name, readable(analysis.pairs), [*notes, *results], command)
        try:
            report.parent.mkdir(parents=True, exist_ok=True)
            report.write_text(html, encoding="utf-8", errors="replace")
        except OSError as error:
            raise UserError(f"{report} cannot be written: {error.strerror}.") from None
        print(f"Wrote {report}.", file=sys.stderr)
    sys.stdout.write(to_csv(analysis.pairs) if format == "csv" else _aligned(readable(analysis.pairs)))


def findings(analysis: Analysis, regressor: str) -> list[str]:
    """Sentences on the fit, on the verdicts, and on sets that have no number or need care."""
    pairs, sets = analysis.pairs, analysis.sets
    low, high = (f"{df:.1f}" for df in (sets["df"].min(), sets["df"].max()))
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in pairs["verdict"].value_counts().items())
    lines = [
        f"Regressor: {regressor}, with {low if low == high else f'{low} to {high}'} degrees of freedom.",
        f"Verdicts, corrected for the number of pairs in each run: {counts}.",
    ]
    if pairs["r_noise"].isna().all():
        lines.append('With no column "n" of test sizes, noise in the in-domain score is not allowed for. It raises r.')
    if len(noted := sets.loc[sets["note"] != "", "note"].unique()):
        lines.append(f"Take care: {listing(noted, 5)}.")
    return lines


def readable(pairs: pd.DataFrame) -> pd.DataFrame:
    """The columns that a person reads, as text."""

    def signed(column: str) -> pd.Series:
        return pairs[column].map("{:+.2f}".format).where(pairs[column].notna(), "")

    columns = {
        **{name: pairs[name].astype(str) for name in ("run", "set_a", "set_b")},
        "r": signed("r"),
        "95% interval": (signed("low") + " to " + signed("high")).where(pairs["low"].notna(), ""),
        "noise alone": signed("r_noise"),
        "verdict": pairs["verdict"],
        "note": pairs["note"],
    }
    return pd.DataFrame({name: column for name, column in columns.items() if (column != "").any()})


def _aligned(table: pd.DataFrame) -> str:
    columns = [[name, *table[name].tolist()] for name in table]
    widths = [max(map(len, column)) for column in columns]
    return "".join(
        "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() + "\n" for row in zip(*columns, strict=True)
    )
