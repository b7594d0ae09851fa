"""The confidence of a probabilistic bound."""


def check_confidence(confidence: float, name: str = "confidence") -> None:
    """Raise a `ValueError` that calls it `name`, unless it lies strictly between 0 and 1."""
    if not 0 < confidence < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, as 0.95 does, not {confidence}")
