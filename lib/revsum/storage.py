"""Small files on a local disk or on S3, behind one interface. Tables go through Spark instead."""

from __future__ import annotations

import fcntl
import functools
import hashlib
import os
import re
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from revsum.errors import ConfigError, RaceError, StorageError

S3_SCHEMES = ("s3://", "s3a://", "s3n://")
ON_EMR = Path("/usr/share/aws/emr").is_dir()


class Location(ABC):
    """A file or a folder. `str` gives the URI that users and other tools know it by."""

    @abstractmethod
    def __truediv__(self, name: str) -> Location: ...

    @property
    @abstractmethod
    def spark_uri(self) -> str: ...

    @abstractmethod
    def read_tagged(self) -> tuple[bytes, str] | None:
        """The content, with a tag that changes when it does; None if there is no such file."""

    @abstractmethod
    def write(self, content: bytes) -> None:
        """Writes in one step: a reader sees the old content or the new."""

    @abstractmethod
    def replace(self, content: bytes, tag: str | None) -> bool:
        """Writes only if the file still has `tag` (None: is still absent). On a disk, hold the folder's `lock`."""

    @abstractmethod
    def lock(self) -> AbstractContextManager[None]:
        """Holds this folder for one writer, until the block or the process ends."""

    @abstractmethod
    def files(self) -> list[str]:
        """The relative path of every file below this folder, sorted."""

    @abstractmethod
    def delete(self, names: Sequence[str]) -> None:
        """Deletes these files below this folder, and the folders that they leave empty."""

    def read(self) -> bytes | None:
        found = self.read_tagged()
        return found[0] if found else None

    def check_writable(self) -> None:
        """Raises unless files can be written to this folder and deleted from it."""
        name = f"_revsum-probe-{uuid.uuid4().hex}"
        (self / name).write(b"")
        self.delete([name])


def locate(uri: str | os.PathLike[str]) -> Location:
    uri = os.fspath(uri)
    if uri.startswith(S3_SCHEMES):
        bucket, _, key = uri.partition("://")[2].partition("/")
        if re.match(r"[^/]*:.*@", bucket + "/" + key):
            raise ConfigError("An S3 URI must not hold credentials; give them by the usual AWS settings.")
        return S3(bucket, key.strip("/"))
    if not uri or ("://" in uri and not uri.startswith("file://")):
        raise ConfigError(f"'{uri}' is neither a local path nor an s3:// URI.")
    return Disk(Path(os.path.abspath(os.path.expanduser(re.sub(r"^file:/*(?=/)", "", uri)))))


