"""Continual learning that you can watch. The functions of `cltui.api` can be used from here."""

lazy from cltui.api import load_model, load_results, train
lazy from cltui.config.errors import TrainingError, UsageError

__all__ = ["TrainingError", "UsageError", "load_model", "load_results", "train"]
