"""One self-contained page. Jinja escapes every value, and the page's policy lets only its own script run."""

import base64
import hashlib
from importlib import resources

import jinja2

from revsum.report.contents import Contents


def render(contents: Contents) -> str:
    page, style, script = (
        (resources.files("revsum.report") / f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["commas"] = "{:,}".format
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.from_string(page).render(**vars(contents), style=style, script=script, script_digest=digest)
