"""What a search varies in `ngs` and its presets."""

from gradewire.rules import Tuning


class NgsTuning(Tuning):
    always_searched = True
    doubled = ("gain", "window", "shrinkage")


class NgsEbuTuning(Tuning):
    doubled = ("gain", "window")


class PerformanceGradeTuning(Tuning):
    doubled = ("window", "shrinkage")
