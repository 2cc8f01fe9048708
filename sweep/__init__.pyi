from .api import answer as answer
from .api import load as load
from .api import replay as replay
from .api import run as run
from .errors import BadInput as BadInput
from .errors import ServiceError as ServiceError
