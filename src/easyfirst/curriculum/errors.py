"""The error for a part of a curriculum that a user wrote or set."""


class SettingError(ValueError):
    """A pacing, an algorithm or a rule, or one of its settings, cannot work."""
