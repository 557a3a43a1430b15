"""A report as HTML, with no script and nothing to fetch."""

from html import escape

from gradewire.analysis.health import plots, sections
from gradewire.analysis.health.models import Report

STYLE = """
.health-mark { color: var(--accent, #2b7bd6); }
.health-plots { display: grid; gap: 1.5rem;
  grid-template-columns: repeat(auto-fit, minmax(min(22rem, 100%), 1fr)); }
.health figure { margin: 0; max-width: 36rem; }
.health figcaption { margin-bottom: 0.5rem; }
.health-verdict { border-left: 4px solid #c98500; padding: 0.25rem 1rem; font-size: 1.1em; }
.health-verdict.healthy { border-color: #2a9d5c; }
.health-verdict.unknown { border-color: #888; }
.health-table { overflow-x: auto; }
.health table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
.health th, .health td { padding: 0.3rem 0.7rem; border-bottom: 1px solid #8884;
  text-align: right; white-space: nowrap; }
.health tr > :first-child { text-align: left; white-space: normal; min-width: 6rem; }
"""
"""The CSS that a page needs if it embeds `fragment`."""

_PAGE_STYLE = """
:root { color-scheme: light dark; }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }
h1 { overflow-wrap: anywhere; }
"""


def fragment(report: Report) -> str:
    """Return the report's HTML without a title. It has no inline styles, to suit a strict security policy."""
    verdict, *others = map(escape, report.findings)
    figures = (plot(report) for plot in (plots.calibration, plots.stretch, plots.drift, plots.histogram))
    parts = [
        f'<p class="health-verdict {report.verdict}">{verdict}</p>',
        *(f"<p>{finding}</p>" for finding in others),
        f'<div class="health-plots">{"".join(figures)}</div>',
        *map(_table, sections.of(report)),
    ]
    return f'<div class="health">{"".join(parts)}</div>'


def page(report: Report) -> str:
    title = escape(f"The health of {report.pool} ({report.system})")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title}</title><style>{_PAGE_STYLE}{STYLE}</style></head>\n"
        f"<body><main><h1>{title}</h1>{fragment(report)}</main></body></html>\n"
    )


def _table(section: sections.ReportTable) -> str:
    head = "".join(f'<th scope="col">{escape(heading)}</th>' for heading in section.headings)
    body = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in section.rows)
    return (
        f'<h2>{section.title}</h2><div class="health-table" tabindex="0" role="region" '
        f'aria-label="{section.title}"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
    )
