"""What a forecast must beat: the answer that the target stays as it is."""

from dataclasses import replace

import numpy as np

from kilonet.data.prepare import Prepared
from kilonet.diagnosis import diagnose_forecast
from kilonet.model.record import ClassScore, NumberScore, Training


def with_no_change(training: Training, prepared: Prepared) -> Training:
    """Each target is judged alone, since their units differ."""
    score, later, now = training.test, prepared.test.y, prepared.unchanged
    if not now:
        return training
    if isinstance(score, NumberScore):
        squares = np.mean((now.y - later) ** 2, axis=0)
        targets = [
            replace(target, no_change=float(np.sqrt(square)))
            for target, square in zip(score.targets, squares, strict=True)
        ]
        score, overall = replace(score, targets=targets), float(np.sqrt(squares.mean()))
        unbeaten = [each.name for each in targets if each.rmse >= (each.no_change or 0)]
    else:
        assert isinstance(score, ClassScore)
        overall = float(np.mean(now.y == later))
        unbeaten = [] if score.accuracy > overall else list(prepared.schema.targets)
    check = diagnose_forecast(unbeaten)
    diagnosis = (*training.diagnosis, check)
    warnings = (check.message, *training.warnings) if unbeaten else training.warnings
    return replace(training, test=score, no_change=overall, diagnosis=diagnosis, warnings=warnings)
