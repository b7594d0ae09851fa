"""The ways in which no bound is given."""


class UnsupportedModel(ValueError):
    """The model does something for which no sound upper bound is known. The message names it.

    >>> import numerics, torch
    >>> try:
    ...     numerics.lipschitz(torch.nn.Hardshrink(), (3,))
    ... except numerics.UnsupportedModel as error:
    ...     print(error)
    cannot bound hardshrink in model (Hardshrink): no bound is known for this operation
    """


class InvalidCertificate(ValueError):
    """The certificate is malformed, or does not prove its bound for this model.

    >>> import torch
    >>> from numerics.lipschitz_bounds import InvalidCertificate, lipschitz, recheck
    >>> certificate = lipschitz(torch.nn.ReLU(), (1,)).certificate
    >>> try:
    ...     recheck(torch.nn.LeakyReLU(3.0), certificate)
    ... except InvalidCertificate as error:
    ...     print(error)
    the certificate states 1, but proves only 3 for this model: it was made for other weights, or was altered
    """


class Refusal(Exception):
    """A rule cannot bound its operation. The recorder adds the operation's name and place."""
