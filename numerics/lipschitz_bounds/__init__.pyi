from .bracket import Bracket as Bracket
from .bracket import Layer as Layer
from .capture.declared import DeclaredOperator as DeclaredOperator
from .core.certificate import Certificate as Certificate
from .core.exceptions import InvalidCertificate as InvalidCertificate
from .core.exceptions import UnsupportedModel as UnsupportedModel
from .entry import lipschitz as lipschitz
from .entry import recheck as recheck