@dataclass(frozen=True)
class Disk(Location):
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, name: str) -> Disk:
        return Disk(self.path / name)

    @property
    def spark_uri(self) -> str:
        return f"file://{self.path}"

    def read_tagged(self) -> tuple[bytes, str] | None:
        with self._explained("read"), suppress(FileNotFoundError):
            content = self.path.read_bytes()
            return content, hashlib.sha256(content).hexdigest()
        return None

    def write(self, content: bytes) -> None:
        with self._explained("write"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            draft = self.path.with_name(f".{self.path.name}.{uuid.uuid4().hex}.tmp")
            with draft.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(self.path)

    def replace(self, content: bytes, tag: str | None) -> bool:
        found = self.read_tagged()
        if (found[1] if found else None) != tag:
            return False
        self.write(content)
        return True

    @contextmanager
    def lock(self) -> Iterator[None]:
        with self._explained("write to"):
            created = not self.path.exists()
            self.path.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                created = False
                raise RaceError(f"Another run is writing to {self}, so this one published nothing.") from None
            yield
        finally:
            if created:
                with suppress(OSError):
                    self.path.rmdir()  # a run that wrote nothing leaves nothing
            os.close(descriptor)

    def files(self) -> list[str]:
        found = (Path(folder, name) for folder, _, names in os.walk(self.path) for name in names)
        return sorted(str(file.relative_to(self.path)) for file in found)

    def delete(self, names: Sequence[str]) -> None:
        with self._explained("delete from"):
            for name in names:
                (self.path / name).unlink(missing_ok=True)
        below = {parent for name in names for parent in Path(name).parents} - {Path()}
        for folder in sorted(below, reverse=True):
            with suppress(OSError):
                (self.path / folder).rmdir()

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(f"Cannot {action} {self}: {error.strerror}.") from None


@dataclass(frozen=True)
class S3(Location):
    bucket: str
    key: str

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}"

    def __truediv__(self, name: str) -> S3:
        return S3(self.bucket, self._prefix + name)

    @property
    def spark_uri(self) -> str:
        # EMR serves s3:// with its own connector and committer.
        return f"{'s3' if ON_EMR else 's3a'}://{self.bucket}/{self.key}"

    def read_tagged(self) -> tuple[bytes, str] | None:
        with self._explained("read") as client, suppress(client.exceptions.NoSuchKey):
            found = client.get_object(Bucket=self.bucket, Key=self.key)
            return found["Body"].read(), found["ETag"]
        return None

    def write(self, content: bytes) -> None:
        with self._explained("write") as client:
            client.put_object(Bucket=self.bucket, Key=self.key, Body=content)

    def replace(self, content: bytes, tag: str | None) -> bool:
        condition = {"IfMatch": tag} if tag else {"IfNoneMatch": "*"}
        with self._explained("write") as client:
            try:
                client.put_object(Bucket=self.bucket, Key=self.key, Body=content, **condition)
            except client.exceptions.ClientError as error:
                if error.response["ResponseMetadata"]["HTTPStatusCode"] not in (409, 412):
                    raise
                return self.read() == content  # a retry fails its condition if the first attempt landed
        return True

    def lock(self) -> AbstractContextManager[None]:
        return nullcontext()  # the conditional put in `replace` decides a race

    def files(self) -> list[str]:
        with self._explained("list") as client:
            pages = client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=self._prefix)
            return sorted(item["Key"].removeprefix(self._prefix) for page in pages for item in page.get("Contents", ()))

    def delete(self, names: Sequence[str]) -> None:
        with self._explained("delete from") as client:
            for start in range(0, len(names), 1000):
                keys = [{"Key": self._prefix + name} for name in names[start : start + 1000]]
                for failure in client.delete_objects(Bucket=self.bucket, Delete={"Objects": keys}).get("Errors", ()):
                    raise StorageError(f"Cannot delete {failure['Key']} from s3://{self.bucket}: {failure['Code']}.")

    def is_readable_prefix(self) -> bool:
        """Whether some key starts with this one. Raises if the bucket cannot be listed or that key read."""
        with self._explained("read") as client:
            found = client.list_objects_v2(Bucket=self.bucket, Prefix=self.key, MaxKeys=1).get("Contents", ())
            for item in found:
                if item["Key"] == self.key:
                    client.head_object(Bucket=self.bucket, Key=self.key)
        return bool(found)

    def download(self, name: str) -> Path:
        """A file of this folder, in a local cache that is keyed by the content's tag."""
        with self._explained(f"read {name} in") as client:
            key = self._prefix + name
            tag = client.head_object(Bucket=self.bucket, Key=key)["ETag"]
            cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "revsum")
            file = cache / hashlib.sha256(f"{self.bucket}/{key}{tag}".encode()).hexdigest()[:32]
            if not file.exists():
                cache.mkdir(parents=True, exist_ok=True)
                client.download_file(self.bucket, key, str(file))
        return file

    @property
    def _prefix(self) -> str:
        return f"{self.key}/" if self.key else ""

    @contextmanager
    def _explained(self, action: str) -> Iterator[Any]:
        from botocore import exceptions

        try:
            yield s3_client()
        except exceptions.ClientError as error:
            # S3's own message can quote the request's credentials, so only its code is shown.
            code = error.response["Error"].get("Code", "")
            cause = _S3_CAUSES.get(code, f"the endpoint {_endpoint()} answered {code}")
            raise StorageError(f"Cannot {action} {self}: {cause}.") from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError):
            raise StorageError(f"Cannot {action} {self}: the endpoint {_endpoint()} does not answer.") from None
        except exceptions.NoCredentialsError:
            raise StorageError(f"Cannot {action} {self}: no AWS credentials were found.") from None
        except exceptions.BotoCoreError as error:
            raise StorageError(f"Cannot {action} {self}: {' '.join(str(error).split())[:160]}.") from None


_S3_CAUSES = {
    "NoSuchBucket": "the bucket does not exist",
    "404": "there is no such file",
    "403": "access is denied to these AWS credentials",
    "AccessDenied": "access is denied to these AWS credentials",
    "InvalidAccessKeyId": "access is denied, because the AWS access key is unknown",
    "SignatureDoesNotMatch": "access is denied, because the AWS secret key is wrong",
    "ExpiredToken": "access is denied, because the AWS session token has expired",
}


def _endpoint() -> str:
    return str(s3_client().meta.endpoint_url).rpartition("@")[2]


def s3_client() -> Any:
    return _client(tuple(sorted(item for item in os.environ.items() if item[0].startswith("AWS_"))))


@functools.lru_cache(maxsize=1)
def _client(_environment: object) -> Any:
    import boto3
    from botocore.config import Config

    patience = Config(connect_timeout=3, read_timeout=10, retries={"mode": "standard", "total_max_attempts": 3})
    try:
        return boto3.Session().client("s3", config=patience)
    except ValueError:
        raise StorageError("AWS_ENDPOINT_URL is not a URL such as https://host:port.") from None
