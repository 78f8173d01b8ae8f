"""Whether a report says that the work of a task is over."""

from spindle.language.completion.likelihood import (
    LIKELY,
    SURE,
    Fit,
    Report,
    does_work,
    fit,
    is_same_task,
)
from spindle.language.completion.phrase import Work, work_of

__all__ = ["LIKELY", "SURE", "Fit", "Report", "Work", "does_work", "fit", "is_same_task", "work_of"]
