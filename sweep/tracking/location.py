"""Where a sweep's store is. Apart from the store, so that asking loads nothing."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit

from sweep.model.options import Options
from sweep.support.errors import BadInput
from sweep.support.redaction import redact

QUIET_MLFLOW = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
PROXIED = "mlflow-artifacts:/"  # unlike a path, this stays right when the folder moves


@dataclass(frozen=True)
class Location:
    uri: str
    database: Path | None  # the SQLite file, if that is what the store is
    artifacts: Path  # for a store with no server in front of it
    named: bool = True  # by the user, so it may be shared with others

    @staticmethod
    def of(options: Options) -> Location:
        uri = options.tracking_uri or f"sqlite:///{options.output / 'mlflow.db'}"
        if not uri.startswith("sqlite:///"):
            return Location(
                uri.rstrip("/"), None, options.artifacts or options.output / "artifacts"
            )
        database = Path(uri.removeprefix("sqlite:///")).resolve()
        artifacts = options.artifacts or database.parent / "artifacts"
        return Location(sqlite_uri(database), database, artifacts, bool(options.tracking_uri))

    @property
    def is_server(self) -> bool:
        return self.uri.startswith("http")

    @property
    def is_new(self) -> bool:
        return self.database is not None and not self.database.exists()

    def require(self) -> None:
        if self.is_new:
            raise BadInput(
                f"there are no results at {self}. Run python -m sweep +grid first, or say where "
                "they are with output=FOLDER."
            )

    @property
    def web_address(self) -> str:
        """A server's address without its credentials."""
        parts = urlsplit(self.uri)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def __str__(self) -> str:
        return str(self.database or redact(self.uri))


def sqlite_uri(database: Path) -> str:
    return f"sqlite:///{quote(str(database))}"
