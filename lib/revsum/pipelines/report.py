"""Writes the latest snapshot of an output as one HTML file."""

from revsum.config import Config
from revsum.errors import ConfigError
from revsum.publishing.output import Output
from revsum.report.contents import gather
from revsum.report.page import render
from revsum.storage import Location, locate


def report(uri: str, file: str, config: Config) -> Location:
    if not file.lower().endswith((".html", ".htm")):
        raise ConfigError(f"--output names the report's file, such as report.html, and {file} is not HTML.")
    page = render(gather(Output.open(locate(uri)), config.report.products))
    (written := locate(file)).write(page.encode())
    return written
