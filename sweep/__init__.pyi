from .api import answer as answer
from .api import load as load
from .api import replay as replay
from .api import report as report
from .api import run as run
from .api import sweeps as sweeps
from .support.errors import BadInput as BadInput
from .support.errors import ServiceError as ServiceError
