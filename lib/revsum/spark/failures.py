"""From Spark's stack traces to one sentence."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from py4j.protocol import Py4JError, Py4JNetworkError
from pyspark.errors import PySparkException

from revsum import errors

_SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


@contextmanager
def explained(kind: type[errors.RevsumError], failure: str) -> Iterator[None]:
    """Raises `kind` for what goes wrong in Spark: `failure`, such as "Cannot read x", and then the root cause."""
    try:
        yield
    except (Py4JNetworkError, ConnectionError):
        raise errors.RevsumError(f"{failure}: Spark's JVM has died; the same command resumes the run.") from None
    except (Py4JError, PySparkException) as error:
        trace = f"{error}\n{getattr(error, 'getStackTrace', str)() or ''}"
        for name in _SECRETS:
            trace = trace.replace(os.environ.get(name) or "\0", "***")
        if ours := re.search(r"revsum\.errors\.(\w+): (.*)", trace):  # raised inside a UDF
            raise getattr(errors, ours[1])(ours[2]) from None
        if file := re.search(r"(?:while reading file|footer for file:?) (?:file:/*(?=/))?(\S+?)\.?\s", trace):
            failure = f"Cannot read {unquote(file[1])}"
        raise kind(f"{failure}: {_root_cause(trace)}.") from None


def _root_cause(trace: str) -> str:
    causes = re.findall(r"(?m)^(?:Caused by)?: (.*)", trace) or trace.splitlines()
    cause = re.sub(r"^.*executor \w+\): ", "", causes[-1])
    return re.sub(r"^(?:[\w$]+\.)+[\w$]+: ", "", cause)[:300].rstrip(": .")
